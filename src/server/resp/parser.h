/* Requests in the Redis protocol: arrays of bulk strings, or lines of words. */
#ifndef BZ_SERVER_RESP_PARSER_H
#define BZ_SERVER_RESP_PARSER_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

enum { BZ_RESP_REQUEST_MAX = 16384, BZ_RESP_WORDS_MAX = 128 };

typedef struct bz_resp_request {
    const char *bytes; /* as they were sent */
    size_t size;
    size_t count;                   /* 0 for an empty request, which gets no reply */
    char *words[BZ_RESP_WORDS_MAX]; /* each ends in a NUL, and may hold others */
    size_t lengths[BZ_RESP_WORDS_MAX];
    const char *problem; /* of a malformed request */
    char text[BZ_RESP_REQUEST_MAX];
} bz_resp_request;

typedef enum bz_resp_parsed {
    BZ_RESP_COMPLETE,
    BZ_RESP_INCOMPLETE,
    BZ_RESP_MALFORMED
} bz_resp_parsed;

/* Reads the request at the start of `bytes`. It allocates nothing, whatever sizes are claimed. */
bz_resp_parsed bz_resp_parse(const char *bytes, size_t size, bz_resp_request *request);

/* Whether a word of the request is `keyword`, in either case. */
bool bz_word_is(const bz_resp_request *request, size_t index, const char *keyword);
bool bz_word_to_integer(const bz_resp_request *request, size_t index, int64_t *value);

#endif
