/* Check-digit schemes. A new one is a function and an entry in the table. */
#ifndef BZ_FORMAT_PRINT_CHECK_H
#define BZ_FORMAT_PRINT_CHECK_H

#include <stdbool.h>
#include <stddef.h>

typedef enum bz_check_scope { BZ_CHECKS_BEFORE, BZ_CHECKS_SERIAL, BZ_CHECKS_AFTER } bz_check_scope;

typedef struct bz_check_scheme {
    const char *name;
    unsigned (*compute)(const char *text, size_t length);
    bz_check_scope scope;
    unsigned width;
    unsigned most;         /* the highest value that it gives */
    unsigned serial_width; /* that it demands, or 0 */
    bool takes_letters;    /* otherwise they are passed over, as punctuation always is */
} bz_check_scheme;

/* Schemes are numbered from 1. NULL past the last. */
const bz_check_scheme *bz_check_scheme_at(unsigned number);

#endif
