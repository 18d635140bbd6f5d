#include "admin/recover/coverage.h"

#include "base/error.h"
#include "format/template/characters.h"

bz_names_text bz_names_text_of(const GPtrArray *names)
{
    bz_names_text text = {"", "SERIES"};
    for (guint i = 0; i < names->len; i++) {
        const char *name = names->pdata[i];
        g_autofree char *word = bz_is_template(name) ? g_shell_quote(name) : g_strdup(name);
        size_t used = strlen(text.all);
        if (used + strlen(word) + sizeof ", , and 1000000 more" > sizeof text.all) {
            g_snprintf(text.all + used, sizeof text.all - used, ", and %u more", names->len - i);
            break;
        }
        g_snprintf(text.all + used, sizeof text.all - used, "%s%s", i ? ", " : "", word);
        if (i == 0 && strlen(word) < sizeof text.first / 3) {
            g_strlcpy(text.first, word, sizeof text.first);
        }
    }
    return text;
}

static bizid_status check_flags(const bz_recovery_request *request, const bz_evidence *evidence,
                                const GPtrArray *history, bizid_error *error)
{
    g_autoptr(GHashTable) known = g_hash_table_new(g_str_hash, g_str_equal);
    g_hash_table_add(known, BZ_INCR_SERIES);
    for (guint i = 0; i < history->len; i++) {
        g_hash_table_add(known, ((bz_definition *)history->pdata[i])->name);
    }
    for (GTreeNode *node = g_tree_node_first(request->flags); node; node = g_tree_node_next(node)) {
        const char *name = g_tree_node_key(node);
        const bz_series_flag *flag = g_tree_node_value(node);
        if (!g_hash_table_contains(known, name)) {
            return bz_fail(error, BIZID_NOT_FOUND,
                           "the store knows of no series \"%s\"; correct the name or, if it was "
                           "defined after the backup, add --definitions with a file from \"bizid "
                           "series export\"",
                           BZ_SHOWN(name));
        }
        if (flag->unused && g_hash_table_contains(evidence->series, name)) {
            return bz_fail(
                error, BIZID_INVALID,
                "%s is said to be unused, but there is a line for it; leave out that --unused",
                BZ_SHOWN(name));
        }
    }
    return BIZID_OK;
}

static void set_cover(bz_coverage *coverage, const char *name, bz_cover cover)
{
    g_hash_table_insert(coverage->covers, (char *)name, g_memdup2(&cover, sizeof cover));
}

static void cover_series(const bz_recovery_request *request, const bz_evidence *evidence,
                         const char *name, bool plain_skip_covers, bz_coverage *coverage)
{
    const bz_series_flag *flag = g_tree_lookup(request->flags, name);
    bool listed = g_hash_table_contains(evidence->series, name);
    uint64_t skip = request->basics.skip;
    if (flag) {
        set_cover(coverage, name, (bz_cover){.skip = flag->skip, .is_own_skip = !flag->unused});
    } else if (listed || (skip && plain_skip_covers)) {
        set_cover(coverage, name, (bz_cover){.in_flight = listed, .skip = skip});
    }
    coverage->by_skip |= !listed && (flag ? !flag->unused : skip && plain_skip_covers);
}

static void borrow_cover(const bz_definition *removed, const GPtrArray *history,
                         bz_coverage *coverage)
{
    for (guint i = history->len; i > 0; i--) {
        const bz_definition *other = history->pdata[i - 1];
        const bz_cover *cover = g_hash_table_lookup(coverage->covers, other->name);
        if (cover && other->template && bz_groups_meet(removed->groups, other->groups)) {
            bz_cover borrowed = *cover;
            borrowed.is_borrowed = true;
            set_cover(coverage, removed->name, borrowed);
            return;
        }
    }
}

static bizid_status refuse_uncovered(const GPtrArray *names, bool has_list, bizid_error *error)
{
    bz_names_text text = bz_names_text_of(names);
    return bz_fail(error, BIZID_INVALID,
                   "%s %s, which could then repeat numbers; nothing was changed. For each, %s, "
                   "or add --unused %s if it never issued one, or --skip %s=N with N more than it "
                   "can have lost",
                   has_list ? "the list has no number of" : "nothing covers", text.all,
                   has_list ? "list its numbers" : "give a list of its numbers", text.first,
                   text.first);
}

bizid_status bz_coverage_find(const bz_recovery_request *request, const bz_evidence *evidence,
                              bz_catalog *catalog, bool incr_only, bz_coverage *coverage,
                              bizid_error *error)
{
    *coverage =
        (bz_coverage){.covers = g_hash_table_new_full(g_str_hash, g_str_equal, NULL, g_free),
                      .others = {.in_flight = true, .skip = request->basics.skip}};
    g_autoptr(GPtrArray) history = g_ptr_array_new();
    g_autoptr(GHashTable) live = g_hash_table_new(g_str_hash, g_str_equal);
    BZ_TRY(bz_catalog_history(catalog, history, live, NULL, error));
    BZ_TRY(check_flags(request, evidence, history, error));
    cover_series(request, evidence, BZ_INCR_SERIES, true, coverage);
    for (guint i = 0; i < history->len; i++) {
        const bz_definition *definition = history->pdata[i];
        if (definition->template) {
            cover_series(request, evidence, definition->name, !evidence->given, coverage);
        }
    }
    if (incr_only) {
        return BIZID_OK;
    }
    g_autoptr(GPtrArray) uncovered = g_ptr_array_new();
    for (guint i = 0; i < history->len; i++) {
        const bz_definition *definition = history->pdata[i];
        char *name = definition->name;
        if (!definition->template || g_hash_table_contains(coverage->covers, name)) {
            continue;
        }
        if (!g_hash_table_contains(live, name)) {
            borrow_cover(definition, history, coverage);
        }
        if (!g_hash_table_contains(coverage->covers, name) &&
            !g_ptr_array_find_with_equal_func(uncovered, name, g_str_equal, NULL)) {
            g_ptr_array_add(uncovered, name);
        }
    }
    return uncovered->len ? refuse_uncovered(uncovered, evidence->given, error) : BIZID_OK;
}

void bz_coverage_clear(bz_coverage *coverage)
{
    g_clear_pointer(&coverage->covers, g_hash_table_unref);
}
