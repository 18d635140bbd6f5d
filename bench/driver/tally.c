#include "tally.h"

#include "workload.h"

#include <inttypes.h>

typedef struct closed_run {
    uint32_t counter;
    open_run serials;
} closed_run;

void tally_init(tally *drawn, uint32_t counters)
{
    /* A cache line of its own, so that threads do not slow each other here. */
    drawn->open = g_aligned_alloc0(counters + 8, sizeof(open_run), 128);
    drawn->counters = counters;
    drawn->closed = g_array_new(FALSE, FALSE, sizeof(closed_run));
}

void tally_break(tally *drawn, uint32_t counter, uint64_t serial)
{
    closed_run run = {counter, drawn->open[counter]};
    if (run.serials.first != run.serials.next) {
        g_array_append_val(drawn->closed, run);
    }
    drawn->open[counter] = (open_run){serial, serial};
}

void tally_note_text(tally *drawn, const char *text)
{
    uint64_t hash = 0xCBF29CE484222325U; /* FNV-1a */
    for (; *text; text++) {
        hash = (hash ^ (uint8_t)*text) * 0x100000001B3U;
    }
    tally_note(drawn, 0, (int64_t)hash);
}

void tally_merge(tally *total, tally *drawn)
{
    for (uint32_t counter = 0; counter < drawn->counters; counter++) {
        tally_break(drawn, counter, 0);
    }
    g_array_append_vals(total->closed, drawn->closed->data, drawn->closed->len);
    g_array_unref(drawn->closed);
    g_aligned_free(drawn->open);
}

static int compare_runs(const void *left, const void *right)
{
    const closed_run *a = left;
    const closed_run *b = right;
    if (a->counter != b->counter) {
        return a->counter < b->counter ? -1 : 1;
    }
    return (a->serials.first > b->serials.first) - (a->serials.first < b->serials.first);
}

uint64_t tally_verify(tally *total)
{
    g_array_sort(total->closed, compare_runs);
    const closed_run *runs = (const void *)total->closed->data;
    uint64_t count = 0;
    for (guint i = 0; i < total->closed->len; i++) {
        if (i > 0 && runs[i].counter == runs[i - 1].counter &&
            runs[i].serials.first < runs[i - 1].serials.next) {
            die("counter %u gave %" PRIu64 " twice", runs[i].counter, runs[i].serials.first);
        }
        count += runs[i].serials.next - runs[i].serials.first;
    }
    return count;
}
