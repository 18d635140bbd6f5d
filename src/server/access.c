#include "server/access.h"

#include "base/error.h"
#include "server/telemetry/log.h"

#include <glib.h>
#include <openssl/crypto.h>
#include <string.h>

enum { ADVISED_LENGTH = 16 };

static bizid_status set_token(bz_token *token, const char *flag, const char *text,
                              bizid_error *error)
{
    *token = (bz_token){0};
    if (text == NULL) {
        return BIZID_OK;
    }
    size_t length = strlen(text);
    bool fit = length > 0 && length <= BZ_TOKEN_MAX;
    for (size_t i = 0; i < length; i++) {
        fit = fit && g_ascii_isgraph(text[i]);
    }
    if (!fit) {
        return bz_fail(error, BIZID_INVALID,
                       "%s: a token is 1 to %d ASCII characters with no spaces; make one with "
                       "\"openssl rand -hex 24\"",
                       flag, BZ_TOKEN_MAX);
    }
    if (length < ADVISED_LENGTH) {
        bz_log(BIZID_LOG_WARNING, "a token this short can be guessed; use 16 characters or more",
               BIZID_PAIRS({"option", flag}));
    }
    token->length = length;
    memcpy(token->bytes, text, length);
    return BIZID_OK;
}

bizid_status bz_access_init(bz_access *access, const char *token, const char *admin_token,
                            bizid_error *error)
{
    BZ_TRY(set_token(&access->issuer, "--token", token, error));
    BZ_TRY(set_token(&access->admin, "--admin-token", admin_token, error));
    if (token != NULL && g_strcmp0(token, admin_token) == 0) {
        return bz_fail(error, BIZID_INVALID,
                       "--token and --admin-token are the same, so every client could change "
                       "definitions; give each its own");
    }
    return BIZID_OK;
}

static bool matches_token(const bz_token *token, const char *given, size_t length)
{
    size_t difference = (size_t)CRYPTO_memcmp(token->bytes, given, length);
    return (difference | (token->length ^ length)) == 0;
}

bz_role bz_access_role(const bz_access *access, const char *token, size_t length)
{
    if (bz_access_is_open(access)) {
        return BZ_ADMIN;
    }
    if (length == 0 || length > BZ_TOKEN_MAX) {
        return BZ_STRANGER;
    }
    bool issuer = matches_token(&access->issuer, token, length);
    if (matches_token(&access->admin, token, length)) {
        return BZ_ADMIN;
    }
    return issuer ? BZ_ISSUER : BZ_STRANGER;
}
