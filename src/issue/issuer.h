/* How the series of one mode get their numbers. Requests are never NULL here. */
#ifndef BZ_ISSUE_ISSUER_H
#define BZ_ISSUE_ISSUER_H

#include "issue/call.h"

typedef struct bz_issuer {
    bz_call_starter *start;
    bizid_status (*peek)(bz_runtime *runtime, const bz_definition *definition,
                         const bizid_request *request, bizid_number *number, bizid_error *error);

    /* The rest may be NULL. */

    /* One number, if it needs no waiting. False leaves it to `start`, which explains bad input. */
    bool (*take)(bz_runtime *runtime, const bz_definition *definition, const bizid_request *request,
                 bizid_number *number);
    /* The same for up to `most`, written as by bizid_batch_read(). 0 leaves it to `take`. */
    size_t (*take_run)(bz_runtime *runtime, const bz_definition *definition,
                       const bizid_request *request, uint64_t most, char separator, char *buffer,
                       size_t size);
    /* Where `take` failed for bizid_try_next(): refuses bad input, or works in the background so
     * that a later try succeeds. */
    bizid_status (*prepare)(bz_runtime *runtime, const bz_definition *definition,
                            const bizid_request *request, bizid_error *error);

    /* State for each runtime. `open` must be cheap, and `close` comes after every job is done. */
    void *(*open)(bz_runtime *runtime);
    void (*close)(void *state);
    /* Drops what it holds. It must not wait. */
    void (*revoke)(void *state);
    /* About once a second, in the background, unless the process is one-shot. */
    void (*maintain)(void *state);
} bz_issuer;

extern const bz_issuer bz_ordered_issuer;
extern const bz_issuer bz_block_issuer;
extern const bz_issuer bz_snowflake_issuer;
extern const bz_issuer bz_uuid7_issuer;

/* By mode. */
extern const bz_issuer *const bz_issuers[BZ_MODES] __attribute__((visibility("hidden")));

#endif
