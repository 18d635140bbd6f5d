/* This process's copy of a store's log of definitions. Entries are compiled when first needed.
 * It is thread-safe and survives fork(). Definitions and series last as long as the catalog. */
#ifndef BZ_CATALOG_CATALOG_H
#define BZ_CATALOG_CATALOG_H

#include "catalog/routes.h"

typedef struct bz_catalog bz_catalog;

struct bizid_series {
    _Atomic(const bz_definition *) definition; /* NULL from a change until it is next needed */
    bizid_store *store;
    bz_catalog *catalog;
    char *name;
    bizid_series *older;             /* the handle made before it */
    _Atomic int32_t head_started_on; /* the first minute of the last day that it prepared */
};

/* `entries` (strings, which are copied) and `secret` may be NULL. */
bz_catalog *bz_catalog_new(const GPtrArray *entries, const uint8_t *secret);
void bz_catalog_free(bz_catalog *catalog);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(bz_catalog, bz_catalog_free)

/* Reads what is new, with one attempt. bz_refresh_catalog() adds the retries. */
bizid_status bz_catalog_read(bz_catalog *catalog, bz_store *backend, bizid_error *error);

/* Makes the next read start from the beginning. */
void bz_catalog_invalidate(bz_catalog *catalog);

/* When the last successful read began, by bz_uptime_us(): the copy has all that was stored by then.
 * 0 if it has been invalidated or doubted since. */
int64_t bz_catalog_as_of(bz_catalog *catalog);

/* Says that the store has stopped or been recovered, which may have changed a property. */
void bz_catalog_doubt(bz_catalog *catalog);

void bz_catalog_secret(bz_catalog *catalog, uint8_t secret[BZ_SECRET_SIZE]);

/* BIZID_NOT_FOUND, with any near name, unless the name is defined now. */
bizid_status bz_catalog_find(bz_catalog *catalog, const char *name,
                             const bz_definition **definition, bizid_error *error);

/* Adds the definitions now in force to `definitions`, by name. Do not free them. */
bizid_status bz_catalog_live(bz_catalog *catalog, GPtrArray *definitions, bizid_error *error);

/* Adds every definition ever stored, oldest first. `length`, if not NULL, gets the number of
 * entries, removals included. `live`, if not NULL, gets those in force, keyed by name. */
bizid_status bz_catalog_history(bz_catalog *catalog, GPtrArray *definitions, GHashTable *live,
                                size_t *length, bizid_error *error);

/* A property is a number that the log keeps beside the definitions, so that hosts share it and
 * keep a copy. Its name has no brace. It is 0 until an entry sets it. */
int64_t bz_catalog_property(bz_catalog *catalog, const char *name);

/* The entry that sets one, for g_free(). */
char *bz_property_entry(const char *name, int64_t value);

/* The routes of INCR keys. They last as long as the catalog, and are worked out once a change. */
bizid_status bz_catalog_routes(bz_catalog *catalog, const bz_routes **routes, bizid_error *error);

/* The handle of a name that is defined now, or NULL. It is made on first use, for `store`. */
bizid_series *bz_catalog_series(bz_catalog *catalog, bizid_store *store, const char *name);

/* The newest handle, or NULL. */
bizid_series *bz_catalog_handles(bz_catalog *catalog);

bizid_status bz_series_reload(bizid_series *series, const bz_definition **definition,
                              bizid_error *error);

/* The definition in force; BIZID_NOT_FOUND once the series is removed. Never waits. */
static inline bizid_status
bz_series_definition(bizid_series *series, const bz_definition **definition, bizid_error *error)
{
    *definition = atomic_load_explicit(&series->definition, memory_order_acquire);
    return *definition ? BIZID_OK : bz_series_reload(series, definition, error);
}

#endif
