#include "server/resp/parser.h"

#include <glib.h>
#include <string.h>

enum { LENGTH_DIGITS_MAX = 5 };

static const char too_large[] = "a request may have at most 16384 bytes";
static const char too_many_words[] = "a request may have at most 128 arguments";

static bz_resp_parsed malformed(bz_resp_request *request, const char *problem)
{
    request->problem = problem;
    return BZ_RESP_MALFORMED;
}

static inline bz_resp_parsed read_line_end(const char **at, const char *end,
                                           bz_resp_request *request)
{
    if (end - *at < 2) {
        return BZ_RESP_INCOMPLETE;
    }
    if (memcmp(*at, "\r\n", 2) != 0) {
        return malformed(request, "expected CRLF");
    }
    *at += 2;
    return BZ_RESP_COMPLETE;
}

/* Reads a line such as "$12". */
static inline bz_resp_parsed read_length(const char **at, const char *end, char type,
                                         size_t *length, bz_resp_request *request)
{
    if (*at == end) {
        return BZ_RESP_INCOMPLETE;
    }
    if (**at != type) {
        return malformed(request, "expected '$'");
    }
    const char *first = *at + 1;
    const char *next = first;
    size_t value = 0;
    for (; next < end && *next >= '0' && *next <= '9'; next++) {
        if (next - first == LENGTH_DIGITS_MAX) {
            return malformed(request, too_large);
        }
        value = value * 10 + (size_t)(*next - '0');
    }
    if (next == first && next < end) {
        return malformed(request, "a length must be digits");
    }
    *at = next;
    *length = value;
    return read_line_end(at, end, request);
}

static bz_resp_parsed parse_array(const char *end, bz_resp_request *request)
{
    const char *at = request->bytes;
    bz_resp_parsed parsed = read_length(&at, end, '*', &request->count, request);
    if (parsed == BZ_RESP_COMPLETE && request->count > BZ_RESP_WORDS_MAX) {
        return malformed(request, too_many_words);
    }
    for (size_t i = 0; parsed == BZ_RESP_COMPLETE && i < request->count; i++) {
        size_t length = 0;
        parsed = read_length(&at, end, '$', &length, request);
        if (parsed != BZ_RESP_COMPLETE) {
            return parsed;
        }
        if (length > (size_t)(end - at)) {
            return length > BZ_RESP_REQUEST_MAX ? malformed(request, too_large)
                                                : BZ_RESP_INCOMPLETE;
        }
        request->words[i] = request->text + (at - request->bytes);
        request->lengths[i] = length;
        at += length;
        parsed = read_line_end(&at, end, request);
    }
    request->size = (size_t)(at - request->bytes);
    return parsed;
}

static bool is_blank(char byte)
{
    return byte == ' ' || byte == '\t' || byte == '\r';
}

static bz_resp_parsed parse_line(const char *end, bz_resp_request *request)
{
    const char *line = request->bytes;
    end = memchr(line, '\n', (size_t)(end - line));
    if (end == NULL) {
        return BZ_RESP_INCOMPLETE;
    }
    size_t size = (size_t)(end - line);
    /* A web page can make a browser post to this port, with commands as the body. */
    if (memmem(line, size, " HTTP/", strlen(" HTTP/")) != NULL) {
        return malformed(request, "this port speaks the Redis protocol, not HTTP");
    }
    if (memchr(line, '"', size) != NULL || memchr(line, '\'', size) != NULL) {
        return malformed(request, "an inline command cannot hold quotes; send an array");
    }
    request->count = 0;
    for (size_t i = 0; i < size; i++) {
        if (is_blank(line[i])) {
            continue;
        }
        if (i == 0 || is_blank(line[i - 1])) {
            if (request->count == BZ_RESP_WORDS_MAX) {
                return malformed(request, too_many_words);
            }
            request->words[request->count] = request->text + i;
            request->lengths[request->count++] = 0;
        }
        request->lengths[request->count - 1]++;
    }
    request->size = size + 1;
    return BZ_RESP_COMPLETE;
}

bz_resp_parsed bz_resp_parse(const char *bytes, size_t size, bz_resp_request *request)
{
    if (size == 0) {
        return BZ_RESP_INCOMPLETE;
    }
    bool at_limit = size >= BZ_RESP_REQUEST_MAX;
    const char *end = bytes + (at_limit ? BZ_RESP_REQUEST_MAX : size);
    request->bytes = bytes;
    bz_resp_parsed parsed = bytes[0] == '*' ? parse_array(end, request) : parse_line(end, request);
    if (parsed == BZ_RESP_INCOMPLETE && at_limit) {
        return malformed(request, too_large);
    }
    if (parsed == BZ_RESP_COMPLETE) {
        /* The words end in a copy, since the bytes are compared with those that follow. */
        memcpy(request->text, bytes, request->size);
        for (size_t i = 0; i < request->count; i++) {
            request->words[i][request->lengths[i]] = '\0';
        }
    }
    return parsed;
}

bool bz_word_is(const bz_resp_request *request, size_t index, const char *keyword)
{
    return index < request->count && request->lengths[index] == strlen(keyword) &&
           g_ascii_strcasecmp(request->words[index], keyword) == 0;
}

bool bz_word_to_integer(const bz_resp_request *request, size_t index, int64_t *value)
{
    const char *word = request->words[index];
    const char *digits = word + (word[0] == '-');
    /* As in Redis, there is one way to write each integer. */
    bool canonical = (digits[0] >= '1' && digits[0] <= '9') || strcmp(word, "0") == 0;
    return canonical && strlen(word) == request->lengths[index] &&
           g_ascii_string_to_signed(word, 10, INT64_MIN, INT64_MAX, value, NULL);
}
