/* Whether two templates can print the same number, or draw from the same counter. */
#ifndef BZ_FORMAT_OVERLAP_OVERLAP_H
#define BZ_FORMAT_OVERLAP_OVERLAP_H

#include "format/template/types.h"

typedef enum bz_overlap_kind {
    BZ_DISJOINT, /* no number and no counter in common */
    BZ_SHARES,   /* they can reach one counter, and a number of both has one counter and serial */
    BZ_CLASHES   /* one number could come from two counters or serials */
} bz_overlap_kind;

/* When in doubt, it gives the later of two kinds. Unrelated templates take a few comparisons.
 * `example`, if not NULL, gets a number that clashes. */
bz_overlap_kind bz_overlap(const bz_template *a, const bz_template *b,
                           char example[BIZID_NUMBER_MAX + 1]);

/* Its namespace, and what its numbers and its counters' names all begin with, for g_free(). Two
 * templates are disjoint unless the lead of one begins with that of the other. */
char *bz_overlap_lead(const bz_template *compiled);

/* Whether one template can print a number from two stems or serials. */
bool bz_overlaps_itself(const bz_template *compiled, char example[BIZID_NUMBER_MAX + 1]);

/* Whether it would clash with itself if the serial had one more digit. */
bool bz_overlaps_wider_self(const bz_template *compiled, char example[BIZID_NUMBER_MAX + 1]);

/* Whether it can print nothing but `least` to `most` digits, with no leading zero, as a Snowflake
 * series does. */
bool bz_prints_decimal(const bz_template *compiled, unsigned least, unsigned most,
                       char example[BIZID_NUMBER_MAX + 1]);

#endif
