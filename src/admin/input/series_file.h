/* The key file that `series export` writes, and `series apply` and `recover` read. */
#ifndef BZ_ADMIN_INPUT_SERIES_FILE_H
#define BZ_ADMIN_INPUT_SERIES_FILE_H

#include "catalog/plan.h"

/* A group is a series' name, which has no space in it, or begins with one of these. */
#define BZ_BARE_GROUP "bare template "
#define BZ_FORMER_GROUP "former "

typedef struct bz_series_file {
    GArray *current; /* of bz_change, to apply */
    GArray *former;  /* the same for replaced and removed definitions, oldest first */
    GStringChunk *strings;
    GPtrArray *option_lists;
} bz_series_file;

/* An error names the line. Clear `file` afterwards, even on failure. */
bizid_status bz_series_file_read(const char *text, bz_series_file *file, bizid_error *error);
void bz_series_file_clear(bz_series_file *file);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(bz_series_file, bz_series_file_clear)

#endif
