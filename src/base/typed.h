/* Text as people type and save it. */
#ifndef BZ_BASE_TYPED_H
#define BZ_BASE_TYPED_H

#include <bizid/bizid.h>

/* The word that `typed` is most likely a slip for, or NULL. `words` ends with NULL. */
const char *bz_nearest_word(const char *typed, const char *const *words);

/* The length of the byte-order mark that `text` begins with, or 0. */
size_t bz_byte_order_mark(const char *text);

/* A password or token from a file of one line, for g_free(). No message quotes it. */
bizid_status bz_read_secret(const char *path, char **secret, bizid_error *error);

#endif
