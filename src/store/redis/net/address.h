/* Redis URLs. No message from here quotes one, since any part of a bad URL may be a password. */
#ifndef BZ_STORE_REDIS_NET_ADDRESS_H
#define BZ_STORE_REDIS_NET_ADDRESS_H

#include <bizid/bizid.h>
#include <glib.h>

typedef enum bz_deployment { BZ_STANDALONE, BZ_SENTINEL, BZ_CLUSTER } bz_deployment;

typedef struct bz_login {
    char *user;
    char *password;
    char *password_file;
} bz_login;

typedef struct bz_address {
    bz_deployment deployment;
    GPtrArray *seeds; /* "host:port", or the path of a socket */
    char *primary_name;
    unsigned database;
    bz_login login;
    bz_login sentinel_login;
    bool tls;
    char *ca;
    char *cert;
    char *key;
    uint32_t lease_ms;
    uint64_t id;    /* of the only store that will do, or 0 */
    char *options;  /* as given, but for passwords and the id */
    char *shown;    /* the URL without its passwords and options */
    char *location; /* what names the data, however it is reached */
} bz_address;

/* Reads no file or variable. Clear `address` whatever the result. */
bizid_status bz_address_parse(const char *url, bz_address *address, bizid_error *error);

/* The URL without its passwords, for the store with this id. For g_free(). */
char *bz_address_with_id(const bz_address *address, uint64_t id);

/* Fills in passwords from their files and, if asked, from BIZID_PASSWORD and the like. */
bizid_status bz_address_load_passwords(bz_address *address, bool from_environment,
                                       bizid_error *error);

void bz_address_clear(bz_address *address);

/* "host:port", with brackets round an IPv6 host, for g_free(). */
char *bz_join_host(const char *host, const char *port);

/* The reverse; `*host` is for g_free(). `*port` is -1 where there is none. */
bool bz_split_host(const char *text, char **host, int *port);

#endif
