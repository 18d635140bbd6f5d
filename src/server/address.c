#include "server/address.h"

#include "base/error.h"

#include <arpa/inet.h>
#include <errno.h>
#include <glib.h>
#include <netdb.h>
#include <netinet/tcp.h>
#include <string.h>
#include <unistd.h>

/* Copies the host of HOST[:PORT] or [HOST][:PORT]. Returns the port, "" for none, or NULL. */
static const char *split_host(const char *authority, char host[NI_MAXHOST])
{
    bool bracketed = authority[0] == '[';
    const char *start = authority + bracketed;
    const char *end = strchrnul(start, bracketed ? ']' : ':');
    if (end - start >= NI_MAXHOST || (bracketed && *end == '\0')) {
        return NULL;
    }
    *(char *)mempcpy(host, start, (size_t)(end - start)) = '\0';
    end += bracketed;
    if (*end == '\0') {
        return end;
    }
    return *end == ':' ? end + 1 : NULL;
}

static bool is_loopback(const char *host)
{
    struct in_addr v4;
    if (strcmp(host, "127.0.0.1") == 0 || strcmp(host, "::1") == 0) {
        return true;
    }
    return inet_pton(AF_INET, host, &v4) == 1 && ntohl(v4.s_addr) >> 24 == IN_LOOPBACKNET;
}

bool bz_host_is_loopback(const char *authority)
{
    char host[NI_MAXHOST];
    return split_host(authority, host) != NULL &&
           (is_loopback(host) || g_ascii_strcasecmp(host, "localhost") == 0);
}

static bizid_status resolve_address(const char *address, struct addrinfo **found,
                                    bizid_error *error)
{
    char host[NI_MAXHOST] = "127.0.0.1";
    bool port_alone = address[strspn(address, "0123456789")] == '\0';
    const char *port = port_alone ? address : split_host(address, host);
    if (port == NULL || !g_ascii_string_to_unsigned(port, 10, 0, UINT16_MAX, NULL, NULL)) {
        return bz_fail(error, BIZID_INVALID,
                       "not an address; write HOST:PORT, [IPV6]:PORT, a port alone, or off");
    }
    /* Where localhost is both, the clients that try one address only try this one. */
    const char *name = strcmp(host, "localhost") == 0 ? "127.0.0.1" : host;
    const struct addrinfo hints = {.ai_socktype = SOCK_STREAM, .ai_flags = AI_NUMERICSERV};
    int failure = getaddrinfo(name[0] == '\0' ? "0.0.0.0" : name, port, &hints, found);
    if (failure != 0) {
        return bz_fail(error, BIZID_INVALID, "%s; give an address of this machine",
                       gai_strerror(failure));
    }
    return BIZID_OK;
}

static void describe_address(bz_port *port, const struct addrinfo *address)
{
    char host[64] = "";
    char service[8] = "";
    (void)getnameinfo(address->ai_addr, address->ai_addrlen, host, sizeof host, service,
                      sizeof service, NI_NUMERICHOST | NI_NUMERICSERV);
    port->loopback = is_loopback(host);
    g_snprintf(port->name, sizeof port->name, address->ai_family == AF_INET6 ? "[%s]:%s" : "%s:%s",
               host, service);
}

static bizid_status listen_on(bz_port *port, struct addrinfo *address, bool guarded,
                              bizid_error *error)
{
    describe_address(port, address);
    if (!port->loopback && !guarded) {
        return bz_fail(error, BIZID_INVALID,
                       "other machines could reach this address, so it needs a token; set "
                       "BIZID_TOKEN or --token-file, or listen on 127.0.0.1");
    }
    const int on = 1;
    port->socket = socket(address->ai_family, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0);
    /* Accepted sockets inherit the last two options. */
    if (port->socket < 0 ||
        setsockopt(port->socket, SOL_SOCKET, SO_REUSEADDR, &on, sizeof on) != 0 ||
        setsockopt(port->socket, SOL_SOCKET, SO_KEEPALIVE, &on, sizeof on) != 0 ||
        setsockopt(port->socket, IPPROTO_TCP, TCP_NODELAY, &on, sizeof on) != 0 ||
        bind(port->socket, address->ai_addr, address->ai_addrlen) != 0 ||
        listen(port->socket, SOMAXCONN) != 0 ||
        getsockname(port->socket, address->ai_addr, &address->ai_addrlen) != 0) {
        return bz_fail(error, BIZID_FAILED, "cannot listen: %s; choose another address, or off",
                       g_strerror(errno));
    }
    describe_address(port, address);
    return BIZID_OK;
}

bizid_status bz_port_open(bz_port *port, const char *flag, const char *address, bool guarded,
                          bizid_error *error)
{
    *port = (bz_port){.socket = -1};
    if (strcmp(address, "off") == 0) {
        return BIZID_OK;
    }
    struct addrinfo *found = NULL;
    bizid_status status = resolve_address(address, &found, error);
    if (status == BIZID_OK) {
        status = listen_on(port, found, guarded, error);
        freeaddrinfo(found);
    }
    if (status != BIZID_OK) {
        bz_port_close(port);
        bz_error_prefix(error, "%s %s", flag, address);
    }
    return status;
}

void bz_port_close(bz_port *port)
{
    if (port->socket >= 0) {
        close(port->socket);
        port->socket = -1;
    }
}
