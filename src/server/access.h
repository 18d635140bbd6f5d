/* Who may do what. With no token set, everyone may do everything. */
#ifndef BZ_SERVER_ACCESS_H
#define BZ_SERVER_ACCESS_H

#include <bizid/bizid.h>

enum { BZ_TOKEN_MAX = 512 };

/* Each role may do all that the ones before it may. */
typedef enum bz_role { BZ_STRANGER, BZ_ISSUER, BZ_ADMIN } bz_role;

typedef struct bz_token {
    size_t length; /* 0 if it is not set */
    char bytes[BZ_TOKEN_MAX];
} bz_token;

typedef struct bz_access {
    bz_token issuer;
    bz_token admin;
} bz_access;

/* Either token may be NULL. */
bizid_status bz_access_init(bz_access *access, const char *token, const char *admin_token,
                            bizid_error *error);

static inline bool bz_access_is_open(const bz_access *access)
{
    return access->issuer.length == 0 && access->admin.length == 0;
}

/* The time taken depends on `length` alone, never on the tokens that are set. */
bz_role bz_access_role(const bz_access *access, const char *token, size_t length);

#endif
