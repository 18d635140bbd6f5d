/* What the issuers need of a store. A store knows counters by name, and nothing of templates.
 * Every operation is thread-safe. After fork() a child abandons the store and opens another. */
#ifndef BZ_STORE_STORE_H
#define BZ_STORE_STORE_H

#include <bizid/bizid.h>
#include <glib.h>
#include <jansson.h>

enum {
    BZ_FORMAT_VERSION = 1,
    BZ_SHARDS = 64,
    BZ_SECRET_SIZE = 32,
    BZ_NO_PERIOD = -1,
    BZ_MINUTES_PER_DAY = 1440,
    BZ_LEDGER_BATCH_MAX = 500 /* numbers in one gapless reservation */
};

#define BZ_SERIAL_END (UINT64_C(1) << 63)
#define BZ_RESERVE_MAX UINT64_C(1000000000000000)
#define BZ_KEY_LIFE_MS (INT64_C(24) * 3600 * 1000)
#define BZ_DAY_MS (INT64_C(24) * 3600 * 1000)

/* One bit for each shard. */
typedef uint64_t bz_shards;
#define BZ_ALL_SHARDS UINT64_MAX

/* Ranges of serials are half open, and a counter's value is the next serial not yet reserved. */
typedef struct bz_counter {
    const char *name; /* UTF-8 that does not begin with "*"; the period is part of it */
    unsigned shard;
    /* Comma-separated hexadecimal ids, or "". Definitions that can reach the same counter have a
     * group in common, so head starts, floors and pruning marks are kept by group. */
    const char *groups;
    int32_t period; /* its first minute, by the wall clock, from 2000-01-01; or BZ_NO_PERIOD */
    bool daily;     /* it resets daily or faster, so a head start may cover it */
    bool spread;    /* parameters put its group's counters on many shards */
    uint64_t start; /* the value is first raised to this, if the reservation succeeds */
    uint64_t end;
    uint64_t headroom;  /* the least that a new ceiling leaves free */
    int64_t ends_at_ms; /* when its period is over; 0 leaves what is stored */
    uint32_t keep_days; /* 0 for ever */
} bz_counter;

typedef enum bz_purpose {
    BZ_FOR_NUMBERS,
    BZ_FOR_BLOCK,  /* remembered, so that adopting cannot land inside it */
    BZ_FOR_LEDGER, /* no headroom; one entry for each serial; needs a key, which lasts for ever */
    BZ_FOR_LEASE   /* the serials are milliseconds, so the headroom never follows the rate */
} bz_purpose;

/* A write that waits to be confirmed. The store alone reads it. Zero it for new work. */
typedef struct bz_ticket {
    uint64_t repl_id;
    uint64_t count;
    bool holds_numbers;
} bz_ticket;

typedef struct bz_reservation {
    bz_counter counter;
    uint64_t count;
    uint64_t least;   /* what will do when fewer than `count` are left */
    const char *key;  /* a hexadecimal digest of the request key, or NULL */
    const char *details; /* UTF-8 that is kept with the key and each ledger entry */
    bz_purpose purpose;

    /* BIZID_OK; BIZID_EXHAUSTED, with the counter's value in `first` and no message;
     * BIZID_INVALID for a pruned period; BIZID_CONFLICT for a gapless counter asked without the
     * ledger; a store's failure; or BIZID_NOT_READY: pass the reservation again, with these results
     * untouched, after the listener's `progress`. Until then `error` says what it waits for. */
    bizid_status status;
    uint64_t first;
    uint64_t granted;
    char *earlier_details; /* for g_free(): the key was known, and `first` is what it got then */
    bz_ticket ticket;
    bizid_error *error;
} bz_reservation;

typedef enum bz_record_kind {
    BZ_RECORD_COUNTER = 1,
    BZ_RECORD_FLOOR = 2,  /* a group's unseen counters, up to `period`, begin at `next` */
    BZ_RECORD_PRUNED = 4, /* a group's unseen counters, up to `period`, are refused */
    BZ_RECORD_KEY = 8,    /* `next` is its first serial; `ends_at_ms` is 0 in a ledger */
    BZ_RECORD_ENTRY = 16  /* `name` is its counter and `next` its serial */
} bz_record_kind;

/* Anything stored in a shard. Strings that a store gives last until the visitor returns. */
typedef struct bz_record {
    bz_record_kind kind;
    unsigned shard;
    const char *name; /* of the counter, group or key */
    const char *groups;
    int32_t period;
    uint64_t next;
    uint64_t ceiling; /* read only: a lost write could have reached this far */
    bool gapless;
    uint64_t ledger_first; /* of a gapless counter; `next` while it has no entry */
    uint64_t block_first;  /* every block handed out lies between these two */
    uint64_t block_end;
    int64_t ends_at_ms;
    uint32_t keep_days;
    int64_t used_at_ms;    /* to the day */
    int64_t created_at_ms; /* with `created_next`, gives the counter's rate */
    uint64_t created_next; /* the first serial that it issued, or was raised to before that */
    const char *skips;     /* read only: JSON, [{"first", "end", "cause", "at_ms"}], or NULL */
    const char *details;      /* of a key or entry */
    const char *void_details; /* of an entry, or NULL */
} bz_record;

typedef bool bz_record_visitor(void *context, const bz_record *record);

typedef enum bz_put_mode {
    BZ_PUT_RAISE,   /* create, or raise; never lower. Keys and entries that exist stay */
    BZ_PUT_ADOPT,   /* the same, but BIZID_CONFLICT rather than leave a hole in a ledger */
    BZ_PUT_RECOVER, /* the same as raising, and listed among the counter's skips */
    BZ_PUT_IF_NEW,  /* leave a counter that exists alone */
    BZ_PUT_EXPIRY,  /* set `ends_at_ms` alone, on a counter that exists */
    BZ_PUT_VOID     /* set `void_details`, if it has none, on an entry that exists */
} bz_put_mode;

typedef struct bz_damage {
    bz_shards stopped; /* includes the missing */
    bz_shards missing;
    bool catalog_stopped;
    bool rolled_back; /* something was found older than a host remembers, so the rest may be too */
    bool secret_lost; /* scrambled serials cannot be read, or continued within their period */
    bool retired;
    char successor[512]; /* of a retired store */
} bz_damage;

/* Called from any thread, with no lock of the store held. None may wait or call the store. */
typedef struct bz_listener {
    void (*progress)(void *context);
    /* These shards stopped or were recovered: blocks and leases from them must be dropped. */
    void (*revoked)(void *context, bz_shards shards);
    /* A recovery may have rewritten the catalog: read it again from the beginning. */
    void (*catalog_replaced)(void *context);
    void *context;
} bz_listener;

typedef struct bz_store bz_store;

/* All but `reserve` wait up to the time-out, do not retry, and return only confirmed writes. */
typedef struct bz_store_ops {
    /* Creates the store, with `secret` or (NULL) a random one. BIZID_CONFLICT if it exists. */
    bizid_status (*init)(bz_store *store, bool fresh, const uint8_t *secret, bizid_error *error);
    void (*close)(bz_store *store);

    /* Serves all, in order and in one round trip, by `deadline` (g_get_monotonic_time()). */
    void (*reserve)(bz_store *store, bz_reservation *const *reservations, size_t count,
                    int64_t now_ms, int64_t deadline);
    /* Serves one that needs no disk, network or waiting for a lock; or leaves it alone, and gives
     * false. NULL if the store never can. */
    bool (*try_reserve)(bz_store *store, bz_reservation *reservation, int64_t now_ms);
    /* Lets the group's new counters of that day issue at once. Does not wait to be confirmed. */
    bizid_status (*head_start)(bz_store *store, const bz_counter *counter, bizid_error *error);
    /* Visits the counter once, or the floor that it would begin at, if there is either.
     * BIZID_INVALID for a pruned period. */
    bizid_status (*get)(bz_store *store, const bz_counter *counter, bz_record_visitor *visit,
                        void *context, bizid_error *error);
    /* Visits each record of these `kinds` at least once, in no order. Works on stopped shards, and
     * passes over missing ones. The visitor may call other stores only. */
    bizid_status (*scan)(bz_store *store, bz_shards shards, unsigned kinds,
                         bz_record_visitor *visit, void *context, bizid_error *error);
    /* Visits a counter's entries from `first` to `end` in order, passing over absent ones. */
    bizid_status (*entries)(bz_store *store, unsigned shard, const char *counter, uint64_t first,
                            uint64_t end, bz_record_visitor *visit, void *context,
                            bizid_error *error);
    /* `found`, if not NULL, says which records existed. A new counter begins no lower than its
     * floor, and one of a pruned period is passed over. Only BZ_PUT_RAISE and BZ_PUT_RECOVER work
     * on a stopped shard. */
    bizid_status (*put)(bz_store *store, bz_put_mode mode, const bz_record *records, size_t count,
                        bool *found, bizid_error *error);
    /* Deletes old counters and keys, a little at a time. Call it until `*more` is false. It takes
     * the earlier of `now_ms` and its own clock, so one fast clock prunes nothing that is live. */
    bizid_status (*prune)(bz_store *store, int64_t now_ms, bool *more, bizid_error *error);

    /* The catalog is a log of one-line entries. Adds those from `since` on to `entries`, for
     * g_free(), and gives the store's secret. */
    bizid_status (*read_catalog)(bz_store *store, size_t since, GPtrArray *entries,
                                 uint8_t secret[BZ_SECRET_SIZE], bizid_error *error);
    /* All or nothing. BIZID_CONFLICT unless the log has `length` entries. */
    bizid_status (*append_catalog)(bz_store *store, size_t length, const char *const *entries,
                                   size_t count, bizid_error *error);
    /* BIZID_INVALID, with the reason, where confirming is too costly for a gapless series. */
    bizid_status (*check_gapless)(bz_store *store, bizid_error *error);

    /* Recovery, in this order, with scans and puts between the last two. `assess` gives the best
     * catalog and secret that are left anywhere. `halt` stops shards and recreates missing ones,
     * stopped; `resume` rewrites a stopped catalog as `catalog`, and lets them issue. */
    bizid_status (*assess)(bz_store *store, bz_damage *damage, GPtrArray *catalog,
                           uint8_t secret[BZ_SECRET_SIZE], bizid_error *error);
    bizid_status (*halt)(bz_store *store, bz_shards shards, bizid_error *error);
    bizid_status (*resume)(bz_store *store, bz_shards shards, const GPtrArray *catalog,
                           bizid_error *error);
    /* Stops everything for good; `assess` and the scans still work. Doing it again succeeds. */
    bizid_status (*retire)(bz_store *store, const char *successor, bizid_error *error);
    bizid_status (*forget_replica)(bz_store *store, const char *replica, bizid_error *error);

    /* Adds to the findings of bizid_doctor(). */
    bizid_status (*examine)(bz_store *store, json_t *findings, bizid_error *error);
    /* What was last heard, with no I/O. */
    bizid_status (*health)(bz_store *store, bz_shards *stopped, bizid_error *error);
} bz_store_ops;

struct bz_store {
    const bz_store_ops *ops;
    const char *kind; /* "embedded", "redis", "sentinel" or "cluster" */
    char *address;    /* without any password */
    bizid_options options;
    bz_listener listener;
};

/* `options->state_dir` must be set, and outlive the store. */
bizid_status bz_store_open(const char *address, const bizid_options *options,
                           const bz_listener *listener, bz_store **store, bizid_error *error);

/* For a step that begins now, by g_get_monotonic_time(). */
static inline int64_t bz_store_deadline(const bz_store *store)
{
    return g_get_monotonic_time() + store->options.timeout_ms * G_TIME_SPAN_MILLISECOND;
}

void bz_store_log(const bz_store *store, bizid_log_level level, const char *format, ...)
    __attribute__((format(printf, 3, 4)));

/* Refusals that read the same on every store. */
bizid_status bz_fail_pruned(bizid_error *error);
bizid_status bz_fail_gapless(bizid_error *error);
bizid_status bz_fail_hole(bizid_error *error);

/* `advice` may be NULL. */
void bz_add_finding(json_t *findings, const char *level, const char *topic, const char *message,
                    const char *advice);

/* Visits the string keys of any Redis that match a SCAN pattern. It only reads. */
bizid_status bz_scan_foreign_redis(const char *url, const char *match, const bizid_options *options,
                                   bool (*visit)(void *context, const char *key, const char *value),
                                   void *context, bizid_error *error);

#endif
