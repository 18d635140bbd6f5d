/* Which server holds each shard, and whether those who can replace it still stand by it. */
#ifndef BZ_STORE_REDIS_TOPOLOGY_TOPOLOGY_H
#define BZ_STORE_REDIS_TOPOLOGY_TOPOLOGY_H

#include "store/redis/net/network.h"
#include "store/store.h"

#include <jansson.h>

/* A counter's shard is its placement. A set of shards has one bit for each. */
enum { BZ_SHARDS = BZ_PARTS };
typedef uint64_t bz_shards;
#define BZ_ALL_SHARDS UINT64_MAX

/* The catalog is kept as one more shard, under the same rules. */
enum { BZ_CATALOG = BZ_SHARDS, BZ_REDIS_SHARDS = BZ_SHARDS + 1, BZ_SHARD_KEY_SIZE = 16 };

void bz_shard_key(unsigned shard, char key[BZ_SHARD_KEY_SIZE]);

typedef struct bz_topology {
    bz_endpoint *primaries[BZ_REDIS_SHARDS];
    json_t *named; /* as keys, those that a majority names as primaries: Cluster ids, or places */
    GPtrArray *others; /* a Cluster's named primaries, whether or not they hold a shard */
    json_t *votes;     /* what Sentinel or the Cluster adds to `server` in the scripts */
    bizid_error doubt; /* why the primary may not be named */
} bz_topology;

/* Takes the first answer, unless `poll_all`, which also finds out who is named. Clear `topology`
 * whatever the result. */
bizid_status bz_topology_discover(bz_network *network, bool poll_all, bz_topology *topology,
                                  bizid_error *error);
void bz_topology_clear(bz_topology *topology);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(bz_topology, bz_topology_clear)

/* The endpoints that hold shards, each once. */
GPtrArray *bz_topology_primaries(const bz_topology *topology);

/* For each deployment. */
bizid_status bz_sentinel_discover(bz_network *network, bool poll_all, bz_topology *topology,
                                  bizid_error *error);
bizid_status bz_cluster_discover(bz_network *network, bool poll_all, bz_topology *topology,
                                 bizid_error *error);
GPtrArray *bz_seed_endpoints(bz_network *network);
/* The first `asked` have been. One that timed out lately comes last, and not at all if the others
 * were `enough`: a dead machine must not slow every confirmation. */
bz_endpoint *bz_next_to_ask(GPtrArray *endpoints, guint asked, bool enough);
void bz_add_endpoint(GPtrArray *endpoints, bz_endpoint *endpoint);

/* One node's reply to CLUSTER NODES. */
typedef struct bz_cluster_view {
    bz_endpoint *primaries[BZ_REDIS_SHARDS];
    GPtrArray *owners;   /* primaries that have slots */
    GPtrArray *healthy;  /* primaries that have not failed, with slots or not */
    json_t *healthy_ids; /* the same by Cluster id, each with whether it has slots */
    GHashTable *ids;     /* of those, by endpoint */
    bz_endpoint *myself;
    uint64_t repl_id; /* its own, if it is a primary and was asked */
    int64_t epoch;    /* the highest that it knows */
} bz_cluster_view;

bz_cluster_view *bz_cluster_view_parse(bz_network *network, bz_endpoint *asked, const char *nodes);
void bz_cluster_view_free(void *view);

/* The endpoint of "host:port" as Redis writes it: IPv6 without brackets, and no host for the host
 * that was asked. NULL if it is not that. */
bz_endpoint *bz_announced_endpoint(bz_network *network, const bz_endpoint *asked, const char *text);

#endif
