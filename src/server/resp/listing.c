/* KEYS and SCAN. A scan is one page, since the store has to read every counter for it anyway. */
#include "base/error.h"
#include "base/glob.h"
#include "server/resp/commands.h"
#include "server/resp/keys.h"

typedef struct listing {
    const char *pattern;
    size_t pattern_size;
    GString *keys;
    uint64_t count;
} listing;

/* The pattern is about the client's bytes, so it is matched here and not by the library. */
static bool add_key(void *context, const char *key, G_GNUC_UNUSED int64_t value)
{
    listing *found = context;
    char bytes[BZ_RESP_KEY_SIZE];
    size_t size = bz_key_unescape(key, bytes);
    if (bz_glob_matches(found->pattern, found->pattern_size, bytes, size)) {
        bz_resp_bulk(found->keys, bytes, size);
        found->count++;
    }
    return true;
}

static bizid_status reply_with_keys(const bz_resp_call *call, const char *pattern,
                                    size_t pattern_size, bizid_error *error)
{
    g_autoptr(GString) keys = g_string_new(NULL);
    listing found = {pattern, pattern_size, keys, 0};
    BZ_TRY(bizid_counter_list(call->service->store, NULL, add_key, &found, error));
    bz_resp_array(call->out, found.count);
    bz_append(call->out, keys->str, keys->len);
    return BIZID_OK;
}

bizid_status bz_run_keys(const bz_resp_call *call, bizid_error *error)
{
    return reply_with_keys(call, call->request->words[1], call->request->lengths[1], error);
}

bizid_status bz_run_scan(const bz_resp_call *call, bizid_error *error)
{
    const bz_resp_request *request = call->request;
    int64_t cursor = 0;
    if (!bz_word_to_integer(request, 1, &cursor)) {
        return bz_fail(error, BIZID_INVALID, "invalid cursor");
    }
    size_t pattern = 0;
    bool wants_strings = true;
    for (size_t i = 2; i < request->count; i += 2) {
        bool has_value = i + 1 < request->count;
        int64_t count = 0;
        if (has_value && bz_word_is(request, i, "MATCH")) {
            pattern = i + 1;
        } else if (has_value && bz_word_is(request, i, "TYPE")) {
            wants_strings = bz_word_is(request, i + 1, "STRING");
        } else if (!has_value || !bz_word_is(request, i, "COUNT") ||
                   !bz_word_to_integer(request, i + 1, &count) || count < 1) {
            return bz_fail(error, BIZID_INVALID, "syntax error");
        }
    }
    bz_resp_array(call->out, 2);
    bz_resp_text(call->out, "0");
    if (cursor != 0 || !wants_strings) {
        bz_resp_array(call->out, 0);
        return BIZID_OK;
    }
    return pattern
               ? reply_with_keys(call, request->words[pattern], request->lengths[pattern], error)
               : reply_with_keys(call, "*", 1, error);
}
