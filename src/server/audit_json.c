#include "server/audit_json.h"

#include "base/json.h"
#include "format/time/zone.h"

#define OPENING "{\n  \"entries\": ["

/* NULL for a time that the entry lacks. */
static char *time_text(int64_t ms, bz_time_precision precision)
{
    if (ms <= 0) {
        return NULL;
    }
    return precision == BZ_TO_THE_SECOND ? bz_instant_text(ms - ms % 1000, NULL)
                                         : bz_timestamp_text(ms);
}

static void set_member(json_t *object, const char *name, const char *text)
{
    json_t *string = json_string(text);
    json_object_set_new(object, name, string != NULL ? string : json_null());
}

json_t *bz_audit_entry(const bizid_entry *entry, bz_time_precision precision)
{
    g_autofree char *issued_at = time_text(entry->issued_at_ms, precision);
    g_autofree char *voided_at = time_text(entry->voided_at_ms, precision);
    json_t *object = json_object();
    set_member(object, "counter", entry->counter);
    set_member(object, "number", entry->number);
    json_object_set_new(object, "serial", bz_json_serial((uint64_t)entry->serial));
    set_member(object, "state", entry->state);
    set_member(object, "key", entry->key);
    set_member(object, "issued_at", issued_at);
    set_member(object, "voided_at", voided_at);
    set_member(object, "reason", entry->reason);
    return object;
}

char *bz_audit_entry_text(const json_t *entry, bool first)
{
    g_autofree char *line = json_dumps(entry, 0);
    return g_strconcat(first ? OPENING : ",", "\n    ", line, NULL);
}

char *bz_audit_end_text(const char *summary, bool no_entries)
{
    return g_strconcat(no_entries ? OPENING : "\n  ", "],", summary + strlen("{"), "\n", NULL);
}
