/* What every store holds, beside its catalog, and what it is asked for. A store knows counters by
 * name, and nothing of templates. Ranges of serials are half open. */
#ifndef BZ_STORE_RECORDS_H
#define BZ_STORE_RECORDS_H

#include <bizid/bizid.h>
#include <glib.h>

enum {
    BZ_NO_PERIOD = -1,
    BZ_LEDGER_BATCH_MAX = 500, /* numbers in one gapless reservation */
    BZ_PARTS = 64              /* that counters fall into. In some stores a part can fail alone */
};

#define BZ_SERIAL_END (UINT64_C(1) << 63)
#define BZ_RESERVE_MAX UINT64_C(1000000000000000)
#define BZ_DAY_MS (INT64_C(24) * 3600 * 1000)

/* ---- Asking ---- */

/* A counter as a definition describes it. */
typedef struct bz_counter_spec {
    const char *name;   /* UTF-8; see format/print/binding.h */
    const char *groups; /* hexadecimal ids, with commas between them */
    int32_t period;     /* its first minute, by the wall clock, from 2000-01-01; or BZ_NO_PERIOD */
    uint64_t start;     /* no serial is below this */
    uint64_t end;
    int64_t ends_at_ms; /* when its period is over; 0 leaves what is stored */
    uint32_t keep_days; /* 0 for ever */

    /* For a store that issues under ceilings. */
    uint64_t headroom;   /* the least that a new ceiling leaves free */
    uint64_t head_start; /* serials that a new counter of its period may issue with no wait */
    bool many_stems;     /* its definition has parameters that choose among counters */
} bz_counter_spec;

typedef enum bz_purpose {
    BZ_FOR_NUMBERS,
    BZ_FOR_BLOCK,  /* remembered, so that adopting cannot land inside it */
    BZ_FOR_LEDGER, /* one entry for each serial; needs a key, which lasts for ever */
    BZ_FOR_LEASE,  /* the serials are milliseconds, so a headroom never follows their rate */
    BZ_FOR_KEY     /* only records the key. No counter is made, and its name is all that is read */
} bz_purpose;

/* A write that waits to be confirmed. The store alone reads it. Zero it for new work. */
typedef struct bz_ticket {
    uint64_t lineage;
    uint64_t count;
    bool holds_numbers;
} bz_ticket;

typedef struct bz_reservation {
    bz_counter_spec counter;
    bz_purpose purpose;
    uint64_t count;
    uint64_t least;      /* what will do when fewer than `count` are left; at least 1 */
    const char *key;     /* a hexadecimal digest of the request key, or NULL */
    const char *details; /* UTF-8 that is kept with the key and each ledger entry */

    /* BIZID_OK; BIZID_EXHAUSTED, with the next serial in `first` and no message; BIZID_INVALID for
     * a pruned period; BIZID_CONFLICT for a gapless counter asked without the ledger; a store's
     * failure; or BIZID_NOT_READY: pass the reservation again, with these results untouched, after
     * the listener's `progress`. Until then `error` says what it waits for. */
    bizid_status status;
    unsigned part; /* of the store, that the status is about */
    uint64_t first;
    uint64_t granted;
    char *earlier_details; /* for g_free(): the key was known, and `first` is what it got then */
    bz_ticket ticket;
    bizid_error *error;
} bz_reservation;

/* ---- Stored ---- */

typedef struct bz_counter {
    const char *name;
    const char *groups;
    int32_t period;
    uint64_t next;
    bool gapless;
    uint64_t ledger_first; /* of a gapless counter; `next` while it has no entry */
    uint64_t block_first;  /* every block handed out lies between these two */
    uint64_t block_end;
    int64_t ends_at_ms;
    uint32_t keep_days;
    int32_t used_on_day;   /* from 1970, in UTC */
    int64_t created_at_ms; /* when it first issued, or 0; with `created_next`, gives its rate */
    uint64_t created_next;
    const char *skips; /* the latest few, as JSON: [{"first", "end", "cause", "at_ms"}]; or NULL */

    /* The store tells these, and does not keep them. */
    bool is_new;      /* it is not stored yet, and `next` is its floor or 0 */
    uint64_t ceiling; /* a lost write could have reached this far */
} bz_counter;

/* What holds for a group's counters that the store has no record of. A group may have several. */
typedef struct bz_group {
    const char *name;
    int32_t pruned_through; /* those of this period or an earlier one are refused */
    int32_t floor_through;  /* those of this period or an earlier one begin at `floor` */
    uint64_t floor;         /* 0 for none */
    int64_t floor_set_at_ms;
    uint64_t ceiling; /* as a counter's, for those up to `floor_through` */
} bz_group;

typedef struct bz_request_record {
    const char *key;
    unsigned placement; /* of its counter, so that a copy can be kept beside that */
    uint64_t first;
    int64_t expires_at_ms; /* 0 in a ledger */
    const char *details;
} bz_request_record;

typedef struct bz_ledger_entry {
    const char *counter;
    uint64_t serial;
    const char *details;
    const char *void_details; /* NULL unless it is void */
} bz_ledger_entry;

typedef enum bz_record_kind {
    BZ_RECORD_COUNTER,
    BZ_RECORD_GROUP,
    BZ_RECORD_REQUEST,
    BZ_RECORD_ENTRY
} bz_record_kind;

typedef struct bz_record {
    bz_record_kind kind;
    union {
        bz_counter counter;
        bz_group group;
        bz_request_record request;
        bz_ledger_entry entry;
    };
} bz_record;

/* A copy whose strings are in `strings`. */
bz_record bz_record_copy(const bz_record *record, GStringChunk *strings);

/* A counter that has not issued yet, at `next`. It borrows from `spec`. */
bz_counter bz_counter_at(const bz_counter_spec *spec, uint64_t next);

/* A number below BZ_PARTS that all the periods of one counter share, for a store that spreads
 * its data. Part of the stored format. */
unsigned bz_placement(const char *counter_name);

/* Whether two lists of groups have one in common. */
bool bz_groups_meet(const char *groups, const char *others);

#endif
