/* Rule 5: what this host remembers of a Redis store, in its state directory. The host's processes
 * share the files, and only ever add to what they say. */
#ifndef BZ_STORE_REDIS_SAFETY_MEMORY_H
#define BZ_STORE_REDIS_SAFETY_MEMORY_H

#include "store/redis/topology/topology.h"

typedef struct bz_identity {
    uint64_t id; /* 0 while none is known */
    int64_t created_ms;
    uint8_t secret[BZ_SECRET_SIZE];
} bz_identity;

/* A shard as last seen. The size divides a disk sector, so that no record is ever torn. */
typedef struct bz_seen {
    uint64_t recovered;
    uint64_t generation;
    uint64_t repl_id;
    uint64_t count;
    uint64_t confirmed_repl_id;
    uint64_t confirmed_count;
    uint64_t visited; /* the count that this host last signed, under `repl_id` */
    uint64_t unused;
} bz_seen;

typedef struct bz_memory {
    char signature[16];
    bz_identity identity;
    int64_t checked_ms; /* when this host last found the store in order, by the server's clock */
    int64_t looked_ms;  /* the same, by its own */
    uint64_t catalog_recovered;
    uint64_t catalog_length;
    uint64_t catalog_bytes;
    uint64_t machine; /* the name that it signs with; 0 until it has one */
    uint64_t unused[2];
    bz_seen shards[BZ_REDIS_SHARDS];
} bz_memory;

/* For g_free(). `id` is 0 for the first store that the host has used at this address. */
char *bz_memory_directory(const char *state_dir, const bz_address *address, uint64_t id);

/* Empty where there is none. */
bizid_status bz_memory_load(const char *directory, bz_memory *memory, bizid_error *error);

/* Adds what was learnt since `before`. */
bizid_status bz_memory_save(const char *directory, const bz_memory *memory, const bz_memory *before,
                            bizid_error *error);

/* Extends the copy of the catalog with `entries`, which begin at `since`. */
bizid_status bz_memory_save_catalog(const char *directory, const bz_memory *memory, size_t since,
                                    const char *const *entries, size_t count, bizid_error *error);
bizid_status bz_memory_load_catalog(const char *directory, GPtrArray *entries, bizid_error *error);

#endif
