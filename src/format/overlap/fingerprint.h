/* What is known of all the texts that a list of fields can print, for telling quickly that two
 * lists have none in common. */
#ifndef BZ_FORMAT_OVERLAP_FINGERPRINT_H
#define BZ_FORMAT_OVERLAP_FINGERPRINT_H

#include "format/template/field.h"

enum { BZ_FINGERPRINT_WORDS = 8, BZ_FINGERPRINT_VIEWS = 3 };

/* One byte for each character whose place is fixed, counted in three views: from the front, from
 * the back, and backward from the last character that is no digit. */
typedef struct bz_fingerprint {
    unsigned shortest;
    unsigned longest;
    unsigned words; /* that hold anything, in any view */
    struct {
        uint64_t value;
        uint64_t known;
    } at[BZ_FINGERPRINT_WORDS][BZ_FINGERPRINT_VIEWS];
} bz_fingerprint;

void bz_fingerprint_take(bz_fingerprint *fingerprint, bz_fields fields);

/* The byte at that place from the front, or 0 if it is not known. */
char bz_fingerprint_front(const bz_fingerprint *fingerprint, unsigned place);

static inline bool bz_fingerprints_may_meet(const bz_fingerprint *a, const bz_fingerprint *b)
{
    if (a->shortest > b->longest || b->shortest > a->longest) {
        return false;
    }
    for (unsigned word = 0; word < MIN(a->words, b->words); word++) {
        for (unsigned view = 0; view < BZ_FINGERPRINT_VIEWS; view++) {
            if ((a->at[word][view].value ^ b->at[word][view].value) & a->at[word][view].known &
                b->at[word][view].known) {
                return false;
            }
        }
    }
    return true;
}

#endif
