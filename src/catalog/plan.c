#include "catalog/plan.h"

#include "base/error.h"
#include "base/json.h"
#include "catalog/neighbours.h"
#include "catalog/overlaps.h"

#include <string.h>

enum { NAME_CHARACTERS_MAX = 128 };

/* The catalog as it will be after the changes so far. */
typedef struct draft {
    bz_catalog *catalog;
    GPtrArray *history;
    bz_neighbours *neighbours;
    GHashTable *live;
    uint8_t secret[BZ_SECRET_SIZE];
    int64_t now_ms;
    bz_plan *plan;
} draft;

static bool is_fit_name(const char *name)
{
    if (!*name || strchr("-.", *name) || !g_utf8_validate(name, -1, NULL) ||
        g_utf8_strlen(name, -1) > NAME_CHARACTERS_MAX) {
        return false;
    }
    for (const char *at = name; *at; at = g_utf8_next_char(at)) {
        gunichar character = g_utf8_get_char(at);
        if (!g_unichar_isalnum(character) && !g_unichar_ismark(character) && !strchr("_-.:", *at)) {
            return false;
        }
    }
    return true;
}

static bizid_status check_name(const bz_change *change, bizid_error *error)
{
    bool bare = bz_is_template(change->name) && !strpbrk(change->name, "\t\n") &&
                g_strcmp0(change->name, change->template_text) == 0;
    if (bare || is_fit_name(change->name)) {
        return BIZID_OK;
    }
    return bz_fail(error, BIZID_INVALID,
                   "the name of a series is 1 to %d letters, digits and _-.: and does not begin "
                   "with - or .",
                   NAME_CHARACTERS_MAX);
}

/* A named series with the very same template, whose counters a bare one will therefore share. */
static const bz_definition *namesake(const draft *at, const char *text)
{
    for (guint i = 0; i < at->history->len; i++) {
        const bz_definition *other = at->history->pdata[i];
        const bz_template_options *printing = &other->settings.printing;
        if (other->facts && !other->bare && strcmp(other->facts->text, text) == 0 &&
            !printing->namespace_name && !printing->per && !printing->reset &&
            !printing->allow_repeats && g_hash_table_lookup(at->live, other->name) == other) {
            return other;
        }
    }
    return NULL;
}

/* Fills in what the change leaves unsaid. The zone of an existing series stands, so that hosts in
 * other zones can define it again. */
static bizid_status build(const draft *at, const bz_change *change, const bz_definition *old,
                          bz_definition **definition, bizid_error *error)
{
    bizid_pair unsaid[BZ_OPTIONS + 1] = {0};
    const char *text = change->template_text;
    const bz_definition *model = NULL;
    if (change->action == BZ_AMEND) {
        bz_settings_list(&old->settings, unsaid);
        text = !text && old->facts ? old->facts->text : text;
    } else if (bz_is_template(change->name) && (model = old ? old : namesake(at, text))) {
        static const bz_option shared[] = {BZ_OPTION_TIMEZONE, BZ_OPTION_START, BZ_OPTION_KEEP,
                                           BZ_OPTION_FISCAL_START};
        for (size_t i = 0; i < G_N_ELEMENTS(shared); i++) {
            unsaid[i] = (bizid_pair){bz_option_name(shared[i]), model->settings.given[shared[i]]};
        }
    } else if (old && text) {
        unsaid[0] = (bizid_pair){"timezone", old->settings.given[BZ_OPTION_TIMEZONE]};
    }
    g_autofree bizid_pair *options = bz_pairs_over(change->options, unsaid);
    BZ_TRY(bz_definition_new(change->name, text, options, at->secret, definition, error));
    (*definition)->created_at_ms = at->now_ms;
    return BIZID_OK;
}

static bool print_alike(const bz_definition *a, const bz_definition *b)
{
    return a->facts && b->facts ? strcmp(a->facts->canonical, b->facts->canonical) == 0
                                : a->facts == b->facts;
}

static bool may_change(bz_option option, const bz_definition *old, const bz_definition *new)
{
    return option == BZ_OPTION_MODE
               ? old->settings.mode <= BZ_BLOCK && new->settings.mode <= BZ_BLOCK
               : bz_option_may_change(option);
}

/* The first difference in words, for g_free(), or NULL. */
static char *difference(const bz_definition *old, const bz_definition *new, bool lasting_only)
{
    bool same_template =
        print_alike(old, new) || (lasting_only && old->template &&
                                  new->template &&bz_template_widens(old->template, new->template));
    if (!same_template && old->facts &&
        new->facts &&strcmp(old->facts->text, new->facts->text) != 0) {
        return g_strdup_printf("the template %s, not %s", old->facts->text, new->facts->text);
    }
    for (bz_option option = 0; option < BZ_OPTIONS; option++) {
        bool settled = old->facts && same_template && option >= BZ_OPTION_RESET &&
                       option <= BZ_OPTION_ALLOW_REPEATS; /* however they were spelled */
        if (settled || (lasting_only && may_change(option, old, new))) {
            continue;
        }
        json_auto_t *was = bz_option_value(old, option);
        json_auto_t *asked = bz_option_value(new, option);
        if (!json_equal(was, asked)) {
            g_autofree char *was_text = bz_json_text(json_incref(was));
            g_autofree char *asked_text = bz_json_text(json_incref(asked));
            return g_strdup_printf("%s %s, not %s", bz_option_name(option), was_text, asked_text);
        }
    }
    return same_template ? NULL : g_strdup("another template");
}

static bizid_status compare(bz_change *change, const bz_definition *old, const bz_definition *new,
                            bizid_error *error)
{
    g_autofree char *any = difference(old, new, false);
    change->outcome = any ? BZ_CHANGED : BZ_UNCHANGED;
    if (any && change->action == BZ_DEFINE) {
        return bz_fail(error, BIZID_CONFLICT,
                       "it is already defined with %s; change it with \"bizid series set\", or "
                       "choose another name",
                       any);
    }
    g_autofree char *lasting = any ? difference(old, new, true) : NULL;
    if (lasting) {
        return bz_fail(error, BIZID_INVALID,
                       "it has %s; a series can only widen its serial, switch between ordered and "
                       "block, and change max-length, block, warn-at, keep and incr-match. For "
                       "anything else, remove it and add it again",
                       lasting);
    }
    return BIZID_OK;
}

static bizid_status join(const draft *at, bz_definition *definition, bizid_error *error)
{
    g_autoptr(GPtrArray) near = bz_neighbours_of(at->neighbours, definition);
    return bz_join_definitions(definition, near, at->live, error);
}

static const bz_definition *enter(draft *at, bz_definition *definition)
{
    g_ptr_array_add(at->plan->entries, bz_definition_entry(definition));
    g_ptr_array_add(at->plan->definitions, definition);
    g_ptr_array_add(at->history, definition);
    g_hash_table_insert(at->live, definition->name, definition);
    return definition;
}

/* A template that was used bare, and now has a name, goes on by the named series' clock. */
static bizid_status bring_bare_along(draft *at, const bz_definition *named, bizid_error *error)
{
    const char *text = named->facts && !named->bare ? named->facts->text : "";
    const bz_definition *bare = g_hash_table_lookup(at->live, text);
    if (!bare || named->settings.mode == BZ_GAPLESS || namesake(at, text) != named) {
        return BIZID_OK;
    }
    g_autoptr(bz_definition) new = NULL;
    BZ_TRY(build(at, &(bz_change){.name = text, .template_text = text}, NULL, &new, error));
    g_autofree char *any = difference(bare, new, false);
    if (any) {
        BZ_TRY(join(at, new, error));
        enter(at, g_steal_pointer(&new));
    }
    return BIZID_OK;
}

static bizid_status plan_definition(draft *at, bz_change *change, const bz_definition *old,
                                    bizid_error *error)
{
    if (!old) {
        BZ_TRY(check_name(change, error));
    }
    g_autoptr(bz_definition) new = NULL;
    BZ_TRY(build(at, change, old, &new, error));
    change->outcome = BZ_ADDED;
    if (old) {
        BZ_TRY(compare(change, old, new, error));
    }
    if (change->outcome == BZ_UNCHANGED) {
        return BIZID_OK;
    }
    BZ_TRY(join(at, new, error));
    return bring_bare_along(at, enter(at, g_steal_pointer(&new)), error);
}

static bizid_status plan_change(draft *at, bz_change *change, bizid_error *error)
{
    if (!change->name) {
        return bz_fail(error, BIZID_INVALID, "a series needs a name");
    }
    const bz_definition *old = g_hash_table_lookup(at->live, change->name);
    if (!old && (change->action == BZ_AMEND || change->action == BZ_REMOVE)) {
        BZ_TRY(bz_catalog_find(at->catalog, change->name, &old, error));
    }
    if (change->action == BZ_REMOVE) {
        change->outcome = BZ_REMOVED;
        g_hash_table_remove(at->live, change->name);
        g_ptr_array_add(at->plan->entries, bz_removal_entry(change->name));
        return BIZID_OK;
    }
    if (change->action == BZ_AMEND && old->bare) {
        return bz_fail(error, BIZID_INVALID,
                       "%s is a bare template, which has no options; give it a name with \"bizid "
                       "series add\", and it will keep its counters",
                       old->name);
    }
    bizid_status status = plan_definition(at, change, old, error);
    /* A typo's message already quotes the template. */
    if (status != BIZID_OK && (status != BIZID_INVALID || !bz_is_template(change->name))) {
        bz_error_prefix(error, "%.150s", *change->name ? change->name : "\"\"");
    }
    return status;
}

bizid_status bz_plan_changes(bz_catalog *catalog, bz_change *changes, size_t count, int64_t now_ms,
                             bz_plan *plan, bizid_error *error)
{
    *plan = (bz_plan){
        .entries = g_ptr_array_new_with_free_func(g_free),
        .definitions = g_ptr_array_new_with_free_func((GDestroyNotify)bz_definition_free),
    };
    g_autoptr(GPtrArray) history = g_ptr_array_new();
    g_autoptr(GHashTable) live = g_hash_table_new(g_str_hash, g_str_equal);
    g_autoptr(bz_neighbours) neighbours = bz_neighbours_new(history);
    draft at = {.catalog = catalog,
                .history = history,
                .neighbours = neighbours,
                .live = live,
                .now_ms = now_ms,
                .plan = plan};
    bz_catalog_secret(catalog, at.secret);
    BZ_TRY(bz_catalog_history(catalog, history, live, &plan->length, error));
    for (size_t i = 0; i < count; i++) {
        BZ_TRY(plan_change(&at, &changes[i], error));
    }
    return BIZID_OK;
}

void bz_plan_clear(bz_plan *plan)
{
    g_clear_pointer(&plan->entries, g_ptr_array_unref);
    g_clear_pointer(&plan->definitions, g_ptr_array_unref);
}
