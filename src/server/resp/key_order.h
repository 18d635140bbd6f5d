/* A client's commands on one key run in order, and those on different keys overlap. A new key may
 * wait a second for the store, and a pipeline should not wait that long for each. */
#ifndef BZ_SERVER_RESP_KEY_ORDER_H
#define BZ_SERVER_RESP_KEY_ORDER_H

#include "server/resp/pending.h"

/* Whether the client may add a waiting command on one key to its pending replies. */
bool bz_key_order_has_room(const bz_client *client);

/* Makes the client's newest reply one about the request's key, which is its second word. Returns
 * true if the caller is to start it now; otherwise `start` is called when its turn comes. */
bool bz_key_order_enter(bz_pending *pending, const bz_resp_request *request,
                        void (*start)(bz_pending *pending));

#endif
