#include "admin/report.h"
#include "admin/status.h"
#include "base/error.h"
#include "client/handle.h"

static void examine_capacity(const json_t *series, json_t *findings)
{
    const char *name = NULL;
    const char *counter = NULL;
    const char *left = NULL;
    int warn_at = 0;
    int open = 0;
    double percent = 0;
    if (json_unpack((json_t *)series, "{ss si s[{ss sb ss sF}]}", "name", &name, "warn_at",
                    &warn_at, "counters", "counter", &counter, "open", &open, "left", &left,
                    "percent", &percent) != 0) {
        return; /* it has no counter yet */
    }
    bool exhausted = g_str_equal(left, "0");
    if (open && (exhausted || (warn_at && percent >= warn_at))) {
        g_autofree char *message = g_strdup_printf("%s: counter %s is %d%% used, with %s left.",
                                                   name, counter, (int)percent, left);
        bz_add_finding(findings, exhausted ? "problem" : "warning", "capacity", message,
                       "Widen its serial with \"bizid series set\"; the count carries on.");
    }
}

static bizid_status examine_store(bz_store *backend, json_t *findings, bizid_error *error)
{
    json_array_clear(findings);
    return backend->ops->examine(backend, findings, error);
}

bizid_status bizid_doctor(bizid_store *store, char **json, bizid_error *error)
{
    bz_runtime *runtime = NULL;
    BZ_TRY(bz_runtime_get(store, &runtime, error));
    json_auto_t *findings = json_array();
    BZ_TRY(BZ_RETRY(runtime, examine_store(runtime->backend, findings, error)));

    /* Whatever keeps the counters from being read is among the findings already. */
    json_auto_t *status = NULL;
    if (bz_status(store, NULL, 1, &status, NULL) == BIZID_OK) {
        size_t index = 0;
        json_t *series = NULL;
        json_array_foreach (json_object_get(status, "series"), index, series) {
            examine_capacity(series, findings);
        }
    }
    return bz_report(json_pack("{ss ss sO}", "kind", runtime->backend->kind, "address",
                               runtime->backend->address, "findings", findings),
                     json);
}

bizid_status bizid_forget_replica(bizid_store *store, const char *replica, bizid_error *error)
{
    if (!replica || !*replica) {
        return bz_fail(error, BIZID_INVALID, "name the replica by its address or run id");
    }
    bz_runtime *runtime = NULL;
    BZ_TRY(bz_runtime_get(store, &runtime, error));
    if (!runtime->backend->ops->forget_replica) {
        return bz_fail(
            error, BIZID_NOT_FOUND,
            "there is no replica %s: the store %s is a file, and only Redis has replicas", replica,
            runtime->backend->address);
    }
    return BZ_ASK(runtime, forget_replica, replica, error);
}
