#include "catalog/overlaps.h"

#include "base/error.h"
#include "format/overlap/overlap.h"

#include <string.h>

enum { GROUP_DIGITS = 12 };

static bool is_snowflake(const bz_definition *definition)
{
    return definition->settings.mode == BZ_SNOWFLAKE;
}

static unsigned digits_of_id(const bz_settings *settings, int64_t at_ms)
{
    int64_t last = bz_snowflake_end_ms(settings) - 1;
    uint64_t id = (uint64_t)(CLAMP(at_ms, settings->epoch_ms, last) - settings->epoch_ms)
                  << (settings->bits.worker + settings->bits.sequence);
    unsigned digits = 1;
    for (; id >= 10; id /= 10) {
        digits++;
    }
    return digits;
}

static bool clashes_with_ids(const bz_definition *ids, const bz_definition *other, char *example)
{
    const bz_settings *a = &ids->settings;
    const bz_settings *b = &other->settings;
    const char *space = a->printing.namespace_name;
    const char *other_space = b->printing.namespace_name;
    if (g_ascii_strcasecmp(space ? space : "", other_space ? other_space : "") != 0) {
        return false;
    }
    if (is_snowflake(other)) {
        g_strlcpy(example, "the same id, with another epoch or layout", BIZID_NUMBER_MAX + 1);
        return a->epoch_ms != b->epoch_ms || memcmp(&a->bits, &b->bits, sizeof a->bits) != 0;
    }
    return other->template &&
           bz_prints_decimal(other->template, digits_of_id(a, ids->created_at_ms),
                             digits_of_id(a, INT64_MAX), example);
}

static bz_overlap_kind compare(const bz_definition *a, const bz_definition *b, char *example)
{
    if (a->template && b->template) {
        return bz_overlap(a->template, b->template, example);
    }
    bool clash = is_snowflake(a) ? clashes_with_ids(a, b, example)
                                 : is_snowflake(b) && clashes_with_ids(b, a, example);
    return clash ? BZ_CLASHES : BZ_DISJOINT;
}

static bizid_status refuse_clash(const bz_definition *other, bool is_live, const char *example,
                                 bizid_error *error)
{
    g_autofree char *whose =
        other->bare
            ? g_strdup_printf("the bare template %s", other->name)
            : g_strdup_printf("%sseries %s (%s)", is_live ? "" : "an earlier definition of ",
                              other->name, other->facts ? other->facts->text : "snowflake");
    return bz_fail(error, BIZID_CONFLICT,
                   "it overlaps %s: both could print %s; make them differ, or use --namespace NAME "
                   "if their numbers never meet",
                   whose, example);
}

/* Numbers taken without the ledger would be holes in it. A bare template cannot object, so that
 * one can be tried out first: the store refuses it a gapless counter. */
static bizid_status check_sharing(const bz_definition *definition, const bz_definition *other,
                                  bizid_error *error)
{
    bool gapless = other->settings.mode == BZ_GAPLESS;
    if (other->bare || gapless == (definition->settings.mode == BZ_GAPLESS)) {
        return BIZID_OK;
    }
    return bz_fail(error, BIZID_CONFLICT,
                   "it would share counters with series %s, which is %s, and a gapless counter can "
                   "be shared only among gapless series; use that series, or another template",
                   other->name, bz_mode_name(other->settings.mode));
}

static void add_groups(GPtrArray *groups, const char *list)
{
    g_auto(GStrv) ids = g_strsplit(list, ",", -1);
    for (char **id = ids; *id; id++) {
        if (!g_ptr_array_find_with_equal_func(groups, *id, g_str_equal, NULL)) {
            g_ptr_array_add(groups, g_strdup(*id));
        }
    }
}

/* A hash of a sample counter's pattern, which widening leaves alone: so a catalog that is rebuilt
 * from an export finds the same groups. */
static bizid_status found_group(const bz_definition *definition, GPtrArray *groups,
                                bizid_error *error)
{
    bz_binding binding;
    bz_minute any_date = BZ_MINUTE_END / 2;
    BZ_TRY(bz_bind(definition->template, definition->facts->samples, any_date, &binding, error));
    char *id =
        g_compute_checksum_for_string(G_CHECKSUM_SHA256, binding.name, (gssize)binding.stem_length);
    id[GROUP_DIGITS] = '\0';
    g_ptr_array_add(groups, id);
    return BIZID_OK;
}

bizid_status bz_join_definitions(bz_definition *definition, const GPtrArray *earlier,
                                 GHashTable *live, bizid_error *error)
{
    g_autoptr(GPtrArray) groups = g_ptr_array_new_null_terminated(1, g_free, true);
    for (guint i = 0; i < earlier->len; i++) {
        const bz_definition *other = earlier->pdata[i];
        char example[BIZID_NUMBER_MAX + 1];
        bz_overlap_kind overlap = compare(definition, other, example);
        if (overlap == BZ_DISJOINT) {
            continue;
        }
        bool is_live = g_hash_table_lookup(live, other->name) == other;
        if (overlap == BZ_CLASHES) {
            return refuse_clash(other, is_live, example, error);
        }
        if (is_live) {
            BZ_TRY(check_sharing(definition, other, error));
        }
        add_groups(groups, other->groups);
    }
    if (groups->len == 0 && definition->template) {
        BZ_TRY(found_group(definition, groups, error));
    }
    definition->groups = g_strjoinv(",", (char **)groups->pdata);
    return BIZID_OK;
}
