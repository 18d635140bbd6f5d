/* Memory for blocks. From malloc() they would lie scattered among short-lived calls, and a call to
 * one of many shops would wait for the page tables as well as for the block. */
#ifndef BZ_ISSUE_BLOCK_RACK_H
#define BZ_ISSUE_BLOCK_RACK_H

#include <glib.h>

typedef struct bz_rack bz_rack;

/* Each place is laid so that its byte at `hot_offset` begins a cache line. */
bz_rack *bz_rack_new(size_t hot_offset);

/* Frees its places too. */
void bz_rack_free(bz_rack *rack);

/* Zeroed. Any thread may take and give back. */
void *bz_rack_take(bz_rack *rack, size_t size);
void bz_rack_give_back(bz_rack *rack, void *place, size_t size);

#endif
