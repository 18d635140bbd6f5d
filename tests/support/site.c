#include "support/site.h"

#include "support/temp_dir.h"

#include <glib.h>

static int64_t read_clock(void *context)
{
    int64_t now_ms = ((site *)context)->now_ms;
    return now_ms ? now_ms : g_get_real_time() / 1000;
}

site *site_new(site_kind kind)
{
    static const redis_persistence persistence[] = {[SITE_REDIS_DURABLE] = REDIS_DURABLE,
                                                    [SITE_REDIS_MEMORY] = REDIS_MEMORY,
                                                    [SITE_REDIS_STOCK] = REDIS_STOCK};
    site *place = g_new0(site, 1);
    place->directory = temp_dir_new();
    place->redis = kind == SITE_FILE ? NULL : redis_server_start(persistence[kind]);
    place->address = place->redis ? g_strdup(place->redis->url)
                                  : g_build_filename(place->directory, "store.db", NULL);
    place->options = bizid_default_options();
    place->options.timeout_ms = 30000;
    place->options.state_dir = place->directory;
    place->options.clock = read_clock;
    place->options.context = place;
    return place;
}

void site_free(site *place)
{
    if (place->redis) {
        redis_server_stop(place->redis);
    }
    temp_dir_free(place->directory);
    g_free(place->address);
    g_free(place);
}

const char *site_kind_name(site_kind kind)
{
    static const char *const names[] = {"embedded", "Redis, appendfsync always",
                                        "Redis, no persistence", "Redis, stock"};
    return names[kind];
}
