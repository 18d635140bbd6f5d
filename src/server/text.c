#include "server/text.h"

enum { KEPT_SIZE = 4096 };

void bz_append_quoted(GString *text, const char *value, size_t length)
{
    static const char hex[] = "0123456789abcdef";
    char *out = bz_buffer_room(text, length * strlen("\\u0000") + 2);
    *out++ = '"';
    for (size_t i = 0; i < length; i++) {
        unsigned char byte = (unsigned char)value[i];
        if (G_UNLIKELY(byte < ' ')) {
            out = stpcpy(out, "\\u00");
            *out++ = hex[byte >> 4];
            *out++ = hex[byte & 15];
            continue;
        }
        if (G_UNLIKELY(byte == '"' || byte == '\\')) {
            *out++ = '\\';
        }
        *out++ = value[i];
    }
    *out++ = '"';
    bz_buffer_end_at(text, out);
}

void bz_buffer_recycle(GString **text)
{
    if ((*text)->allocated_len > KEPT_SIZE) {
        bz_buffer_free(*text);
        *text = g_string_new(NULL);
    }
    bz_buffer_end_at(*text, (*text)->str);
}

void bz_buffer_free(GString *text)
{
    if (text != NULL) {
        g_string_free(text, TRUE);
    }
}
