#include "store/redis/topology/topology.h"

#include <string.h>

void bz_shard_key(unsigned shard, char key[BZ_SHARD_KEY_SIZE])
{
    g_snprintf(key, BZ_SHARD_KEY_SIZE, shard == BZ_CATALOG ? "bizid:{catalog}" : "bizid:{%u}",
               shard);
}

void bz_add_endpoint(GPtrArray *endpoints, bz_endpoint *endpoint)
{
    if (!g_ptr_array_find(endpoints, endpoint, NULL)) {
        g_ptr_array_add(endpoints, endpoint);
    }
}

GPtrArray *bz_seed_endpoints(bz_network *network)
{
    const bz_address *address = &network->address;
    bz_role role = address->deployment == BZ_SENTINEL ? BZ_WATCHER : BZ_DATA;
    GPtrArray *seeds = g_ptr_array_new();
    for (guint index = 0; index < address->seeds->len; index++) {
        bz_add_endpoint(seeds, bz_network_endpoint(network, address->seeds->pdata[index], role));
    }
    return seeds;
}

bz_endpoint *bz_next_to_ask(GPtrArray *endpoints, guint asked, bool enough)
{
    for (guint index = asked; index < endpoints->len; index++) {
        if (!bz_endpoint_is_suspect(endpoints->pdata[index])) {
            g_ptr_array_insert(endpoints, (gint)asked, g_ptr_array_remove_index(endpoints, index));
            return endpoints->pdata[asked];
        }
    }
    return asked < endpoints->len && !enough ? endpoints->pdata[asked] : NULL;
}

bz_endpoint *bz_announced_endpoint(bz_network *network, const bz_endpoint *asked, const char *text)
{
    const char *colon = strrchr(text, ':');
    g_autofree char *host = NULL;
    if (colon && colon > text) {
        host = g_strndup(text, (gsize)(colon - text));
    } else if (!colon || !bz_split_host(asked->place, &host, NULL)) {
        return NULL;
    }
    g_autofree char *place = bz_join_host(host, colon + 1);
    return *place != '/' && g_str_is_ascii(place) ? bz_network_endpoint(network, place, BZ_DATA)
                                                  : NULL;
}

/* With no Sentinel or Cluster, the primary is whatever the configured address leads to. Whether a
 * connection that is open still leads there is for the server info to find out. */
static bizid_status standalone_discover(bz_network *network, bz_topology *topology)
{
    bz_endpoint *only = bz_network_endpoint(network, network->address.seeds->pdata[0], BZ_DATA);
    for (unsigned shard = 0; shard < BZ_REDIS_SHARDS; shard++) {
        topology->primaries[shard] = only;
    }
    json_object_set_new_nocheck(topology->named, only->place, json_true());
    return BIZID_OK;
}

bizid_status bz_topology_discover(bz_network *network, bool poll_all, bz_topology *topology,
                                  bizid_error *error)
{
    *topology =
        (bz_topology){.named = json_object(), .others = g_ptr_array_new(), .votes = json_object()};
    switch (network->address.deployment) {
    case BZ_SENTINEL:
        return bz_sentinel_discover(network, poll_all, topology, error);
    case BZ_CLUSTER:
        return bz_cluster_discover(network, poll_all, topology, error);
    default:
        return standalone_discover(network, topology);
    }
}

void bz_topology_clear(bz_topology *topology)
{
    g_clear_pointer(&topology->others, g_ptr_array_unref);
    json_decref(topology->named);
    json_decref(topology->votes);
    *topology = (bz_topology){0};
}

GPtrArray *bz_topology_primaries(const bz_topology *topology)
{
    GPtrArray *primaries = g_ptr_array_new();
    for (unsigned shard = 0; shard < BZ_REDIS_SHARDS; shard++) {
        bz_add_endpoint(primaries, topology->primaries[shard]);
    }
    return primaries;
}
