#include "issue/ids/id_call.h"

#include "base/error.h"
#include "base/json.h"
#include "issue/request_key.h"

#include <inttypes.h>

enum { KEYS_HEADROOM = 1000000 };

/* Part of the stored format: the count, then the state. */
#define NOTE_SHAPE "{sI s[IIII]}"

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

static bizid_status replay(bz_call *call, bizid_error *error)
{
    json_int_t count = 0;
    json_int_t words[BZ_REMEMBERED_WORDS] = {0};
    json_t *note = json_loads(call->job.reservation.earlier_details, 0, NULL);
    bool readable = note && json_unpack(note, NOTE_SHAPE, "count", &count, "state", &words[0],
                                        &words[1], &words[2], &words[3]) == 0;
    json_decref(note);
    if (!readable || (uint64_t)count != call->count) {
        return bz_fail(error, BIZID_CONFLICT,
                       "%s: this request key was first used with a count of %" PRId64
                       "; ask in the same way to get the same answer, or use a new key",
                       call->definition->name, (int64_t)count);
    }
    for (size_t i = 0; i < BZ_REMEMBERED_WORDS; i++) {
        call->state[i] = (uint64_t)words[i];
    }
    return BIZID_OK;
}

static void on_recorded(bz_job *job)
{
    bz_call *call = (bz_call *)job;
    bizid_status status = job->reservation.status;
    if (status == BIZID_OK && job->reservation.earlier_details) {
        status = replay(call, &job->error);
    }
    bz_request_key_detach(call);
    bz_call_finish(call, status == BIZID_OK ? NULL : &job->error);
}

bizid_status bz_id_begin(bz_call *call, const bizid_request *request, bizid_error *error)
{
    const bz_definition *definition = call->definition;
    BZ_TRY(bz_id_check(definition, request, error));
    bz_job_init(&call->job, g_str_hash(definition->name),
                bz_retry_begin(&call->runtime->store->options), on_recorded);
    if (!request->key) {
        return BIZID_OK;
    }
    /* A store keeps keys with reservations, so they reserve from a counter that nobody reads. */
    char *name = call->binding.name;
    g_snprintf(name, sizeof call->binding.name, "!keys:%s:%s",
               bz_mode_name(definition->settings.mode), definition->name);
    bz_reservation *reservation = &call->job.reservation;
    reservation->counter = (bz_counter){.name = name,
                                        .shard = bz_shard_of(name, strlen(name)),
                                        .groups = "",
                                        .period = BZ_NO_PERIOD,
                                        .end = BZ_SERIAL_END,
                                        .headroom = KEYS_HEADROOM};
    reservation->count = reservation->least = 1;
    return bz_request_key_digest(name, request->key, &reservation->key, error);
}

void bz_id_finish(bz_call *call, const bizid_error *error)
{
    if (error || !call->job.reservation.key) {
        bz_request_key_detach(call);
        bz_call_finish(call, error);
        return;
    }
    const uint64_t *words = call->state;
    call->job.reservation.details = bz_json_text(
        json_pack(NOTE_SHAPE, "count", (json_int_t)call->count, "state", (json_int_t)words[0],
                  (json_int_t)words[1], (json_int_t)words[2], (json_int_t)words[3]));
    bz_dispatch(call->runtime->dispatcher, &call->job, false);
}
