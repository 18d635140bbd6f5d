/* The serials that one thread drew, as runs, so that noting one is mostly a comparison. */
#ifndef BENCH_TALLY_H
#define BENCH_TALLY_H

#include <glib.h>
#include <stdint.h>

typedef struct open_run {
    uint64_t first;
    uint64_t next;
} open_run;

typedef struct tally {
    open_run *open; /* one for each counter */
    uint32_t counters;
    GArray *closed;
} tally;

void tally_init(tally *drawn, uint32_t counters);

/* Closes the counter's run, and opens an empty one at `serial`. */
__attribute__((cold, noinline)) void tally_break(tally *drawn, uint32_t counter, uint64_t serial);

static inline void tally_note(tally *drawn, uint32_t counter, int64_t serial)
{
    if (G_UNLIKELY(drawn->open[counter].next != (uint64_t)serial)) {
        tally_break(drawn, counter, (uint64_t)serial);
    }
    drawn->open[counter].next++;
}

/* Notes a 64-bit hash of the text in place of a serial. */
void tally_note_text(tally *drawn, const char *text);

/* Moves everything into `total`, and frees `drawn`. */
void tally_merge(tally *total, tally *drawn);

/* Returns how many were merged, and dies if one came twice. */
uint64_t tally_verify(tally *total);

#endif
