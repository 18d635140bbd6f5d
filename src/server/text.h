/* Building replies in a GString, with no call into GLib while it has room. */
#ifndef BZ_SERVER_TEXT_H
#define BZ_SERVER_TEXT_H

#include <glib.h>
#include <stdint.h>
#include <string.h>

/* Where to write up to `size` more bytes. End with bz_buffer_end_at(). */
static inline char *bz_buffer_room(GString *text, size_t size)
{
    size_t length = text->len;
    if (G_UNLIKELY(length + size >= text->allocated_len)) {
        g_string_set_size(text, length + size);
    }
    return text->str + length;
}

static inline void bz_buffer_end_at(GString *text, char *end)
{
    *end = '\0';
    text->len = (size_t)(end - text->str);
}

static inline void bz_append(GString *text, const char *bytes, size_t length)
{
    bz_buffer_end_at(text, mempcpy(bz_buffer_room(text, length), bytes, length));
}

static inline void bz_append_text(GString *text, const char *suffix)
{
    bz_append(text, suffix, strlen(suffix));
}

/* Appends UTF-8 as a JSON string. */
void bz_append_quoted(GString *text, const char *value, size_t length);

/* Empties `*text`, and gives its memory back if it has grown large. */
void bz_buffer_recycle(GString **text);

/* Accepts NULL. */
void bz_buffer_free(GString *text);

#endif
