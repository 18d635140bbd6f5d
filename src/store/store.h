/* What the rest of bizid needs of a store. A store keeps records (records.h), and leaves what they
 * mean to the rules (rules.h). Every operation is thread-safe. After fork() a child abandons the
 * store and opens another. */
#ifndef BZ_STORE_STORE_H
#define BZ_STORE_STORE_H

#include "store/rules.h"

#include <jansson.h>

enum { BZ_FORMAT_VERSION = 2, BZ_SECRET_SIZE = 32, BZ_STORE_ID_SIZE = 32, BZ_RECEIPT_SIZE = 64 };

/* A catalog entry is a name, a tab and a value. This begins the name of a property. */
enum { BZ_PROPERTY_MARK = '!' };

/* The property that says how many routes have had their plain INCR keys moved in. It is true only
 * of the counters that it was stored with, so a recovery never takes it from a host's copy. */
#define BZ_INCR_MOVED "incr-moved"

/* A walk through one kind of record. */
typedef struct bz_scan {
    bz_record_kind kind;
    const char *groups;  /* unless NULL, only counters that are in one of these groups */
    const char *counter; /* unless NULL, only that counter's entries, in order, within this range */
    uint64_t first;
    uint64_t end;
    /* False ends the walk. The record lasts until it returns. It may call the store. */
    bool (*visit)(void *context, const bz_record *record);
    void *context;

    /* How far it has got, so that a scan that failed can go on. The store alone reads this. */
    unsigned part;
    char *after;
    GHashTable *visited;
} bz_scan;

void bz_scan_clear(bz_scan *scan);

typedef struct bz_damage {
    bool absent;      /* there is no such store yet, and writing would make one */
    bool stopped;     /* some or all of the counters cannot issue */
    bool rolled_back; /* something was found older than a host remembers, so the rest may be too */
    bool lost_writes; /* it is known to have lost some, or a recovery of it was cut short */
    bool catalog_stopped;
    bool secret_lost; /* scrambled serials cannot be read, or continued within their period */
    bool copy_unfinished;
    unsigned parts_in_doubt; /* that a recovery would raise */
    unsigned parts_missing;
    bool retired;
    char successor[512]; /* of a retired store */
    /* The last that was kept, unless the store may have been restored since; otherwise "". */
    char receipt[BZ_RECEIPT_SIZE];
} bz_damage;

typedef struct bz_resumption {
    const GPtrArray *catalog; /* all of it */
    bool intact;              /* nothing was raised, so what hosts remember still holds */
    bool by_skip;             /* some counters were raised by a guess, and not from a list */
} bz_resumption;

typedef enum bz_halt_reason {
    BZ_HALT_TO_RECOVER, /* halts the parts that `assess` found in doubt */
    BZ_HALT_INTACT,     /* the same, but nothing will be raised, so being cut short loses nothing */
    BZ_HALT_TO_COPY     /* halts it all, and marks it as an unfinished copy until it is resumed */
} bz_halt_reason;

/* Called from any thread, with no lock of the store held. None may wait or call the store. */
typedef struct bz_listener {
    void (*progress)(void *context);
    /* The store stopped or was recovered: blocks and leases must be dropped. */
    void (*revoked)(void *context);
    /* A recovery may have rewritten the catalog: read it again from the beginning. */
    void (*catalog_replaced)(void *context);
    void *context;
} bz_listener;

/* What a handle has seen of a SQL store. The handle keeps it, so that it outlasts a fork. */
typedef struct bz_store_memory {
    char id[BZ_STORE_ID_SIZE]; /* "" until the store is first read */
    int64_t epoch;
    int64_t commits;
    bool went_back;
} bz_store_memory;

typedef struct bz_store bz_store;

/* All but `reserve` wait up to the time-out, do not retry, and return only once their writes cannot
 * be lost. */
typedef struct bz_store_ops {
    /* Creates the store, with `secret` or (NULL) a random one. BIZID_CONFLICT if it exists. */
    bizid_status (*init)(bz_store *store, bool fresh, const uint8_t *secret, bizid_error *error);
    void (*close)(bz_store *store);
    /* For g_free(): the address, without any password, and with the id that it alone answers to. */
    bizid_status (*address_with_id)(bz_store *store, char **address, bizid_error *error);

    /* ---- Records ---- */

    /* Serves all, in order and in one round trip, by `deadline` (g_get_monotonic_time()). */
    void (*reserve)(bz_store *store, bz_reservation *const *reservations, size_t count,
                    int64_t now_ms, int64_t deadline);
    /* The counter, stored or new, without its skips. BIZID_INVALID for a pruned period. */
    bizid_status (*get_counter)(bz_store *store, const bz_counter_spec *spec, bz_counter *counter,
                                bizid_error *error);
    /* Puts each counter, stored or new, through the rule. One of a pruned period is passed over.
     * `existed`, if not NULL, says which were stored. */
    bizid_status (*update_counters)(bz_store *store, bz_counter_rule *rule, const bz_counter *given,
                                    size_t count, bool *existed, bizid_error *error);
    /* Raises groups, and adds request records and entries. Those that exist stay as they are,
     * except that an entry may become void. The records are of one kind, and not counters. */
    bizid_status (*add_records)(bz_store *store, const bz_record *records, size_t count,
                                bizid_error *error);
    /* Visits each counter once, and any other record at least once; a group may come in several
     * records. It works on a stopped store, passes over what is missing, and keeps nobody waiting.
     */
    bizid_status (*scan)(bz_store *store, bz_scan *scan, bizid_error *error);
    /* Deletes a few old counters and request records. Call it until `*more` is false. */
    bizid_status (*prune)(bz_store *store, int64_t now_ms, bool *more, bizid_error *error);

    /* ---- The catalog: a log of one-line entries ---- */

    /* Adds those from `since` on to `entries`, for g_free(), and gives the store's secret. */
    bizid_status (*read_catalog)(bz_store *store, size_t since, GPtrArray *entries,
                                 uint8_t secret[BZ_SECRET_SIZE], bizid_error *error);
    /* All or nothing. BIZID_CONFLICT unless the log has `length` entries. */
    bizid_status (*append_catalog)(bz_store *store, size_t length, const char *const *entries,
                                   size_t count, bizid_error *error);

    /* ---- Recovering and copying, in this order ---- */

    /* Gives the best catalog and secret that are left anywhere. The parts in doubt are those that
     * have stopped; or all, if none has or the store was rolled back. */
    bizid_status (*assess)(bz_store *store, bz_damage *damage, GPtrArray *catalog,
                           uint8_t secret[BZ_SECRET_SIZE], bizid_error *error);
    /* Stops issuing, and recreates what is missing. Only this caller may then write records. */
    bizid_status (*halt)(bz_store *store, bz_halt_reason reason, bizid_error *error);
    /* Completes the catalog, and lets what this caller halted issue. A counter that was not raised
     * goes on from its ceiling. */
    bizid_status (*resume)(bz_store *store, const bz_resumption *resumption, bizid_error *error);
    /* Remembers which recovery was the last, for `assess` to tell. */
    bizid_status (*keep_receipt)(bz_store *store, const char *receipt, bizid_error *error);
    /* Stops everything for good; `assess` and `scan` still work. Doing it again succeeds. */
    bizid_status (*retire)(bz_store *store, const char *successor, bizid_error *error);

    /* ---- Watching ---- */

    /* Adds to the findings of bizid_doctor(). */
    bizid_status (*examine)(bz_store *store, json_t *findings, bizid_error *error);
    /* What was last heard, with no I/O. */
    bizid_status (*health)(bz_store *store, unsigned *parts_stopped, bizid_error *error);

    /* ---- NULL in a store that fails only as a whole, and whose every write is safe at once ----
     */

    /* Whether the last `assess` left the part that holds this counter in doubt. */
    bool (*is_in_doubt)(bz_store *store, const char *counter_name);
    /* Puts every part in doubt, until the next `assess`. */
    void (*doubt_all)(bz_store *store);
    /* Lets the group's new counters of that period issue at once. Does not wait to be confirmed. */
    bizid_status (*head_start)(bz_store *store, const bz_counter_spec *spec, bizid_error *error);
    /* BIZID_INVALID, with the reason, where confirming is too costly for a gapless series. */
    bizid_status (*check_gapless)(bz_store *store, bizid_error *error);
    bizid_status (*forget_replica)(bz_store *store, const char *replica, bizid_error *error);
} bz_store_ops;

struct bz_store {
    const bz_store_ops *ops;
    const char *kind; /* "embedded", "redis", "sentinel" or "cluster" */
    char *address;    /* without any password */
    bizid_options options;
    bz_listener listener;
    /* This process issues or changes something. One that only reads never stops the store. */
    _Atomic bool writes;
};

/* For a step that begins now, by g_get_monotonic_time(). */
static inline int64_t bz_store_deadline(const bz_store *store)
{
    return g_get_monotonic_time() + store->options.timeout_ms * G_TIME_SPAN_MILLISECOND;
}

void bz_store_log(const bz_store *store, bizid_log_level level, const char *format, ...)
    __attribute__((format(printf, 3, 4)));

/* `advice` may be NULL. */
void bz_add_finding(json_t *findings, const char *level, const char *topic, const char *message,
                    const char *advice);

#endif
