/* A quick test that spares most pairs of templates the search in automaton.c. A fingerprint holds
 * the range of a template's lengths, and the literal characters that always stand at the same
 * place. Two templates share no text if their lengths cannot be equal, or if they have different
 * characters at one place: INV{seq:4} and ORD{seq:4} differ in the first. Otherwise the
 * fingerprints prove nothing. */
#ifndef BZ_FORMAT_OVERLAP_FINGERPRINT_H
#define BZ_FORMAT_OVERLAP_FINGERPRINT_H

#include "format/template/field.h"

enum { BZ_FINGERPRINT_WORDS = 8, BZ_FINGERPRINT_VIEWS = 3 };

/* One byte for each such character, eight to a word. Places are fixed only up to a field of varying
 * length, so they are counted in three views: from the front, from the back, and backward from the
 * last character that is no digit, which sees past an unpadded serial. */
typedef struct bz_fingerprint {
    unsigned shortest;
    unsigned longest;
    unsigned words; /* that hold anything, in any view */
    struct {
        uint64_t value;
        uint64_t known; /* 0xff for each byte of `value` that holds a character */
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
