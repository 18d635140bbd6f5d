#include "server/text.h"

#include <stdbool.h>

enum { KEPT_SIZE = 4096 };

/* Whether any of eight bytes is a control character, a quote or a backslash. */
static inline bool needs_escape(uint64_t word)
{
    const uint64_t ones = UINT64_C(0x0101010101010101);
    uint64_t borrows =
        (word - ones * ' ') | ((word ^ ones * '"') - ones) | ((word ^ ones * '\\') - ones);
    return (borrows & ~word & ones * 0x80) != 0;
}

void bz_append_quoted(GString *text, const char *value, size_t length)
{
    static const char hex[] = "0123456789abcdef";
    char *out = bz_reserve(text, length * strlen("\\u0000") + 2);
    *out++ = '"';
    size_t i = 0;
    for (uint64_t word = 0; i + sizeof word <= length; i += sizeof word) {
        memcpy(&word, value + i, sizeof word);
        if (needs_escape(word)) {
            break;
        }
        out = mempcpy(out, &word, sizeof word);
    }
    for (; i < length; i++) {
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
    bz_commit(text, out);
}

void bz_recycle(GString **text)
{
    if ((*text)->allocated_len > KEPT_SIZE) {
        bz_discard(*text);
        *text = g_string_new(NULL);
    }
    bz_commit(*text, (*text)->str);
}

void bz_discard(GString *text)
{
    if (text != NULL) {
        g_string_free(text, TRUE);
    }
}
