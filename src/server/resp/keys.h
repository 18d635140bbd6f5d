/* A Redis key may hold NULs, as those from Java's default serializer do, and the library's may not.
 * So a NUL becomes %00, and "%" becomes %25, which keeps different keys different. */
#ifndef BZ_SERVER_RESP_KEYS_H
#define BZ_SERVER_RESP_KEYS_H

#include "server/resp/parser.h"

enum { BZ_RESP_KEY_SIZE = 3 * BZ_RESP_REQUEST_MAX };

void bz_key_escape(const bz_resp_request *request, size_t index, char key[BZ_RESP_KEY_SIZE]);

/* Gives the number of bytes. */
size_t bz_key_unescape(const char *key, char bytes[BZ_RESP_KEY_SIZE]);

#endif
