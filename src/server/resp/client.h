/* One connection: reading requests, running them in order, and writing the replies. */
#ifndef BZ_SERVER_RESP_CLIENT_H
#define BZ_SERVER_RESP_CLIENT_H

#include "server/resp/state.h"

/* Takes the socket. `tls` may be NULL. */
void bz_client_open(bz_hub *hub, int socket, SSL_CTX *tls);

/* Goes on after one of its pending replies has finished. It may free the client. */
void bz_client_advance(bz_client *client);

/* Answers what the client has sent so far, then closes. */
void bz_client_drain(bz_client *client);

void bz_client_close(bz_client *client);
void bz_client_close_if_idle(bz_client *client);

#endif
