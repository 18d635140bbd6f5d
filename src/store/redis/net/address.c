#include "store/redis/net/address.h"

#include "base/error.h"
#include "base/typed.h"

#include <string.h>

enum { DEFAULT_LEASE_SECONDS = 180, SEEDS_MAX = 64, ID_DIGITS = 15 };

static const struct scheme {
    const char *name;
    bz_deployment deployment;
    bool tls;
    int port; /* 0 for a Unix socket */
} SCHEMES[] = {
    {"redis", BZ_STANDALONE, false, 6379},
    {"rediss", BZ_STANDALONE, true, 6379},
    {"unix", BZ_STANDALONE, false, 0},
    {"redis+sentinel", BZ_SENTINEL, false, 26379},
    {"rediss+sentinel", BZ_SENTINEL, true, 26379},
    {"redis+cluster", BZ_CLUSTER, false, 6379},
    {"rediss+cluster", BZ_CLUSTER, true, 6379},
};

static const struct text_option {
    const char *name;
    size_t offset;
} TEXT_OPTIONS[] = {
    {"password-file", offsetof(bz_address, login.password_file)},
    {"sentinel-user", offsetof(bz_address, sentinel_login.user)},
    {"sentinel-password", offsetof(bz_address, sentinel_login.password)},
    {"sentinel-password-file", offsetof(bz_address, sentinel_login.password_file)},
    {"ca", offsetof(bz_address, ca)},
    {"cert", offsetof(bz_address, cert)},
    {"key", offsetof(bz_address, key)},
};

static bizid_status refuse(bizid_error *error, const char *cause)
{
    return bz_fail(error, BIZID_INVALID, "the Redis URL %s", cause);
}

char *bz_join_host(const char *host, const char *port)
{
    return g_strdup_printf(strchr(host, ':') ? "[%s]:%s" : "%s:%s", host, port);
}

bool bz_split_host(const char *text, char **host, int *port)
{
    g_autofree char *url = g_strconcat("redis://", text, NULL);
    return g_uri_split_network(url, G_URI_FLAGS_ENCODED, NULL, host, port, NULL);
}

/* Ends `text` at the separator, and returns what followed it, or NULL. */
static char *cut(char *separator)
{
    if (!separator) {
        return NULL;
    }
    *separator = '\0';
    return separator + 1;
}

static bizid_status unescape(const char *text, char **plain, bizid_error *error)
{
    g_free(*plain);
    *plain = g_uri_unescape_string(text, NULL);
    return *plain ? BIZID_OK : refuse(error, "has a % that begins no escape; write % as %25");
}

static bizid_status parse_login(char *text, bz_login *login, bizid_error *error)
{
    const char *password = cut(strchr(text, ':'));
    if (*text) {
        BZ_TRY(unescape(text, &login->user, error));
    }
    return password && *password ? unescape(password, &login->password, error) : BIZID_OK;
}

static bizid_status parse_hosts(const char *text, int default_port, bz_address *address,
                                bizid_error *error)
{
    g_auto(GStrv) hosts = g_strsplit(text, ",", -1);
    guint count = g_strv_length(hosts);
    if (count > 1 && address->deployment == BZ_STANDALONE) {
        return refuse(error, "names several hosts; that takes redis+sentinel:// or "
                             "redis+cluster://");
    }
    if (count == 0 || count > SEEDS_MAX) {
        return refuse(error, "must name from 1 to 64 hosts, as in redis://localhost:6379");
    }
    for (guint index = 0; index < count; index++) {
        g_autofree char *host = NULL;
        int port = 0;
        if (!bz_split_host(g_strstrip(hosts[index]), &host, &port) || !*host || port == 0 ||
            !g_str_is_ascii(host)) {
            return refuse(error, "has a bad host or port; in a password, write / as %2F, ? as %3F "
                                 "and @ as %40");
        }
        g_autofree char *port_text = g_strdup_printf("%d", port < 0 ? default_port : port);
        g_ptr_array_add(address->seeds, bz_join_host(host, port_text));
    }
    return BIZID_OK;
}

static bizid_status parse_database(const char *text, bz_address *address, bizid_error *error)
{
    guint64 database = 0;
    if (text && *text && !g_ascii_string_to_unsigned(text, 10, 0, INT32_MAX, &database, NULL)) {
        return refuse(error, "must end in a database number or nothing, as in "
                             "redis://localhost:6379/2; in a password, write / as %2F");
    }
    address->database = (unsigned)database;
    return BIZID_OK;
}

static bizid_status parse_option(char *name, bz_address *address, bizid_error *error)
{
    char *value = cut(strchr(name, '='));
    for (size_t index = 0; value && index < G_N_ELEMENTS(TEXT_OPTIONS); index++) {
        if (g_str_equal(name, TEXT_OPTIONS[index].name)) {
            return unescape(value, G_STRUCT_MEMBER_P(address, TEXT_OPTIONS[index].offset), error);
        }
    }
    if (value && g_str_equal(name, "db")) {
        return parse_database(value, address, error);
    }
    if (value && g_str_equal(name, "tls") && g_str_equal(value, "true")) {
        address->tls = true;
        return BIZID_OK;
    }
    if (value && g_str_equal(name, "id")) {
        return strlen(value) == ID_DIGITS &&
                       g_ascii_string_to_unsigned(value, 16, 1, UINT64_MAX, &address->id, NULL)
                   ? BIZID_OK
                   : refuse(error, "must give the id= that \"bizid init\" printed, which has 15 "
                                   "hexadecimal digits");
    }
    if (value && g_str_equal(name, "lease")) {
        guint64 seconds = 0;
        const char *rest = cut(strchr(value, 's'));
        if (!rest || *rest || !g_ascii_string_to_unsigned(value, 10, 3, 86400, &seconds, NULL)) {
            return refuse(error, "must give a lease from 3s to 86400s");
        }
        address->lease_ms = (uint32_t)seconds * 1000;
        return BIZID_OK;
    }
    return refuse(error, "has an unknown option; there are db=, password-file=, sentinel-user=, "
                         "sentinel-password=, sentinel-password-file=, tls=true, ca=, cert=, key=, "
                         "lease= and id=");
}

static bizid_status parse_place(const struct scheme *scheme, char *hosts, char *path,
                                bz_address *address, bizid_error *error)
{
    if (scheme->port == 0) {
        g_autofree char *file = NULL;
        if (*hosts || !path || !*path) {
            return refuse(error, "must give a whole path, as in unix:///run/redis/redis.sock");
        }
        BZ_TRY(unescape(path, &file, error));
        g_ptr_array_add(address->seeds, g_strconcat("/", file, NULL));
        return BIZID_OK;
    }
    BZ_TRY(parse_hosts(hosts, scheme->port, address, error));
    if (scheme->deployment != BZ_SENTINEL) {
        return parse_database(path, address, error);
    }
    if (!path || !*path || *path == '/' || strchr(path, '@')) {
        return refuse(error, "must name the primary, as in redis+sentinel://h1,h2,h3/mymaster");
    }
    const char *database = cut(strchr(path, '/'));
    BZ_TRY(unescape(path, &address->primary_name, error));
    return parse_database(database, address, error);
}

static bizid_status check_options(const bz_address *address, bizid_error *error)
{
    if (!address->tls && (address->ca || address->cert || address->key)) {
        return refuse(error, "gives ca=, cert= or key= without TLS; use rediss:// or tls=true");
    }
    if (address->key && !address->cert) {
        return refuse(error, "gives key= without cert=");
    }
    if (address->deployment == BZ_CLUSTER && address->database != 0) {
        return refuse(error, "gives a database number, but a Cluster has only database 0");
    }
    return BIZID_OK;
}

static int compare_seeds(const void *one, const void *other)
{
    return strcmp(*(char *const *)one, *(char *const *)other);
}

static char *describe(const bz_address *address, const char *scheme, const GPtrArray *seeds)
{
    GString *text = g_string_new(scheme);
    for (guint index = 0; index < seeds->len; index++) {
        g_string_append_printf(text, "%s%s", index ? "," : "://", (char *)seeds->pdata[index]);
    }
    if (address->primary_name) {
        g_string_append_printf(text, "/%s", address->primary_name);
    }
    if (address->database) {
        g_string_append_printf(text, g_str_equal(scheme, "unix") ? "?db=%u" : "/%u",
                               address->database);
    }
    g_autofree char *raw = g_string_free(text, FALSE);
    return g_utf8_make_valid(raw, -1);
}

bizid_status bz_address_parse(const char *url, bz_address *address, bizid_error *error)
{
    *address = (bz_address){.seeds = g_ptr_array_new_with_free_func(g_free),
                            .lease_ms = DEFAULT_LEASE_SECONDS * 1000};
    g_autofree char *copy = g_strstrip(g_strdup(url));
    char *rest = cut(strstr(copy, "://"));
    const struct scheme *scheme = NULL;
    for (size_t index = 0; rest && index < G_N_ELEMENTS(SCHEMES); index++) {
        scheme = g_ascii_strcasecmp(copy, SCHEMES[index].name) == 0 ? &SCHEMES[index] : scheme;
    }
    if (!scheme) {
        return refuse(error, "must begin with redis://, rediss://, unix://, redis+sentinel:// or "
                             "redis+cluster://");
    }
    address->deployment = scheme->deployment;
    address->tls = scheme->tls;

    rest += strlen("//");
    const char *query = cut(strchr(rest, '?'));
    char *path = cut(strchr(rest, '/'));
    char *hosts = cut(strrchr(rest, '@'));
    if (hosts) {
        BZ_TRY(parse_login(rest, &address->login, error));
    }
    BZ_TRY(parse_place(scheme, hosts ? hosts : rest, path, address, error));
    g_auto(GStrv) options = g_strsplit(query ? query : "", "&", -1);
    g_autoptr(GString) kept = g_string_new(NULL);
    for (char **option = options; *option; option++) {
        if (!g_regex_match_simple("^(sentinel-password|db|lease|id)=", *option, 0, 0)) {
            g_string_append_printf(kept, "%s&", *option);
        }
        BZ_TRY(parse_option(*option, address, error));
    }
    address->options = g_utf8_make_valid(kept->str, -1);
    address->shown = describe(address, scheme->name, address->seeds);
    g_ptr_array_sort(address->seeds, compare_seeds);
    address->location = describe(address, "", address->seeds);
    return check_options(address, error);
}

char *bz_address_with_id(const bz_address *address, uint64_t id)
{
    g_autoptr(GString) url = g_string_new(address->shown);
    if (address->login.user) {
        g_autofree char *user = g_uri_escape_string(address->login.user, NULL, false);
        g_autofree char *login = g_strconcat("://", user, "@", NULL);
        g_string_replace(url, "://", login, 1);
    }
    return g_strdup_printf("%s%c%sid=%0*" G_GINT64_MODIFIER "x", url->str,
                           strchr(url->str, '?') ? '&' : '?', address->options, ID_DIGITS, id);
}

static bizid_status load_password(bz_login *login, const char *variable, bizid_error *error)
{
    if (variable && !login->password && !login->password_file) {
        g_autofree char *file_variable = g_strconcat(variable, "_FILE", NULL);
        const char *password = g_getenv(variable);
        const char *file = g_getenv(file_variable);
        login->password = password && *password ? g_strdup(password) : NULL;
        login->password_file = file && *file ? g_strdup(file) : NULL;
    }
    bool given = login->password || !login->password_file;
    if (!given && bz_read_secret(login->password_file, &login->password, error) != BIZID_OK) {
        bz_error_prefix(error, "the password file");
        return BIZID_INVALID;
    }
    return BIZID_OK;
}

bizid_status bz_address_load_passwords(bz_address *address, bool from_environment,
                                       bizid_error *error)
{
    BZ_TRY(load_password(&address->login, from_environment ? "BIZID_PASSWORD" : NULL, error));
    return load_password(&address->sentinel_login,
                         from_environment ? "BIZID_SENTINEL_PASSWORD" : NULL, error);
}

void bz_address_clear(bz_address *address)
{
    for (size_t index = 0; index < G_N_ELEMENTS(TEXT_OPTIONS); index++) {
        g_free(G_STRUCT_MEMBER(char *, address, TEXT_OPTIONS[index].offset));
    }
    g_free(address->login.user);
    g_free(address->login.password);
    g_free(address->primary_name);
    g_free(address->options);
    g_free(address->shown);
    g_free(address->location);
    g_ptr_array_unref(address->seeds);
}
