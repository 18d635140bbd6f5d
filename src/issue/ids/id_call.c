#include "issue/ids/id_call.h"

#include "base/error.h"
#include "base/json.h"
#include "issue/request_key.h"

#include <inttypes.h>

/* Part of the stored format: the count, then the run's words. */
#define DETAILS_SHAPE "{sI s[IIII]}"

bizid_status bz_id_check(const bz_definition *definition, const bizid_request *request,
                         bizid_error *error)
{
    if (request->date || (request->params && request->params->name)) {
        return bz_fail(error, BIZID_INVALID,
                       "%s is a %s series, whose ids hold only the present time; leave out %s",
                       definition->name, bz_mode_name(definition->settings.mode),
                       request->date ? "the date" : "the parameters");
    }
    return BIZID_OK;
}

static bizid_status replay_ids(const bz_call *call, const char *details, bizid_error *error)
{
    json_int_t count = 0;
    json_int_t words[BZ_ID_WORDS] = {0};
    json_auto_t *parsed = json_loads(details, 0, NULL);
    if (json_unpack(parsed, DETAILS_SHAPE, "count", &count, "state", &words[0], &words[1],
                    &words[2], &words[3]) != 0 ||
        (uint64_t)count != call->count) {
        return bz_fail(error, BIZID_CONFLICT,
                       "%s: this request key was first used with a count of %" PRId64
                       "; ask in the same way to get the same answer, or use a new key",
                       call->definition->name, (int64_t)count);
    }
    memcpy(call->batch->ids.words, words, sizeof words);
    return BIZID_OK;
}

static void answer_call(bz_id_call *self, const bizid_error *error)
{
    bz_call_finish(self->call, error);
    bz_request_key_detach(&self->job.reservation);
    g_free(self->scope);
    g_free(self);
}

static void on_recorded(bz_job *job)
{
    bz_id_call *self = (bz_id_call *)job;
    bizid_status status = job->reservation.status;
    if (status == BIZID_OK && job->reservation.earlier_details) {
        status = replay_ids(self->call, job->reservation.earlier_details, &job->error);
    }
    answer_call(self, status == BIZID_OK ? NULL : &job->error);
}

bizid_status bz_id_call_new(bz_call *call, const bizid_request *request, bz_id_call **result,
                            bizid_error *error)
{
    const bz_definition *definition = call->definition;
    BZ_TRY(bz_id_check(definition, request, error));
    g_autofree char *scope = NULL;
    const char *key = NULL;
    if (request->key) {
        /* Part of the stored format, through the key's digest. */
        scope = g_strdup_printf("!keys:%s:%s", bz_mode_name(definition->settings.mode),
                                definition->name);
        BZ_TRY(bz_request_key_digest(scope, request->key, &key, error));
    }
    bz_id_call *self = *result = g_new(bz_id_call, 1);
    self->call = call;
    self->scope = g_steal_pointer(&scope);
    call->batch->ids.count = call->count;
    bz_job_init(&self->job, g_str_hash(definition->name),
                bz_retry_begin(&call->runtime->store->options), on_recorded);
    self->job.reservation.key = key;
    return BIZID_OK;
}

void bz_id_call_finish(bz_id_call *self, const bizid_error *error)
{
    bz_reservation *reservation = &self->job.reservation;
    if (error || !reservation->key) {
        answer_call(self, error);
        return;
    }
    const uint64_t *words = self->call->batch->ids.words;
    reservation->counter.name = self->scope;
    reservation->purpose = BZ_FOR_KEY;
    reservation->count = reservation->least = 1;
    reservation->details = bz_json_text(json_pack(
        DETAILS_SHAPE, "count", (json_int_t)self->call->count, "state", (json_int_t)words[0],
        (json_int_t)words[1], (json_int_t)words[2], (json_int_t)words[3]));
    bz_dispatch(self->call->runtime->dispatcher, &self->job, false);
}
