/* Reading what Redis says. Everything here takes any reply, or NULL, and any text. */
#ifndef BZ_STORE_REDIS_NET_REPLY_H
#define BZ_STORE_REDIS_NET_REPLY_H

#include "store/redis/net/connection.h"

#include <jansson.h>

/* A string or status reply, or else "". */
const char *bz_reply_text(const redisReply *reply);

/* An array's length, or else 0; and one of its elements, or else NULL. */
size_t bz_reply_length(const redisReply *reply);
const redisReply *bz_reply_at(const redisReply *reply, size_t index);

/* The value of `name` in an array of names and values, or else "". */
const char *bz_reply_field(const redisReply *reply, const char *name);

bool bz_reply_refuses(const redisReply *reply, const char *prefix);

/* BIZID_OK unless the reply is an error, which becomes one of ours. */
bizid_status bz_reply_check(const redisReply *reply, const char *place, const char *command,
                            bizid_error *error);

/* The value of a line of INFO, for g_free(), or else ""; the same as a number, or else 0. */
char *bz_info_text(const char *info, const char *name);
int64_t bz_info_number(const char *info, const char *name);
bool bz_info_is(const char *info, const char *name, const char *value);

/* A member of a script's JSON reply, or else "", 0 or false. */
const char *bz_member_text(const json_t *object, const char *name);
int64_t bz_member_number(const json_t *object, const char *name);
bool bz_member_flag(const json_t *object, const char *name);

/* Scripts take serials as 19 digits, and replication ids as the first 15 of a replication id. */
#define BZ_SERIAL_FORMAT "%019" G_GUINT64_FORMAT
#define BZ_REPL_ID_FORMAT "%015" G_GINT64_MODIFIER "x"
enum { BZ_SERIAL_DIGITS = 19, BZ_REPL_ID_DIGITS = 15 };
json_t *bz_script_serial(uint64_t serial);
json_t *bz_script_repl_id(uint64_t repl_id);
uint64_t bz_parse_serial(const char *text);
uint64_t bz_parse_repl_id(const char *replication_id);

#endif
