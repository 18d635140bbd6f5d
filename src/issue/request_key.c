#include "issue/request_key.h"

#include "base/error.h"
#include "issue/request_details.h"

#include <inttypes.h>

enum { KEY_BYTES_MAX = 255, DIGEST_DIGITS = 32 };

static bool is_fit(const char *key)
{
    size_t length = strnlen(key, KEY_BYTES_MAX + 1);
    for (size_t i = 0; i < length; i++) {
        if (g_ascii_iscntrl(key[i])) {
            return false;
        }
    }
    return length > 0 && length <= KEY_BYTES_MAX && g_utf8_validate(key, -1, NULL);
}

/* Part of the stored format. No part can hold a line feed, so the parts cannot run together. */
bizid_status bz_key_digest(const char *scope, const char *key, const char **digest,
                           bizid_error *error)
{
    if (!is_fit(key)) {
        return bz_fail(error, BIZID_INVALID,
                       "the request key \"%.60s\" must be 1 to %d bytes of UTF-8, with no control "
                       "characters",
                       key, KEY_BYTES_MAX);
    }
    g_autofree char *whole = g_strconcat(scope, "\n", key, NULL);
    char *hash = g_compute_checksum_for_string(G_CHECKSUM_SHA256, whole, -1);
    hash[DIGEST_DIGITS] = '\0';
    *digest = hash;
    return BIZID_OK;
}

bizid_status bz_key_attach(bz_call *call, const bizid_request *request, bizid_error *error)
{
    g_autofree char *params = bz_params_canonical(call->definition->template, request->params);
    g_autofree char *scope =
        g_strdup_printf("%s\n%.*s\n%s", call->definition->name, (int)call->frame.pattern_length,
                        call->frame.name, params);
    BZ_TRY(bz_key_digest(scope, request->key, &call->job.reservation.key, error));
    bz_note note = {
        .template_text = call->definition->facts->text,
        .minute = call->minute,
        .dated = call->dated,
        .count = call->count,
    };
    for (size_t i = 0; i < call->definition->facts->parameter_count; i++) {
        note.params[i] = request->params[i];
    }
    if (call->definition->settings.mode == BZ_GAPLESS) {
        note.key = request->key;
        note.issued_at_ms = bz_now_ms(&call->runtime->store->options);
    }
    call->job.reservation.note = bz_note_write(&note);
    return BIZID_OK;
}

bizid_status bz_key_replay(bz_call *call, bizid_error *error)
{
    g_auto(bz_note) note = {0};
    BZ_TRY(bz_note_read(call->job.reservation.earlier_note, &note, error));
    if (note.count != call->count || note.dated != call->dated ||
        (note.dated && note.minute != call->minute)) {
        char date[BZ_DATE_TEXT_SIZE];
        bz_minute_text(note.minute, note.minute % BZ_DAY_MINUTES ? BZ_MINUTE : BZ_DAY, date);
        return bz_fail(error, BIZID_CONFLICT,
                       "%s: this request key was first used for %" PRIu64
                       " number%s with %s%s; ask "
                       "in the same way to get the same answer, or use a new key",
                       call->definition->name, note.count, note.count == 1 ? "" : "s",
                       note.dated ? "the date " : "no date", note.dated ? date : "");
    }
    BZ_TRY(bz_note_frame(&note, call->definition, &call->frame, error));
    if (call->job.reservation.first + note.count > call->frame.end ||
        (call->frame.form.scrambled && !call->scrambler)) {
        return bz_fail(error, BIZID_CONFLICT,
                       "%s: this request key was used with the earlier template %s; use a new key",
                       call->definition->name, note.template_text);
    }
    return BIZID_OK;
}

void bz_key_detach(bz_call *call)
{
    bz_reservation *reservation = &call->job.reservation;
    g_free((char *)reservation->key);
    g_free((char *)reservation->note);
    g_free(reservation->earlier_note);
}
