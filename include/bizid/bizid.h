/* bizid: business numbers that are unique, available, fast and rising, in that order.
 *
 * Errors    A call that can fail returns a status and, if `error` is not NULL, fills it in.
 *           The library never prints and never exits, except that GLib aborts the process when
 *           memory runs out.
 * Threads   A store and its series may be used by any number of threads at once. A cursor or a
 *           batch belongs to one thread at a time.
 * Fork      A child may go on using stores, series and cursors. It uses none of its parent's
 *           blocks, leases or connections. Calls submitted before the fork finish only in the
 *           parent.
 * Unloading The shared library stays loaded after dlclose(), since its threads may be running.
 * Memory    Arguments are copied. A `char **` result is the caller's, for bizid_free().
 * Blocking  Calls may wait for the store, up to the time-out, unless they say "never waits".
 */
#ifndef BIZID_BIZID_H
#define BIZID_BIZID_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

#pragma GCC visibility push(default)

#define BIZID_VERSION "0.1.0"

/* The longest number in bytes, and the largest batch. */
#define BIZID_NUMBER_MAX 255
#define BIZID_BATCH_MAX 1000000000

/* ---- Errors ---- */

typedef enum bizid_status {
    BIZID_OK = 0,
    BIZID_FAILED,        /* none of the below: a full disk, a corrupt file, a denied command */
    BIZID_INVALID,       /* bad input; nothing was used up */
    BIZID_NOT_FOUND,     /* no such series, number or counter */
    BIZID_CONFLICT,      /* at odds with a stored definition, request key or block */
    BIZID_EXHAUSTED,     /* too few serials are left; none was used */
    BIZID_UNAVAILABLE,   /* the store did not answer in time; worth trying again */
    BIZID_STOPPED,       /* going on might repeat a number; see bizid_recover() */
    BIZID_UNINITIALISED, /* see bizid_init() */
    BIZID_NOT_READY      /* from a call that never waits, where it would have had to */
} bizid_status;

typedef struct bizid_error {
    bizid_status status;
    char message[1024]; /* UTF-8: the input, the cause and the way out */
} bizid_error;

/* A fixed lower-case word for programs, such as "exhausted". */
const char *bizid_status_name(bizid_status status);
const char *bizid_version(void);
void bizid_free(void *result);

/* Parameters and series options are lists of pairs that end with a NULL name. A NULL list is
 * empty. In C, write BIZID_PAIRS({"shop", "DGDA010"}). */
typedef struct bizid_pair {
    const char *name;
    const char *value;
} bizid_pair;

#define BIZID_PAIRS(...) ((const bizid_pair[]){__VA_ARGS__, {NULL, NULL}})

/* ---- Stores ---- */

typedef struct bizid_store bizid_store;

typedef enum bizid_log_level { BIZID_LOG_INFO, BIZID_LOG_WARNING, BIZID_LOG_ERROR } bizid_log_level;

typedef struct bizid_options {
    uint32_t timeout_ms;        /* bounds a call, with its retries; 5000 */
    uint32_t retries;           /* only an unavailable store is retried; 8 */
    uint32_t retry_interval_ms; /* the first pause, which then doubles, with jitter; 100 */
    uint32_t cached_counters;   /* how many counters may hold blocks at once; 262144 */
    bool one_shot;              /* a short-lived process: reserve exactly what is asked for */
    const char *state_dir;      /* this host's memory of stores; NULL for the usual place */
    /* Milliseconds since 1970, for tests, read from any thread; NULL for the system's clock. */
    int64_t (*clock)(void *context);
    /* Called from any thread. It must not call the library. */
    void (*log)(void *context, bizid_log_level level, const char *message);
    void *context;
} bizid_options;

/* The defaults given above. NULL options mean the same, as does 0 for the time-out or the cache. */
bizid_options bizid_default_options(void);

/* $XDG_STATE_HOME/bizid, for bizid_free(). */
char *bizid_default_state_dir(void);

/* `address` is a file path, which the first write creates, with a warning to the log; or a Redis
 * URL: redis://, rediss://, unix://, redis+sentinel:// or redis+cluster://. Nothing is connected
 * until it is needed, so a store that is down, stopped or not initialised opens, and says so when
 * it is used. */
bizid_status bizid_open(const char *address, const bizid_options *options, bizid_store **store,
                        bizid_error *error);

/* Finishes submitted calls, then frees the store and its series. Free cursors and batches first. */
void bizid_close(bizid_store *store);

/* Creates the store; needed once for Redis. It fails where a store exists and, unless `fresh`,
 * where this host remembers one, because starting again would repeat numbers. */
bizid_status bizid_init(bizid_store *store, bool fresh, bizid_error *error);

/* The store's address, without any password, and with "?id=". That opens this store alone, and
 * never creates one, so a host that remembers nothing cannot start again by mistake. */
bizid_status bizid_address_with_id(bizid_store *store, char **address, bizid_error *error);

/* ---- Series ---- */

/* Owned by its store. It follows later changes to its definition. */
typedef struct bizid_series bizid_series;

/* Defines a series, or succeeds if the same definition is there. Options are spelled as the
 * command's flags: {"mode", "block"}, {"allow-repeats", "true"}. `template_text` is NULL with
 * "snowflake" or "uuid7". `series` may be NULL. Warnings go to the log. */
bizid_status bizid_series_define(bizid_store *store, const char *name, const char *template_text,
                                 const bizid_pair *options, bizid_series **series,
                                 bizid_error *error);

/* Finds a series by name, to issue from. Text with a brace in it is a bare template, registered on
 * first use. */
bizid_status bizid_series_get(bizid_store *store, const char *name_or_template,
                              bizid_series **series, bizid_error *error);

/* The same, but never registers a template. */
bizid_status bizid_series_find(bizid_store *store, const char *name_or_template,
                               bizid_series **series, bizid_error *error);

/* A series that this process has already found, or NULL, as it is too while INCR keys are being
 * moved into it. Never waits. */
bizid_series *bizid_series_cached(bizid_store *store, const char *name_or_template);

/* Widens the serial (a NULL `template_text` keeps it) or changes the options given. */
bizid_status bizid_series_set(bizid_store *store, const char *name, const char *template_text,
                              const bizid_pair *options, bizid_error *error);

/* The counters stay, so that the series goes on from where it was if it is defined again. */
bizid_status bizid_series_remove(bizid_store *store, const char *name, bizid_error *error);

/* A JSON object: "name", "template", "bare", each option that applies, "parameters",
 * "capacity", "example" and, for a Snowflake series, "ends". */
bizid_status bizid_series_show(bizid_series *series, char **json, bizid_error *error);

/* A JSON array of those, by name. */
bizid_status bizid_series_list(bizid_store *store, char **json, bizid_error *error);

/* The definitions as a key file, and the reverse. Applying is all or nothing, and reports
 * {"added": [names], "changed": [names], "unchanged": [names]}. */
bizid_status bizid_series_export(bizid_store *store, char **key_file, bizid_error *error);
bizid_status bizid_series_apply(bizid_store *store, const char *key_file, bool dry_run, char **json,
                                bizid_error *error);

/* ---- Numbers ---- */

/* A NULL request has no parameters, date or key. */
typedef struct bizid_request {
    const bizid_pair *params;
    const char *date; /* 2024-01-01, 20240101, 2024/1/1 or an RFC 3339 time; NULL for now */
    const char *key;  /* the same key gives the same numbers again; NULL for none */
} bizid_request;

typedef struct bizid_number {
    int64_t serial; /* the counter's value before any scrambling; a Snowflake's whole id */
    size_t length;
    char text[BIZID_NUMBER_MAX + 1];
} bizid_number;

bizid_status bizid_next(bizid_series *series, const bizid_request *request, bizid_number *number,
                        bizid_error *error);

/* The serial alone. It is unique within its counter. */
bizid_status bizid_next_integer(bizid_series *series, const bizid_request *request, int64_t *serial,
                                bizid_error *error);

/* Never waits: BIZID_NOT_READY, with nothing used, unless this process holds a number already, as
 * in a block. A block series then fetches in the background, so that a later try succeeds. */
bizid_status bizid_try_next(bizid_series *series, const bizid_request *request,
                            bizid_number *number, bizid_error *error);

/* Takes from 1 to `most` numbers that this process holds, and writes them as bizid_batch_read()
 * does. 0 if there are none, or for any error, which another call will then explain. Never waits.
 */
size_t bizid_try_read(bizid_series *series, const bizid_request *request, uint64_t most,
                      char separator, char *buffer, size_t size);

/* The likely next number. Uses none. */
bizid_status bizid_peek(bizid_series *series, const bizid_request *request, bizid_number *number,
                        bizid_error *error);

/* What a definition would print first, with no store: {"numbers": [three], "parameters": [names],
 * "reset", "capacity", "warnings": [texts]}. Missing parameters get sample values. Never waits. */
bizid_status bizid_preview(const char *template_text, const bizid_pair *options,
                           const bizid_request *request, char **json, bizid_error *error);

/* {"number", "series", "params": {}, "date", "serial"}, or "time", "worker" and "sequence" for a
 * Snowflake. "ambiguous" is true, and "readings" lists them, where there are several. */
bizid_status bizid_parse(bizid_store *store, const char *number, char **json, bizid_error *error);

/* ---- Batches ---- */

/* Numbers that are reserved, and printed as they are read: any size takes the same memory. */
typedef struct bizid_batch bizid_batch;

/* All or nothing. */
bizid_status bizid_next_batch(bizid_series *series, const bizid_request *request, uint64_t count,
                              bizid_batch **batch, bizid_error *error);

/* Gets either a batch, which it then owns, or an error, which lasts until it returns. It runs
 * exactly once, on any thread, perhaps inside the call that submits. It must not wait. */
typedef void bizid_callback(void *context, bizid_batch *batch, const bizid_error *error);

/* bizid_next_batch() for event loops. Never waits. While the store is healthy, calls for one
 * counter are served in the order in which they were submitted. */
void bizid_submit(bizid_series *series, const bizid_request *request, uint64_t count,
                  bizid_callback *callback, void *context);

/* False when all have been read. */
bool bizid_batch_next(bizid_batch *batch, bizid_number *number);

/* Writes as many as fit, each followed by `separator`, and returns the bytes written: 0 when all
 * have been read. `size` must exceed BIZID_NUMBER_MAX. */
size_t bizid_batch_read(bizid_batch *batch, char separator, char *buffer, size_t size);

void bizid_batch_free(bizid_batch *batch);

/* ---- Cursors: a thread's own handle, with parameters bound once ---- */

typedef struct bizid_cursor bizid_cursor;

/* The request may have a date, but no key, so a gapless series has no cursors. */
bizid_status bizid_cursor_open(bizid_series *series, const bizid_request *request,
                               bizid_cursor **cursor, bizid_error *error);

/* `*number` lasts until the cursor's next call. */
bizid_status bizid_cursor_next(bizid_cursor *cursor, const bizid_number **number,
                               bizid_error *error);
bizid_status bizid_cursor_next_integer(bizid_cursor *cursor, int64_t *serial, bizid_error *error);
void bizid_cursor_free(bizid_cursor *cursor);

/* ---- INCR keys: counters with no way down ----
 *
 * A key that matches a series' "incr-match" is that series' counter, and calls on it wait while a
 * new pattern's keys are moved in. Any other gives BIZID_STOPPED after a recovery that did not
 * cover it. */

/* Adds `amount`, from 1 to 10^15. The batch holds one number, the new value. Never waits. */
void bizid_counter_submit(bizid_store *store, const char *key, int64_t amount,
                          bizid_callback *callback, void *context);

/* BIZID_NOT_FOUND for a new key. `*expires_at_ms` is 0 if no expiry is recorded. */
bizid_status bizid_counter_get(bizid_store *store, const char *key, int64_t *value,
                               int64_t *expires_at_ms, bizid_error *error);

/* Creates the counter at `value`, or raises it to that unless `only_if_new`. */
bizid_status bizid_counter_raise(bizid_store *store, const char *key, int64_t value,
                                 bool only_if_new, bool *created, bizid_error *error);

/* Records an expiry, or none for 0. The key is forgotten only after 400 idle days beyond it.
 * It changes nothing for a series' key. */
bizid_status bizid_counter_expire(bizid_store *store, const char *key, int64_t expires_at_ms,
                                  bizid_error *error);

/* Visits the keys that match a SCAN pattern (NULL for all) and belong to no series, in no order,
 * until `visit` returns false. */
bizid_status bizid_counter_list(bizid_store *store, const char *pattern,
                                bool (*visit)(void *context, const char *key, int64_t value),
                                void *context, bizid_error *error);

/* ---- The ledger of a gapless series ---- */

typedef struct bizid_entry {
    const char *counter; /* as status shows it, such as "INV-2027-####" */
    const char *number;
    int64_t serial;
    const char *state; /* "issued", "void", or "lost" for one that a recovery passed over */
    const char *key;
    int64_t issued_at_ms;
    const char *reason; /* NULL unless void */
    int64_t voided_at_ms;
} bizid_entry;

/* Voiding a void number again succeeds, and keeps the first reason. */
bizid_status bizid_void(bizid_store *store, const char *number, const char *reason,
                        bizid_error *error);

/* Visits entries in order, counter by counter, until `visit` returns false; it may be NULL. A
 * request's parameters and date narrow the audit. The summary is {"series", "first", "last",
 * "issued", "void", "lost", "counters": [{"counter", and the same five}]}. */
bizid_status bizid_audit(bizid_series *series, const bizid_request *request,
                         bool (*visit)(void *context, const bizid_entry *entry), void *context,
                         char **summary_json, bizid_error *error);

/* ---- Moving in, and recovering ---- */

/* Gives the next line of a list of numbers and its length, as it was saved, or NULL at the end.
 * The line lasts until the next call. `*length` of SIZE_MAX with NULL means that reading failed. */
typedef const char *bizid_line_reader(void *context, size_t *length);

/* Raises counters past numbers issued elsewhere. A bad line is named, and nothing changes.
 * `hidden` gives any parameters that the numbers do not print.
 * Reports {"numbers", "counters", "raised"}. */
bizid_status bizid_adopt(bizid_series *series, const bizid_pair *hidden, bizid_line_reader *read,
                         void *context, char **json, bizid_error *error);

/* The same from the keys of an INCR recipe that match a SCAN pattern. */
bizid_status bizid_adopt_from_redis(bizid_series *series, const bizid_pair *hidden, const char *url,
                                    const char *match, char **json, bizid_error *error);

/* Moves everything to a store that is new or unused, and retires the source for good.
 * Reports {"series", "counters", "entries"}. */
bizid_status bizid_copy(bizid_store *source, bizid_store *target, char **json, bizid_error *error);

typedef struct bizid_recovery {
    bizid_line_reader *evidence; /* numbers known to have been issued, or NULL */
    void *context;
    uint64_t skip;           /* raise every counter by this much; not enough for a missing shard */
    const char *definitions; /* an export, for a catalog of which this host has no copy */
    bool dry_run;
} bizid_recovery;

/* The only way out of a stop. It only ever raises, and the same request again within an hour
 * changes nothing. With evidence, a series that has no number in it is refused. Reports
 * {"dry_run", "outcome": "recovered" | "already_made" | "nothing_to_do", "shards", "recreated",
 *  "numbers", "counter_count", "counters": [{"series", "counter", "from", "to", "next"}],
 *  "floors": [{"series", "through", "first"}], "exhausted": [names], "closed": [names],
 *  "incr_stopped", and "incr_only" if it was so}. "next" is the next number; it and "first" are
 * null where none is left. */
bizid_status bizid_recover(bizid_store *store, const bizid_recovery *recovery, char **json,
                           bizid_error *error);

/* The same, with options that are spelled as the command's flags: {"intact", "true"}; any number
 * of {"unused", "SERIES"} and {"skip", "SERIES=N"}; and {"incr-values", the text of the file}. */
bizid_status bizid_recover_with(bizid_store *store, const bizid_recovery *recovery,
                                const bizid_pair *options, char **json, bizid_error *error);

/* Stops waiting for a replica, named by address or run id, that will never be promoted. */
bizid_status bizid_forget_replica(bizid_store *store, const char *replica, bizid_error *error);

/* ---- Watching ---- */

/* Counters and their capacity, for one series or (NULL) all; `limit` bounds the counters listed
 * for each series, fullest open ones first, with 0 for no bound:
 * {"store": {"kind", "address", "state": "ok" | "stopped", "message"},
 *  "series": [{"name", "mode", "template", "counter_count", "counters": [{"counter", "open",
 *    "last", "used", "capacity", "left", "percent", "exhausted_at",
 *    "skips": [{"first", "last", "cause", "at"}]}]}],
 *  "incr_keys": {"state", "message", "key_count", "keys": [{"key", "value"}]}}
 * The last lists the keys of no series, and is absent when one series is named.
 * Here and in every report, serials and capacities are strings and times are RFC 3339. */
bizid_status bizid_status_report(bizid_store *store, const char *series_name, size_t limit,
                                 char **json, bizid_error *error);

/* {"kind", "address", "findings": [{"level": "ok" | "warning" | "problem", "topic", "message",
 * "advice"}]}: which faults this store rides through, which stop it, and what to change. */
bizid_status bizid_doctor(bizid_store *store, char **json, bizid_error *error);

/* BIZID_OK if, when last heard from, all of the store could issue. Never waits. */
bizid_status bizid_health(bizid_store *store, bizid_error *error);

/* Counts for this process: {"round_trips", "retries", "breaker_open", "stopped_shards",
 * "cached_counters"}. Never waits. */
char *bizid_statistics(bizid_store *store);

#pragma GCC visibility pop

#ifdef __cplusplus
}
#endif

#endif
