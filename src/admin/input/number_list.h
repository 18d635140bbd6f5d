/* A list of numbers, one a line, as databases export it and people save it. */
#ifndef BZ_ADMIN_INPUT_NUMBER_LIST_H
#define BZ_ADMIN_INPUT_NUMBER_LIST_H

#include "admin/input/text.h"

#include <bizid/bizid.h>

typedef struct bz_number_list {
    bizid_line_reader *read;
    void *read_context;
    /* BIZID_NOT_FOUND for text that is no number at all. `error` is NULL at first, and only a
     * line that failed is offered again with one. */
    bizid_status (*accept)(void *context, bz_slice number, bizid_error *error);
    void *context;
    const GPtrArray *definitions; /* that the numbers may come from */
    const char *if_empty;         /* advice for a list with no number, or NULL if that is allowed */
    uint64_t numbers;             /* the result: how many were accepted */
} bz_number_list;

/* Stops at the first bad line, with BIZID_INVALID and a message that names it. */
bizid_status bz_number_list_read(bz_number_list *list, bizid_error *error);

#endif
