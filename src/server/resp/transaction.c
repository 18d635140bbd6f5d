/* MULTI and EXEC, which many clients wrap round every pipeline. The requests run in order, but
 * other clients' may come between them: no number depends on more than its own request. */
#include "server/resp/commands.h"

enum { TRANSACTION_MAX = 1 << 20 };

void bz_run_multi(bz_client *client, const bz_resp_request *request, GString *out)
{
    (void)request;
    if (client->transaction != NULL) {
        bz_resp_error(out, "ERR MULTI calls can not be nested");
        return;
    }
    client->transaction = g_string_new(NULL);
    client->queued = 0;
    client->transaction_failed = false;
    bz_resp_status(out, "OK");
}

void bz_queue_in_transaction(bz_client *client, const bz_resp_request *request, GString *out)
{
    if (client->transaction->len + request->size > TRANSACTION_MAX) {
        client->transaction_failed = true;
        bz_resp_error(out, "ERR a transaction may hold %d bytes; send a plain pipeline instead",
                      TRANSACTION_MAX);
        return;
    }
    bz_append(client->transaction, request->bytes, request->size);
    client->queued++;
    bz_resp_status(out, "QUEUED");
}

void bz_run_exec(bz_client *client, const bz_resp_request *request, GString *out)
{
    (void)request;
    if (client->transaction == NULL) {
        bz_resp_error(out, "ERR EXEC without MULTI");
    } else if (client->transaction_failed) {
        g_clear_pointer(&client->transaction, bz_buffer_free);
        bz_resp_error(out, "EXECABORT Transaction discarded because of previous errors.");
    } else {
        /* EXEC is never replayed itself, so any earlier replay is over. */
        client->replay = g_steal_pointer(&client->transaction);
        bz_resp_array(out, client->queued);
    }
}

void bz_run_discard(bz_client *client, const bz_resp_request *request, GString *out)
{
    (void)request;
    if (client->transaction == NULL) {
        bz_resp_error(out, "ERR DISCARD without MULTI");
        return;
    }
    g_clear_pointer(&client->transaction, bz_buffer_free);
    bz_resp_status(out, "OK");
}
