#include "store/records.h"

#include "base/hash.h"

static const char *copy_text(const char *text, GStringChunk *strings)
{
    return text ? g_string_chunk_insert(strings, text) : NULL;
}

bz_record bz_record_copy(const bz_record *record, GStringChunk *strings)
{
    bz_record copy = *record;
    switch (record->kind) {
    case BZ_RECORD_COUNTER:
        copy.counter.name = copy_text(record->counter.name, strings);
        copy.counter.groups = g_string_chunk_insert_const(strings, record->counter.groups);
        copy.counter.skips = copy_text(record->counter.skips, strings);
        break;
    case BZ_RECORD_GROUP:
        copy.group.name = copy_text(record->group.name, strings);
        break;
    case BZ_RECORD_REQUEST:
        copy.request.key = copy_text(record->request.key, strings);
        copy.request.details = copy_text(record->request.details, strings);
        break;
    case BZ_RECORD_ENTRY:
        copy.entry.counter = copy_text(record->entry.counter, strings);
        copy.entry.details = copy_text(record->entry.details, strings);
        copy.entry.void_details = copy_text(record->entry.void_details, strings);
    }
    return copy;
}

bz_counter bz_counter_at(const bz_counter_spec *spec, uint64_t next)
{
    return (bz_counter){.name = spec->name,
                        .groups = spec->groups,
                        .period = spec->period,
                        .next = next,
                        .ends_at_ms = spec->ends_at_ms,
                        .keep_days = spec->keep_days};
}

/* A series' counter ends with "|" and its period, if it has one. Any other bar that a digit follows
 * is escaped, or begins "|name=value". INCR keys and worker slots have no period. */
static size_t stem_length(const char *name)
{
    const char *bar = *name == '=' || *name == '!' ? NULL : strrchr(name, '|');
    if (!bar || !g_ascii_isdigit(bar[1]) || strchr(bar, '=')) {
        return strlen(name);
    }
    const char *backslashes = bar;
    while (backslashes > name && backslashes[-1] == '\\') {
        backslashes--;
    }
    return (bar - backslashes) % 2 ? strlen(name) : (size_t)(bar - name);
}

unsigned bz_placement(const char *counter_name)
{
    uint64_t hash = bz_hash_text(counter_name, stem_length(counter_name));
    return (unsigned)(hash / (UINT64_MAX / BZ_PARTS + 1));
}

bool bz_groups_meet(const char *groups, const char *others)
{
    g_auto(GStrv) ids = g_strsplit(groups, ",", -1);
    g_auto(GStrv) other_ids = g_strsplit(others, ",", -1);
    for (char **id = ids; *id; id++) {
        if (g_strv_contains((const char *const *)other_ids, *id)) {
            return true;
        }
    }
    return false;
}
