#include "issue/batch.h"

#include <glib.h>

static bz_range *unread_range(bizid_batch *batch)
{
    for (size_t i = 0; i < BZ_RANGES_MAX; i++) {
        if (batch->ranges[i].next < batch->ranges[i].end) {
            return &batch->ranges[i];
        }
    }
    return NULL;
}

bool bizid_batch_next(bizid_batch *batch, bizid_number *number)
{
    if (batch->next_id) {
        return batch->next_id(&batch->ids, number);
    }
    bz_range *range = unread_range(batch);
    if (range) {
        bz_layout_print(&batch->layout, batch->scrambler, range->next++, number);
    }
    return range != NULL;
}

size_t bizid_batch_read(bizid_batch *batch, char separator, char *buffer, size_t size)
{
    size_t used = 0;
    bizid_number number;
    while (batch->next_id && size - used > BIZID_NUMBER_MAX && bizid_batch_next(batch, &number)) {
        memcpy(buffer + used, number.text, number.length);
        used += number.length;
        buffer[used++] = separator;
    }
    for (bz_range *range = unread_range(batch); range; range = unread_range(batch)) {
        used += bz_layout_print_run(&batch->layout, batch->scrambler, &range->next, range->end,
                                    separator, buffer + used, size - used);
        if (range->next < range->end) {
            break;
        }
    }
    return used;
}

void bizid_batch_free(bizid_batch *batch)
{
    g_free(batch);
}
