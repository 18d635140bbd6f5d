/* The input as the text of each reply that is read: INFO, CLUSTER NODES, an error, a redirection,
 * and what the scripts give. */
#include "store/redis/net/reply.h"
#include "store/redis/packing.h"

#include <string.h>

static void read_as_cluster(const char *text)
{
    bz_network network;
    g_assert_true(bz_network_init(&network, "redis+cluster://a:1", false, 1, NULL) == BIZID_OK);
    bz_endpoint *asked = bz_network_endpoint(&network, "a:1", BZ_DATA);
    bz_cluster_view *view = bz_cluster_view_parse(&network, asked, text);
    for (unsigned shard = 0; shard < BZ_REDIS_SHARDS; shard++) {
        g_assert_true(!view->primaries[shard] ||
                      g_ptr_array_find(view->owners, view->primaries[shard], NULL));
    }
    bz_cluster_view_free(view);
    const bz_endpoint *target = bz_announced_endpoint(&network, asked, text);
    g_assert_true(!target || *target->place != '/');
    bz_network_clear(&network);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    g_autofree char *text = size ? g_strndup((const char *)data, size) : g_strdup("");
    read_as_cluster(text);

    g_autofree char *role = bz_info_text(text, "role");
    g_assert_true(g_utf8_validate(role, -1, NULL) && !strpbrk(role, "\r\n"));
    bz_info_number(text, "master_repl_offset");
    bz_parse_repl_id(text);

    redisReply refusal = {.type = REDIS_REPLY_ERROR, .str = text, .len = strlen(text)};
    bizid_error error;
    g_assert_true(bz_reply_check(&refusal, "a:1", "INFO", &error) != BIZID_OK);
    g_assert_true(g_utf8_validate(error.message, -1, NULL));

    g_autoptr(GString) bytes = g_string_new_len((const char *)data, (gssize)size);
    redisReply packed = {.type = REDIS_REPLY_STRING, .str = bytes->str, .len = size};
    size_t offset = 0;
    for (int i = 0; i < 4; i++) {
        bz_answer answer = bz_answer_unpack(&packed, &offset, 1);
        g_assert_true(offset <= size && (!answer.details || strlen(answer.details) < size));
    }

    json_auto_t *result = json_loads(text, 0, NULL);
    bz_identity_from_json(result);
    return 0;
}
