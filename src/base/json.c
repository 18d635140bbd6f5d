#include "base/json.h"

#include <glib.h>
#include <inttypes.h>

static int append(const char *text, size_t size, void *string)
{
    g_string_append_len(string, text, (gssize)size);
    return 0;
}

char *bz_json_text(json_t *value)
{
    GString *text = g_string_new(NULL);
    json_dump_callback(value, append, text,
                       JSON_COMPACT | JSON_ENCODE_ANY | JSON_REAL_PRECISION(15));
    json_decref(value);
    return g_string_free(text, false);
}

json_t *bz_json_serial(uint64_t serial)
{
    return json_sprintf("%" PRIu64, serial);
}

json_t *bz_json_of_pairs(const bizid_pair *pairs)
{
    json_t *object = json_object();
    for (; pairs->name; pairs++) {
        json_object_set_new(object, pairs->name, json_string(pairs->value));
    }
    return object;
}

bool bz_json_pairs(json_t *object, bizid_pair *pairs, size_t size)
{
    if (!json_is_object(object) || json_object_size(object) >= size) {
        return false;
    }
    const char *name = NULL;
    json_t *value = NULL;
    json_object_foreach (object, name, value) {
        if (!json_is_string(value)) {
            return false;
        }
        *pairs++ = (bizid_pair){name, json_string_value(value)};
    }
    *pairs = (bizid_pair){0};
    return true;
}
