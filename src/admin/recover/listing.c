#include "admin/recover/listing.h"

#include "base/json.h"
#include "catalog/counter.h"
#include "format/parse/counter_name.h"

enum { COUNTERS_LISTED = 10000 };

void bz_listing_begin(json_t *report)
{
    json_object_update_new(report, json_pack("{si s[] s[] s[] s[]}", "counter_count", 0, "counters",
                                             "floors", "exhausted", "closed"));
}

static void add_name(json_t *report, const char *member, const char *series)
{
    json_t *names = json_object_get(report, member);
    for (size_t i = 0; i < json_array_size(names); i++) {
        if (g_str_equal(json_string_value(json_array_get(names, i)), series)) {
            return;
        }
    }
    json_array_append_new(names, json_string(series));
}

/* False if it has none left. */
static bool print_next(const bz_definition *owner, const bz_counter *counter, int64_t now_ms,
                       bizid_number *number)
{
    bz_minute minute = 0;
    bz_binding binding;
    if (!owner) {
        bz_print_integer(CLAMP(counter->next, 1, BZ_SERIAL_END - 1), number);
        return counter->next < BZ_SERIAL_END;
    }
    bz_definition_minute(owner, now_ms / 1000, &minute, NULL);
    if (!bz_counter_binding_at(owner->template, counter->name, minute, &binding) ||
        bz_serials_left(owner, &binding, counter->next) == 0) {
        return false;
    }
    bz_layout_print(&binding.layout, owner->scrambler, MAX(counter->next, owner->settings.start),
                    number);
    return true;
}

void bz_list_counter(json_t *report, const bz_definition *owner, const bz_counter *raised,
                     const bz_counter *stored, int64_t now_ms)
{
    if (*raised->name == '!') {
        return;
    }
    bool is_key = *raised->name == '=';
    const char *series = owner ? owner->name : is_key ? BZ_INCR_SERIES : NULL;
    bizid_number number;
    bool has_next = print_next(owner, raised, now_ms, &number);
    if (!has_next && series) {
        add_name(report, "exhausted", series);
    }
    json_t *count = json_object_get(report, "counter_count");
    json_integer_set(count, json_integer_value(count) + 1);
    if (json_integer_value(count) > COUNTERS_LISTED) {
        return;
    }
    g_autofree char *label = bz_counter_label(owner ? owner->template : NULL, raised->name);
    json_array_append_new(
        json_object_get(report, "counters"),
        json_pack("{ss? ss so? so ss?}", "series", series, "counter", label + is_key, "from",
                  stored ? bz_json_serial(stored->next) : NULL, "to", bz_json_serial(raised->next),
                  "next", has_next ? number.text : NULL));
}

void bz_list_floor(json_t *report, const bz_margin *margin, const bz_group *floor)
{
    if (margin->is_time) {
        return;
    }
    const bz_definition *definition = margin->definition;
    const char *series = definition ? definition->name : BZ_INCR_SERIES;
    char through[BZ_DATE_TEXT_SIZE] = "";
    if (definition && floor->floor_through != BZ_NO_PERIOD) {
        through[bz_minute_text(floor->floor_through, definition->facts->reset, through)] = '\0';
    }
    bool has_first = floor->floor < margin->end;
    if (!has_first) {
        add_name(report, margin->closed ? "closed" : "exhausted", series);
    }
    json_array_append_new(json_object_get(report, "floors"),
                          json_pack("{ss ss? so?}", "series", series, "through",
                                    *through ? through : NULL, "first",
                                    has_first ? bz_json_serial(floor->floor) : NULL));
}
