/* The slot map according to a Cluster: the view with the highest epoch, and who agrees with it. */
#include "base/error.h"
#include "store/redis/net/reply.h"
#include "store/redis/topology/topology.h"

#include <string.h>

enum { SLOTS = 16384 };
enum { ID, ADDRESS, FLAGS, EPOCH = 6, FIRST_SLOT = 8 };

/* CRC-16/XMODEM of the key's hash tag. */
static unsigned slot_of(unsigned shard)
{
    char key[BZ_SHARD_KEY_SIZE];
    bz_shard_key(shard, key);
    unsigned crc = 0;
    for (const char *at = strchr(key, '{') + 1; *at != '}'; at++) {
        crc ^= (unsigned)*at << 8;
        for (int bit = 0; bit < 8; bit++) {
            crc = crc & 0x8000 ? crc << 1 ^ 0x1021 : crc << 1;
        }
    }
    return crc % SLOTS;
}

/* From "ip:port@bus-port[,host-name[,more]]". */
static bz_endpoint *node_endpoint(bz_network *network, const bz_endpoint *asked, const char *text)
{
    g_auto(GStrv) parts = g_strsplit_set(text, "@,", 4);
    const char *port = parts[0] ? strrchr(parts[0], ':') : NULL;
    bool has_name = port && g_strv_length(parts) > 2 && *parts[2];
    g_autofree char *place = has_name ? g_strconcat(parts[2], port, NULL) : g_strdup(parts[0]);
    return port ? bz_announced_endpoint(network, asked, place) : NULL;
}

static void read_slots(char *const *fields, bz_endpoint *node, const unsigned *slots,
                       bz_cluster_view *view)
{
    /* Slots that are on the move are listed last, in brackets. */
    for (char *const *range = fields + FIRST_SLOT; *range && g_ascii_isdigit(**range); range++) {
        char *rest = NULL;
        guint64 first = g_ascii_strtoull(*range, &rest, 10);
        guint64 last = *rest == '-' ? g_ascii_strtoull(rest + 1, NULL, 10) : first;
        for (unsigned shard = 0; shard < BZ_REDIS_SHARDS; shard++) {
            if (slots[shard] >= first && slots[shard] <= last) {
                view->primaries[shard] = node;
            }
        }
        bz_add_endpoint(view->owners, node);
    }
}

static bool has(GPtrArray *endpoints, const bz_endpoint *endpoint)
{
    return g_ptr_array_find(endpoints, endpoint, NULL);
}

bz_cluster_view *bz_cluster_view_parse(bz_network *network, bz_endpoint *asked, const char *nodes)
{
    bz_cluster_view *view = g_new(bz_cluster_view, 1);
    *view = (bz_cluster_view){.owners = g_ptr_array_new(),
                              .healthy = g_ptr_array_new(),
                              .healthy_ids = json_object(),
                              .ids = g_hash_table_new_full(NULL, NULL, NULL, g_free)};
    unsigned slots[BZ_REDIS_SHARDS];
    for (unsigned shard = 0; shard < BZ_REDIS_SHARDS; shard++) {
        slots[shard] = slot_of(shard);
    }
    g_auto(GStrv) lines = g_strsplit(nodes, "\n", -1);
    for (char **line = lines; *line; line++) {
        g_auto(GStrv) fields = g_strsplit(g_strchomp(*line), " ", -1);
        if (g_strv_length(fields) < FIRST_SLOT) {
            continue;
        }
        g_auto(GStrv) flags = g_strsplit(fields[FLAGS], ",", -1);
        const char *const *flag_list = (const char *const *)flags;
        bz_endpoint *node = node_endpoint(network, asked, fields[ADDRESS]);
        if (g_strv_contains(flag_list, "myself")) {
            view->myself = node;
        }
        if (node && g_strv_contains(flag_list, "master")) {
            view->epoch = MAX(view->epoch, g_ascii_strtoll(fields[EPOCH], NULL, 10));
            read_slots(fields, node, slots, view);
            if (!g_strv_contains(flag_list, "fail")) {
                g_ptr_array_add(view->healthy, node);
                g_hash_table_insert(view->ids, node, g_strdup(fields[ID]));
                json_object_set_new(view->healthy_ids, fields[ID],
                                    json_boolean(has(view->owners, node)));
            }
        }
    }
    return view;
}

void bz_cluster_view_free(void *view)
{
    bz_cluster_view *freed = view;
    g_ptr_array_unref(freed->owners);
    g_ptr_array_unref(freed->healthy);
    json_decref(freed->healthy_ids);
    g_hash_table_unref(freed->ids);
    g_free(freed);
}

static const bz_cluster_view *view_from(const GPtrArray *views, const bz_endpoint *node)
{
    for (guint index = 0; index < views->len; index++) {
        const bz_cluster_view *view = views->pdata[index];
        if (view->myself == node) {
            return view;
        }
    }
    return NULL;
}

/* A deposed primary believes that it has slots, and the others know that it has none. A new node
 * that is importing its first slot has none by anyone's account. */
static bool majority_names(const GPtrArray *views, const bz_cluster_view *best, bz_endpoint *node)
{
    const bz_cluster_view *own = view_from(views, node);
    guint votes = 0;
    for (guint index = 0; own && index < best->owners->len; index++) {
        const bz_cluster_view *voter = view_from(views, best->owners->pdata[index]);
        votes += voter && has(voter->healthy, node) &&
                 (has(voter->owners, node) || !has(own->owners, node));
    }
    return votes > best->owners->len / 2;
}

static uint64_t ask_repl_id(bz_network *network, bz_endpoint *node)
{
    g_autoptr(redisReply) reply = NULL;
    bz_network_ask(network, node, BZ_WORDS("INFO", "replication"), &reply, NULL);
    g_autofree char *id = bz_info_text(bz_reply_text(reply), "master_replid");
    return bz_info_is(bz_reply_text(reply), "role", "master") ? bz_parse_repl_id(id) : 0;
}

static bizid_status gather_views(bz_network *network, bool poll_all, GPtrArray *views,
                                 bizid_error *error)
{
    g_autoptr(GPtrArray) nodes = bz_seed_endpoints(network);
    bizid_status status = BIZID_UNAVAILABLE;
    bz_endpoint *node = NULL;
    for (guint asked = 0;
         (poll_all || views->len == 0) && (node = bz_next_to_ask(nodes, asked, views->len > 0));
         asked++) {
        g_autoptr(redisReply) reply = NULL;
        status = bz_network_ask(network, node, BZ_WORDS("CLUSTER", "NODES"), &reply, error);
        if (status == BIZID_OK) {
            bz_cluster_view *view = bz_cluster_view_parse(network, node, bz_reply_text(reply));
            view->repl_id = poll_all ? ask_repl_id(network, node) : 0;
            g_ptr_array_add(views, view);
            for (guint each = 0; each < view->healthy->len; each++) {
                bz_add_endpoint(nodes, view->healthy->pdata[each]);
            }
        }
    }
    return views->len > 0 ? BIZID_OK : status;
}

bizid_status bz_cluster_discover(bz_network *network, bool poll_all, bz_topology *topology,
                                 bizid_error *error)
{
    g_autoptr(GPtrArray) views = g_ptr_array_new_with_free_func(bz_cluster_view_free);
    BZ_TRY(gather_views(network, poll_all, views, error));
    const bz_cluster_view *best = views->pdata[0];
    for (guint index = 1; index < views->len; index++) {
        const bz_cluster_view *view = views->pdata[index];
        best = view->epoch > best->epoch ? view : best;
    }
    for (unsigned shard = 0; shard < BZ_REDIS_SHARDS; shard++) {
        if (!best->primaries[shard]) {
            return bz_fail(error, BIZID_UNAVAILABLE, "no node of the Cluster serves slot %u",
                           slot_of(shard));
        }
        topology->primaries[shard] = best->primaries[shard];
    }
    json_t *repl_ids = json_object();
    /* By id, since a redirection may give a node's IP address where this gives its host name. */
    for (guint index = 0; index < best->healthy->len; index++) {
        bz_endpoint *node = best->healthy->pdata[index];
        const char *id = g_hash_table_lookup(best->ids, node);
        const bz_cluster_view *own = view_from(views, node);
        if (own && own->repl_id) {
            json_object_set_new(repl_ids, id, bz_script_repl_id(own->repl_id));
        }
        if (majority_names(views, best, node)) {
            g_ptr_array_add(topology->others, node);
            json_object_set_new(topology->named, id, json_true());
        }
    }
    json_object_set(topology->votes, "owners", best->healthy_ids);
    json_object_set_new(topology->votes, "repl_ids", repl_ids);
    bz_error_set(&topology->doubt, BIZID_UNAVAILABLE,
                 "no majority of the Cluster's primaries names it");
    return BIZID_OK;
}
