/* Replies in the Redis protocol. */
#ifndef BZ_SERVER_RESP_REPLY_H
#define BZ_SERVER_RESP_REPLY_H

#include "server/text.h"

#include <bizid/bizid.h>

#define BZ_NOT_AN_INTEGER "value is not an integer or out of range"

void bz_resp_status(GString *out, const char *status);
void bz_resp_integer(GString *out, int64_t value);
void bz_resp_bulk(GString *out, const char *bytes, size_t length);
void bz_resp_text(GString *out, const char *text);
void bz_resp_null(GString *out, bool resp3);

/* A bulk string for each NUL-terminated text in a run. Returns how many there were. */
enum { BZ_RESP_RUN_SIZE = 8192 };
size_t bz_resp_each_text(GString *out, const char *texts, size_t size);

/* The elements follow: for a map, `count` names, each with its value. */
void bz_resp_array(GString *out, uint64_t count);
void bz_resp_map(GString *out, uint64_t count, bool resp3);

/* The text begins with a code in capitals, such as ERR. */
void bz_resp_error(GString *out, const char *format, ...) G_GNUC_PRINTF(2, 3);

/* The code is the status's name. */
void bz_resp_failure(GString *out, const bizid_error *error);

/* The same for a command of Redis's own, where bad input gets Redis's code. */
void bz_resp_redis_failure(GString *out, const bizid_error *error);

#endif
