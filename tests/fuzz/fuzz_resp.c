/* The input is what a client sends on one connection. */
#include "server/resp/parser.h"

#include <glib.h>
#include <stdint.h>

static bz_resp_request request;
static bz_resp_request other;

/* Encoded as an array, the words must read back the same. */
static void check_words(void)
{
    g_autoptr(GString) array = g_string_new(NULL);
    g_string_printf(array, "*%zu\r\n", request.count);
    for (size_t i = 0; i < request.count; i++) {
        g_assert_true(request.words[i] + request.lengths[i] < request.text + request.size);
        g_assert_true(request.words[i][request.lengths[i]] == '\0');
        g_string_append_printf(array, "$%zu\r\n", request.lengths[i]);
        g_string_append_len(array, request.words[i], (gssize)request.lengths[i]);
        g_string_append(array, "\r\n");
    }
    if (array->len > BZ_RESP_REQUEST_MAX) {
        return;
    }
    g_assert_true(bz_resp_parse(array->str, array->len, &other) == BZ_RESP_COMPLETE);
    g_assert_true(other.count == request.count);
    for (size_t i = 0; i < request.count; i++) {
        g_assert_cmpmem(other.words[i], other.lengths[i], request.words[i], request.lengths[i]);
    }
}

/* However the network cuts a good request, its first part is neither complete nor malformed. */
static void check_prefixes(void)
{
    for (size_t size = 1; size < request.size; size += 1 + size / 16) {
        g_autofree char *prefix = g_memdup2(request.bytes, size);
        g_assert_true(bz_resp_parse(prefix, size, &other) == BZ_RESP_INCOMPLETE);
    }
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    const char *bytes = (const char *)data;
    bz_resp_parsed parsed = bz_resp_parse(bytes, size, &request);
    for (; parsed == BZ_RESP_COMPLETE; parsed = bz_resp_parse(bytes, size, &request)) {
        g_assert_true(request.size > 0 && request.size <= MIN(size, BZ_RESP_REQUEST_MAX));
        check_words();
        check_prefixes();
        bytes += request.size;
        size -= request.size;
    }
    g_assert_true(parsed == BZ_RESP_MALFORMED || size < BZ_RESP_REQUEST_MAX);
    return 0;
}
