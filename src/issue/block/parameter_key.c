#include "issue/block/parameter_key.h"

size_t bz_parameter_key_size(const bizid_pair *params)
{
    size_t size = 1;
    for (; params && params->name; params++) {
        size_t name = strlen(params->name);
        size_t value = strlen(params->value);
        if (MAX(name, value) > UINT8_MAX) {
            return SIZE_MAX;
        }
        size += name + value + 2;
    }
    return size;
}

static char *write_text(char *at, const char *text)
{
    size_t length = strlen(text);
    *at = (char)length;
    return mempcpy(at + 1, text, length);
}

void bz_parameter_key_write(const bizid_pair *params, char *key)
{
    for (; params && params->name; params++) {
        key = write_text(write_text(key, params->name), params->value);
    }
    *key = 0;
}
