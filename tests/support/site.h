/* A place for one test's store, of either kind, with its own state directory and clock. */
#ifndef TESTS_SUPPORT_SITE_H
#define TESTS_SUPPORT_SITE_H

#include "support/redis_server.h"

#include <bizid/bizid.h>
#include <stdatomic.h>

typedef enum site_kind {
    SITE_FILE,
    SITE_REDIS_DURABLE,
    SITE_REDIS_MEMORY,
    SITE_REDIS_STOCK
} site_kind;

typedef struct site {
    char *directory;
    redis_server *redis; /* NULL for a file */
    char *address;
    bizid_options options;
    _Atomic int64_t now_ms; /* 0 for the real time */
} site;

const char *site_kind_name(site_kind kind);
site *site_new(site_kind kind);
void site_free(site *place);

#endif
