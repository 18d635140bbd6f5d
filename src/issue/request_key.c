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
bizid_status bz_request_key_digest(const char *scope, const char *key, const char **digest,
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

bizid_status bz_request_key_attach(bz_reservation *reservation, const bz_bound_request *bound,
                                   const bizid_request *request, int64_t now_ms, bizid_error *error)
{
    g_autofree char *params = bz_params_canonical(bound->definition->template, request->params);
    g_autofree char *scope =
        g_strdup_printf("%s\n%.*s\n%s", bound->definition->name, (int)bound->binding.stem_length,
                        bound->binding.name, params);
    BZ_TRY(bz_request_key_digest(scope, request->key, &reservation->key, error));
    bz_request_details details = {
        .template_text = bound->definition->facts->text,
        .minute = bound->minute,
        .dated = bound->dated,
        .count = reservation->count,
    };
    for (size_t i = 0; i < bound->definition->facts->parameter_count; i++) {
        details.params[i] = request->params[i];
    }
    if (bound->definition->settings.mode == BZ_GAPLESS) {
        details.key = request->key;
        details.issued_at_ms = now_ms;
    }
    reservation->details = bz_request_details_text(&details);
    return BIZID_OK;
}

bizid_status bz_request_key_replay(const bz_reservation *reservation, bz_bound_request *bound,
                                   bizid_error *error)
{
    g_auto(bz_request_details) details = {0};
    BZ_TRY(bz_request_details_read(reservation->earlier_details, &details, error));
    if (details.count != reservation->count || details.dated != bound->dated ||
        (details.dated && details.minute != bound->minute)) {
        char date[BZ_DATE_TEXT_SIZE];
        bz_minute_text(details.minute, details.minute % BZ_DAY_MINUTES ? BZ_MINUTE : BZ_DAY, date);
        return bz_fail(error, BIZID_CONFLICT,
                       "%s: this request key was first used for %" PRIu64
                       " number%s with %s%s; ask "
                       "in the same way to get the same answer, or use a new key",
                       bound->definition->name, details.count, details.count == 1 ? "" : "s",
                       details.dated ? "the date " : "no date", details.dated ? date : "");
    }
    BZ_TRY(bz_request_details_bind(&details, bound->definition, &bound->binding, error));
    if (reservation->first + details.count > bound->binding.end ||
        (bound->binding.layout.scrambled && !bound->definition->scrambler)) {
        return bz_fail(error, BIZID_CONFLICT,
                       "%s: this request key was used with the earlier template %s; use a new key",
                       bound->definition->name, details.template_text);
    }
    return BIZID_OK;
}

void bz_request_key_detach(bz_reservation *reservation)
{
    g_free((char *)reservation->key);
    g_free((char *)reservation->details);
    g_free(reservation->earlier_details);
}
