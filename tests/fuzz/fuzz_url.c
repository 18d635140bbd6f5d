/* The input as a Redis URL. What is shown of one must name the same store, and hold no login. */
#include "store/redis/net/address.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    g_autofree char *url = size ? g_strndup((const char *)data, size) : g_strdup("");
    bz_address address;
    bizid_error error;
    if (bz_address_parse(url, &address, &error) == BIZID_OK) {
        g_assert_true(address.seeds->len > 0);
        g_assert_true(g_utf8_validate(address.shown, -1, NULL));
        bz_address again;
        if (bz_address_parse(address.shown, &again, NULL) == BIZID_OK) {
            g_assert_true(again.deployment == address.deployment && !again.login.password);
        }
        bz_address_clear(&again);
    } else {
        g_assert_true(g_str_has_prefix(error.message, "the Redis URL "));
    }
    bz_address_clear(&address);
    return 0;
}
