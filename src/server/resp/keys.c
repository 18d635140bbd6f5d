#include "server/resp/keys.h"

#include <glib.h>

void bz_key_escape(const bz_resp_request *request, size_t index, char key[BZ_RESP_KEY_SIZE])
{
    const char *word = request->words[index];
    char *out = key;
    for (size_t i = 0; i < request->lengths[index]; i++) {
        if (word[i] == '\0' || word[i] == '%') {
            out = stpcpy(out, word[i] == '%' ? "%25" : "%00");
        } else {
            *out++ = word[i];
        }
    }
    *out = '\0';
}

size_t bz_key_unescape(const char *key, char bytes[BZ_RESP_KEY_SIZE])
{
    size_t size = 0;
    while (*key) {
        bool is_nul = g_str_has_prefix(key, "%00");
        bytes[size++] = (char)(is_nul ? '\0' : *key);
        key += is_nul || g_str_has_prefix(key, "%25") ? 3 : 1;
    }
    return size;
}
