#ifndef BZ_BASE_ERROR_H
#define BZ_BASE_ERROR_H

#include <bizid/bizid.h>

/* Fills in `error`, which may be NULL, as valid UTF-8. */
void bz_error_set(bizid_error *error, bizid_status status, const char *format, ...)
    __attribute__((format(printf, 3, 4), cold));

/* For `return bz_fail(error, BIZID_INVALID, "...")`. A macro, so that analysers see the result. */
#define bz_fail(error, status, ...)                                                                \
    (bz_error_set((error), (status), __VA_ARGS__), (bizid_status)(status))

/* Puts "context: " before the message, as an error rises. */
void bz_error_prefix(bizid_error *error, const char *format, ...)
    __attribute__((format(printf, 2, 3), cold));

/* Returns from the calling function unless `call` gives BIZID_OK. */
#define BZ_TRY(call)                                                                               \
    do {                                                                                           \
        bizid_status tried_ = (call);                                                              \
        if (tried_ != BIZID_OK) {                                                                  \
            return tried_;                                                                         \
        }                                                                                          \
    } while (0)

#endif
