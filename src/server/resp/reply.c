#include "server/resp/reply.h"

#include "base/digits.h"

enum { HEADER_MAX = 24 };

static inline char *end_line(char *out)
{
    *out++ = '\r';
    *out++ = '\n';
    return out;
}

static void reply_header(GString *out, const char *type, uint64_t value)
{
    bz_buffer_end_at(out,
                     end_line(bz_put_number(stpcpy(bz_buffer_room(out, HEADER_MAX), type), value)));
}

void bz_resp_status(GString *out, const char *status)
{
    bz_append_text(out, "+");
    bz_append_text(out, status);
    bz_append_text(out, "\r\n");
}

void bz_resp_integer(GString *out, int64_t value)
{
    reply_header(out, value < 0 ? ":-" : ":", value < 0 ? -(uint64_t)value : (uint64_t)value);
}

void bz_resp_bulk(GString *out, const char *bytes, size_t length)
{
    char *at = bz_buffer_room(out, HEADER_MAX + length + 2);
    *at++ = '$';
    at = end_line(bz_put_number(at, length));
    bz_buffer_end_at(out, end_line(mempcpy(at, bytes, length)));
}

void bz_resp_text(GString *out, const char *text)
{
    bz_resp_bulk(out, text, strlen(text));
}

size_t bz_resp_each_text(GString *out, const char *texts, size_t size)
{
    size_t count = 0;
    for (size_t at = 0, length = 0; at < size; at += length + 1, count++) {
        length = strlen(texts + at);
        bz_resp_bulk(out, texts + at, length);
    }
    return count;
}

void bz_resp_null(GString *out, bool resp3)
{
    bz_append_text(out, resp3 ? "_\r\n" : "$-1\r\n");
}

void bz_resp_array(GString *out, uint64_t count)
{
    reply_header(out, "*", count);
}

void bz_resp_map(GString *out, uint64_t count, bool resp3)
{
    reply_header(out, resp3 ? "%" : "*", resp3 ? count : count * 2);
}

void bz_resp_error(GString *out, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    g_autofree char *text = g_strdup_vprintf(format, arguments);
    va_end(arguments);
    /* It may quote the client, whose line breaks would end the reply and begin another. */
    g_autofree char *line = g_strdelimit(g_utf8_make_valid(text, -1), "\r\n", ' ');
    g_string_append_printf(out, "-%s\r\n", line);
}

void bz_resp_failure(GString *out, const bizid_error *error)
{
    g_autofree char *code = g_ascii_strup(bizid_status_name(error->status), -1);
    bz_resp_error(out, "%s %s", code, error->message);
}

void bz_resp_redis_failure(GString *out, const bizid_error *error)
{
    if (error->status == BIZID_INVALID) {
        bz_resp_error(out, "ERR %s", error->message);
    } else if (error->status == BIZID_EXHAUSTED && g_str_has_suffix(error->message, "overflow")) {
        /* A series' counter that is full has a way out, so its own message is kept. */
        bz_resp_error(out, "ERR increment or decrement would overflow");
    } else {
        bz_resp_failure(out, error);
    }
}
