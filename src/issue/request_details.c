#include "issue/request_details.h"

#include "base/error.h"
#include "base/json.h"

#include <string.h>

char *bz_note_write(const bz_note *note)
{
    json_t *params = bz_json_of_pairs(note->params);
    json_t *object =
        json_pack("{ss so si sb sI}", "template", note->template_text, "params", params, "minute",
                  note->minute, "dated", note->dated, "count", (json_int_t)note->count);
    if (note->key) {
        json_object_set_new(object, "key", json_string(note->key));
        json_object_set_new(object, "at", json_integer(note->issued_at_ms));
    }
    return bz_json_text(object);
}

bizid_status bz_note_read(const char *text, bz_note *note, bizid_error *error)
{
    *note = (bz_note){.source = json_loads(text, 0, NULL)};
    json_t *params = NULL;
    int dated = 0;
    json_int_t count = 0;
    json_int_t at = 0;
    if (json_unpack(note->source, "{ss so si sb sI s?s s?I}", "template", &note->template_text,
                    "params", &params, "minute", &note->minute, "dated", &dated, "count", &count,
                    "key", &note->key, "at", &at) != 0 ||
        !bz_json_pairs(params, note->params, G_N_ELEMENTS(note->params)) || count < 1 ||
        note->minute < 0 || note->minute >= BZ_MINUTE_END) {
        return bz_fail(error, BIZID_FAILED, "the store holds a damaged record of a request: %.200s",
                       text);
    }
    note->dated = dated;
    note->count = (uint64_t)count;
    note->issued_at_ms = at;
    return BIZID_OK;
}

void bz_note_clear(bz_note *note)
{
    json_decref(g_steal_pointer(&note->source));
}

bizid_status bz_note_frame(const bz_note *note, const bz_definition *definition, bz_frame *frame,
                           bizid_error *error)
{
    /* A limit on length that came later does not apply. */
    bz_template_options printing = definition->settings.printing;
    g_autoptr(bz_template) then = NULL;
    if (printing.max_length || strcmp(note->template_text, definition->facts->text) != 0) {
        printing.max_length = 0;
        BZ_TRY(bz_template_load(note->template_text, &printing, &then, error));
    }
    return bz_frame_bind(then ? then : definition->template, note->params, note->minute, frame,
                         error);
}
