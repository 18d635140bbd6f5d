/* The numbers that a call got. They are printed only as they are read, so a batch of any size
 * takes the same memory. */
#ifndef BZ_ISSUE_BATCH_H
#define BZ_ISSUE_BATCH_H

#include "format/print/layout.h"
#include "issue/ids/id_run.h"

#include <string.h>

/* A batch from a block may span what was left of two reservations, and a third. */
enum { BZ_RANGES_MAX = 3 };

typedef struct bz_range {
    uint64_t next;
    uint64_t end;
} bz_range;

struct bizid_batch {
    bz_range ranges[BZ_RANGES_MAX]; /* serials, which `layout` prints */
    bz_scrambler *scrambler;
    bool (*next_id)(bz_id_run *ids, bizid_number *number); /* or, if this is not NULL, ids */
    union {
        bz_layout layout;
        bz_id_run ids;
    };
};

/* Leaves it empty. */
static inline void bz_batch_init(bizid_batch *batch)
{
    memset(batch, 0, offsetof(bizid_batch, layout));
}

static inline void bz_batch_print_with(bizid_batch *batch, const bz_layout *layout,
                                       bz_scrambler *scrambler)
{
    memcpy(&batch->layout, layout, bz_layout_size(layout));
    batch->scrambler = scrambler;
}

#endif
