#include "store/redis/net/reply.h"

#include "base/error.h"

#include <string.h>

const char *bz_reply_text(const redisReply *reply)
{
    bool is_text =
        reply && (reply->type == REDIS_REPLY_STRING || reply->type == REDIS_REPLY_STATUS);
    return is_text ? reply->str : "";
}

size_t bz_reply_length(const redisReply *reply)
{
    return reply && reply->type == REDIS_REPLY_ARRAY ? reply->elements : 0;
}

const redisReply *bz_reply_at(const redisReply *reply, size_t index)
{
    return index < bz_reply_length(reply) ? reply->element[index] : NULL;
}

const char *bz_reply_field(const redisReply *reply, const char *name)
{
    for (size_t index = 0; index < bz_reply_length(reply); index += 2) {
        if (g_str_equal(bz_reply_text(reply->element[index]), name)) {
            return bz_reply_text(bz_reply_at(reply, index + 1));
        }
    }
    return "";
}

bool bz_reply_refuses(const redisReply *reply, const char *prefix)
{
    return reply && reply->type == REDIS_REPLY_ERROR && g_str_has_prefix(reply->str, prefix);
}

bizid_status bz_reply_check(const redisReply *reply, const char *place, const char *command,
                            bizid_error *error)
{
    static const char *const passing[] = {
        "LOADING",  "READONLY", "OOM ",       "MISCONF",     "BUSY", "MASTERDOWN",
        "TRYAGAIN", "MOVED ",   "NOREPLICAS", "CLUSTERDOWN", "ASK ", "max number of clients",
    };
    if (!bz_reply_refuses(reply, "")) {
        return BIZID_OK;
    }
    /* Redis adds a script's digest and line to its errors, which tell a user nothing. */
    g_autofree char *text = g_strdup(reply->str);
    char *detail = strstr(text, " script: ");
    if (detail && g_ascii_isxdigit(detail[strlen(" script: ")])) {
        *detail = '\0';
    }
    for (size_t index = 0; index < G_N_ELEMENTS(passing); index++) {
        if (strstr(text, passing[index])) {
            return bz_fail(error, BIZID_UNAVAILABLE, "Redis at %s cannot serve now: %s", place,
                           text);
        }
    }
    if (strstr(text, "NOAUTH")) {
        return bz_fail(error, BIZID_FAILED,
                       "Redis at %s needs a password; give it in the URL, or in BIZID_PASSWORD "
                       "(BIZID_SENTINEL_PASSWORD for a Sentinel)",
                       place);
    }
    return bz_fail(error, BIZID_FAILED, "Redis at %s refused %s, which bizid needs: %s", place,
                   command, text);
}

static const char *find_line(const char *info, const char *name)
{
    size_t length = strlen(name);
    for (const char *at = info; (at = strstr(at, name)); at += length) {
        if ((at == info || at[-1] == '\n') && at[length] == ':') {
            return at + length + 1;
        }
    }
    return "";
}

char *bz_info_text(const char *info, const char *name)
{
    const char *value = find_line(info, name);
    return g_utf8_make_valid(value, (gssize)strcspn(value, "\r\n"));
}

int64_t bz_info_number(const char *info, const char *name)
{
    return g_ascii_strtoll(find_line(info, name), NULL, 10);
}

bool bz_info_is(const char *info, const char *name, const char *value)
{
    g_autofree char *found = bz_info_text(info, name);
    return g_str_equal(found, value);
}

const char *bz_member_text(const json_t *object, const char *name)
{
    const char *text = json_string_value(json_object_get(object, name));
    return text ? text : "";
}

int64_t bz_member_number(const json_t *object, const char *name)
{
    double number = json_number_value(json_object_get(object, name));
    return (int64_t)CLAMP(number, -9e18, 9e18);
}

bool bz_member_flag(const json_t *object, const char *name)
{
    return json_is_true(json_object_get(object, name));
}

json_t *bz_script_serial(uint64_t serial)
{
    return json_sprintf(BZ_SERIAL_FORMAT, serial);
}

json_t *bz_script_repl_id(uint64_t repl_id)
{
    return json_sprintf(BZ_REPL_ID_FORMAT, repl_id);
}

uint64_t bz_parse_serial(const char *text)
{
    return text ? g_ascii_strtoull(text, NULL, 10) : 0;
}

uint64_t bz_parse_repl_id(const char *replication_id)
{
    char digits[BZ_REPL_ID_DIGITS + 1];
    g_strlcpy(digits, replication_id, sizeof digits);
    return g_ascii_strtoull(digits, NULL, 16);
}
