#include "store/redis/record_json.h"

#include "base/json.h"
#include "store/redis/net/reply.h"

/* Lua's JSON keeps 14 digits, which reach the year 5138. */
#define LAST_MS INT64_C(99999999999999)

static uint64_t serial_in(const json_t *object, const char *name)
{
    return bz_parse_serial(bz_member_text(object, name));
}

/* The scripts keep each skip as an array. */
static const char *skips_from_json(const json_t *stored, GStringChunk *strings)
{
    bz_counter counter = {0};
    size_t index = 0;
    json_t *skip = NULL;
    json_array_foreach (stored, index, skip) {
        counter.next = bz_parse_serial(json_string_value(json_array_get(skip, 0)));
        bz_counter_skip_to(&counter, bz_parse_serial(json_string_value(json_array_get(skip, 1))),
                           json_string_value(json_array_get(skip, 2)),
                           (int64_t)json_number_value(json_array_get(skip, 3)), strings);
    }
    return counter.skips;
}

static json_t *skips_to_json(const char *text)
{
    json_auto_t *skips = json_loads(text ? text : "[]", 0, NULL);
    json_t *stored = json_array();
    size_t index = 0;
    json_t *skip = NULL;
    json_array_foreach (skips, index, skip) {
        json_array_append_new(
            stored, json_pack("[ooOO]", bz_script_serial(serial_in(skip, "first")),
                              bz_script_serial(serial_in(skip, "end")),
                              json_object_get(skip, "cause"), json_object_get(skip, "at_ms")));
    }
    return stored;
}

static const char *name_in(const json_t *json)
{
    const char *field = bz_member_text(json, "field");
    return *field ? field + 1 : field;
}

bz_counter bz_counter_from_json(const json_t *json, GStringChunk *strings)
{
    return (bz_counter){
        .name = name_in(json),
        .groups = bz_member_text(json, "groups"),
        .period = (int32_t)bz_member_number(json, "period"),
        .next = serial_in(json, "next"),
        .gapless = *bz_member_text(json, "ledger_first") != '\0',
        .ledger_first = serial_in(json, "ledger_first"),
        .block_first = serial_in(json, "block_first"),
        .block_end = serial_in(json, "block_end"),
        .ends_at_ms = bz_member_number(json, "ends_ms"),
        .keep_days = (uint32_t)bz_member_number(json, "keep"),
        .used_on_day = (int32_t)bz_member_number(json, "day"),
        .created_at_ms = bz_member_number(json, "created_ms"),
        .created_next = serial_in(json, "created_next"),
        .skips = skips_from_json(json_object_get(json, "skips"), strings),
        .is_new = bz_member_flag(json, "is_new"),
        .ceiling = serial_in(json, "written"),
    };
}

bz_record bz_record_from_json(const json_t *json, unsigned shard, GStringChunk *strings)
{
    const char *name = name_in(json);
    char letter = *bz_member_text(json, "field");
    int32_t period = (int32_t)bz_member_number(json, "period");
    if (letter == 'c') {
        return (bz_record){BZ_RECORD_COUNTER, .counter = bz_counter_from_json(json, strings)};
    }
    if (letter == 'k') {
        return (bz_record){BZ_RECORD_REQUEST, .request = {name, shard, serial_in(json, "first"),
                                                          bz_member_number(json, "ends_ms"),
                                                          bz_member_text(json, "details")}};
    }
    if (letter == 'e') {
        size_t digits = strnlen(name, BZ_SERIAL_DIGITS);
        const char *serial = g_string_chunk_insert_len(strings, name, (gssize)digits);
        return (bz_record){BZ_RECORD_ENTRY,
                           .entry = {name + digits, bz_parse_serial(serial),
                                     bz_member_text(json, "details"),
                                     json_string_value(json_object_get(json, "void_details"))}};
    }
    bz_group group = bz_group_named(letter == 'h' ? bz_member_text(json, "groups") : name);
    if (letter == 'p') {
        group.pruned_through = period;
    } else {
        group.floor_through = period;
        group.floor = serial_in(json, "next");
        group.floor_set_at_ms = bz_member_number(json, letter == 'h' ? "jumped_at" : "at_ms");
        group.ceiling = MAX(group.floor, serial_in(json, "written"));
    }
    return (bz_record){BZ_RECORD_GROUP, .group = group};
}

json_t *bz_counter_address(const bz_counter *counter)
{
    return json_pack("{ss+ ss si}", "field", "c", counter->name, "groups", counter->groups,
                     "period", counter->period);
}

static json_t *serial_if(bool present, uint64_t serial)
{
    return present ? bz_script_serial(serial) : json_string("");
}

json_t *bz_counter_to_json(const bz_counter *counter)
{
    return json_pack("{so so so so sI si si sI so so}", "next", bz_script_serial(counter->next),
                     "ledger_first", serial_if(counter->gapless, counter->ledger_first),
                     "block_first", serial_if(counter->block_end, counter->block_first),
                     "block_end", serial_if(counter->block_end, counter->block_end), "ends_ms",
                     (json_int_t)MIN(counter->ends_at_ms, LAST_MS), "keep", (int)counter->keep_days,
                     "day", counter->used_on_day, "created_ms", (json_int_t)counter->created_at_ms,
                     "created_next", serial_if(counter->created_at_ms, counter->created_next),
                     "skips", skips_to_json(counter->skips));
}

json_t *bz_group_to_json(const bz_group *group)
{
    json_t *floor = group->floor ? json_pack("{si so sI}", "period", group->floor_through, "next",
                                             bz_script_serial(group->floor), "at_ms",
                                             (json_int_t)group->floor_set_at_ms)
                                 : NULL;
    return json_pack("{ss si so*}", "name", group->name, "pruned_through", group->pruned_through,
                     "floor", floor);
}
