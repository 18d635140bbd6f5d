/* Keyed permutations of serials, by NIST SP 800-38G FF1. Threads may share a scrambler. */
#ifndef BZ_FORMAT_PRINT_SCRAMBLE_H
#define BZ_FORMAT_PRINT_SCRAMBLE_H

#include <bizid/bizid.h>

typedef struct bz_scrambler bz_scrambler;

/* `key` is an AES key of 16 or 32 bytes: the store's secret. This starts OpenSSL, which is slow,
 * so make one only for a template that scrambles. */
bizid_status bz_scrambler_new(const uint8_t *key, size_t size, bz_scrambler **scrambler,
                              bizid_error *error);
void bz_scrambler_free(bz_scrambler *scrambler);

/* Strings of `width` digits, as integers. radix^width must be below 2^64. */
typedef struct bz_domain {
    unsigned radix;
    unsigned width;
    const uint8_t *tweak;
    size_t tweak_size; /* at most 10 */
} bz_domain;

/* FF1 itself, for a width of 2 or more. */
uint64_t bz_ff1(bz_scrambler *scrambler, const bz_domain *domain, uint64_t value, bool decrypt);

/* A permutation of the serials from 1 that fit the width and are below 2^63. 0 stays 0. */
uint64_t bz_scramble(bz_scrambler *scrambler, const bz_domain *domain, uint64_t serial, bool undo);

#endif
