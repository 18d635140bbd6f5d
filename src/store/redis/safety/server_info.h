/* The facts about a primary and its replicas on which the scripts judge replication ids and keep
 * the replica set.
 */
#ifndef BZ_STORE_REDIS_SAFETY_SERVER_INFO_H
#define BZ_STORE_REDIS_SAFETY_SERVER_INFO_H

#include "store/redis/safety/disk.h"
#include "store/redis/topology/topology.h"

enum { BZ_RUN_ID_SIZE = 13 };

/* A replica, as it describes itself. */
typedef struct bz_probe {
    char run[BZ_RUN_ID_SIZE];
    bool is_primary;
    uint64_t repl_id;
    int64_t offset;
} bz_probe;

bizid_status bz_probe_replica(bz_network *network, const char *place, bz_probe *probe,
                              bizid_error *error);

/* Whether it is that very process, and has the primary's stream up to `offset`. */
bool bz_probe_holds(const bz_probe *probe, const char *run, uint64_t repl_id, int64_t offset);

typedef struct bz_server_info {
    char run[BZ_RUN_ID_SIZE];
    uint64_t repl_id;
    bz_disk disk;
    int64_t seconds_since_save;
    bool save_failed;    /* the last snapshot did, and no other has begun */
    json_t *facts;       /* `server` in the scripts */
    GArray *probes;      /* of the replicas that answered */
    json_t *unreachable; /* attached replicas that did not: the reason, by address */
} bz_server_info;

/* `polled` says who is named; it is NULL if that was not asked. `replica_set` lists replicas to
 * look for even if they are not attached, or is NULL. Clear the server info whatever the result. */
bizid_status bz_server_info_read(bz_network *network, bz_endpoint *primary,
                                 const bz_topology *polled, json_t *replica_set,
                                 bz_server_info *server, bizid_error *error);
void bz_server_info_clear(bz_server_info *server);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(bz_server_info, bz_server_info_clear)

/* How far the primary's stream has got, which must still be the stream of `repl_id`. */
bizid_status bz_stream_offset(bz_network *network, bz_endpoint *primary, uint64_t repl_id,
                              int64_t *offset, bizid_error *error);

#endif
