/* A ledger can be of any size. It is written to a temporary file and sent from there, so that a
 * slow reader holds neither memory nor the store, and a failure half way still gets its status. */
#include "base/error.h"
#include "server/audit_json.h"
#include "server/http/routes.h"

#include <errno.h>
#include <unistd.h>

enum { FLUSH_SIZE = 65536 };

typedef struct spool {
    int file;
    GString *text;
    uint64_t size;
    uint64_t entries;
    int failure; /* an errno */
    const atomic_bool *draining;
} spool;

static bool flush_spool(spool *out)
{
    for (size_t done = 0; done < out->text->len && out->failure == 0;) {
        ssize_t written = write(out->file, out->text->str + done, out->text->len - done);
        out->failure = written < 0 ? errno : 0;
        done += (size_t)MAX(written, 0);
    }
    out->size += out->text->len;
    g_string_truncate(out->text, 0);
    return out->failure == 0;
}

static bool add_entry(void *context, const bizid_entry *entry)
{
    spool *out = context;
    json_auto_t *object = bz_audit_entry(entry, BZ_TO_THE_MILLISECOND);
    g_autofree char *text = bz_audit_entry_text(object, out->entries++ == 0);
    g_string_append(out->text, text);
    if (*out->draining) {
        out->failure = ECANCELED;
    }
    return out->failure == 0 && (out->text->len < FLUSH_SIZE || flush_spool(out));
}

static bizid_status fill_spool(spool *out, bizid_series *series, const bizid_request *request,
                               bizid_error *error)
{
    char *summary = NULL;
    BZ_TRY(bizid_audit(series, request, add_entry, out, &summary, error));
    g_autofree char *end = bz_audit_end_text(summary, out->entries == 0);
    g_string_append(out->text, end);
    bizid_free(summary);
    if (out->failure == ECANCELED) {
        return bz_fail(error, BIZID_UNAVAILABLE, "the server is shutting down");
    }
    if (!flush_spool(out)) {
        return bz_fail(error, BIZID_FAILED, "cannot write the audit in %s: %s; set TMPDIR",
                       g_get_tmp_dir(), g_strerror(out->failure));
    }
    return BIZID_OK;
}

bizid_status bz_serve_audit(bz_exchange *exchange, bizid_error *error)
{
    bz_service *service = exchange->site->service;
    bizid_series *series = NULL;
    BZ_TRY(bz_exchange_read_query(exchange, 0, error));
    BZ_TRY(bizid_series_find(service->store, exchange->name->str, &series, error));

    g_autofree char *path = NULL;
    g_autoptr(GError) failure = NULL;
    int file = g_file_open_tmp("bizid-audit-XXXXXX", &path, &failure);
    if (file < 0) {
        return bz_fail(error, BIZID_FAILED, "%s; set TMPDIR", failure->message);
    }
    (void)unlink(path);
    g_autoptr(GString) text = g_string_new(NULL);
    spool out = {.file = file, .text = text, .draining = &service->draining};
    bizid_status status = fill_spool(&out, series, &exchange->query.request, error);
    if (status == BIZID_OK) {
        bz_answer(exchange, MHD_HTTP_OK, BZ_JSON_TYPE,
                  MHD_create_response_from_fd64(out.size, file));
    } else {
        close(file);
    }
    return status;
}
