#ifndef BZ_BASE_GLOB_H
#define BZ_BASE_GLOB_H

#include <stdbool.h>
#include <stddef.h>

/* Matches bytes as Redis's SCAN does: *, ?, [a-z], [^a-z], and \ before any of those. Not
 * fnmatch(), since hosts must agree whatever their locales, and keys may hold NULs. */
bool bz_glob_matches(const char *pattern, size_t pattern_size, const char *text, size_t size);

#endif
