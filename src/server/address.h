/* The addresses that the server listens on. */
#ifndef BZ_SERVER_ADDRESS_H
#define BZ_SERVER_ADDRESS_H

#include <bizid/bizid.h>

typedef struct bz_port {
    int socket; /* listening and non-blocking; -1 for "off" */
    bool loopback;
    char name[96]; /* HOST:PORT, with the port that was really bound */
} bz_port;

/* `flag` is for messages. An address beyond loopback is refused unless `guarded`. */
bizid_status bz_port_open(bz_port *port, const char *flag, const char *address, bool guarded,
                          bizid_error *error);
void bz_port_close(bz_port *port);

/* Whether a Host header names this machine in a way that no DNS server has a say in. */
bool bz_host_is_loopback(const char *authority);

#endif
