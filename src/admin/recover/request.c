#include "admin/recover/request.h"

#include "base/error.h"
#include "format/template/characters.h"

#define GIVE_THE_LIST                                                                              \
    "export the numbers in your own database, one a line, and run \"bizid recover - < "            \
    "numbers.txt\""

static int compare_names(const void *left, const void *right, G_GNUC_UNUSED void *context)
{
    return strcmp(left, right);
}

static bizid_status add_flag(bz_recovery_request *request, const char *series, bz_series_flag flag,
                             bizid_error *error)
{
    const bz_series_flag *earlier = g_tree_lookup(request->flags, series);
    if (earlier && (earlier->unused != flag.unused || earlier->skip != flag.skip)) {
        return bz_fail(error, BIZID_INVALID, "%s has two of --unused and --skip; keep one",
                       BZ_SHOWN(series));
    }
    g_tree_insert(request->flags, g_strdup(series), g_memdup2(&flag, sizeof flag));
    return BIZID_OK;
}

/* At the last "=", since a bare template is a name too. */
static bizid_status add_skip(bz_recovery_request *request, const char *text, bizid_error *error)
{
    const char *equals = strrchr(text, '=');
    guint64 skip = 0;
    if (!equals || !g_ascii_string_to_unsigned(equals + 1, 10, 0, INT64_MAX, &skip, NULL)) {
        return bz_fail(error, BIZID_INVALID,
                       "--skip \"%s\" is not a series and a whole number; write --skip SERIES=N",
                       BZ_SHOWN(text));
    }
    g_autofree char *series = g_strndup(text, (size_t)(equals - text));
    return add_flag(request, series, (bz_series_flag){.skip = skip}, error);
}

static bizid_status read_option(bz_recovery_request *request, const char *name, const char *value,
                                bizid_error *error)
{
    if (g_str_equal(name, "unused")) {
        return add_flag(request, value, (bz_series_flag){.unused = true}, error);
    }
    if (g_str_equal(name, "skip")) {
        return add_skip(request, value, error);
    }
    if (g_str_equal(name, "incr-values") && !request->incr_values) {
        request->incr_values = value;
        return BIZID_OK;
    }
    if (g_str_equal(name, "intact") &&
        (g_str_equal(value, "true") || g_str_equal(value, "false"))) {
        request->intact = g_str_equal(value, "true");
        return BIZID_OK;
    }
    return bz_fail(error, BIZID_INVALID,
                   "the option \"%s\" is unknown, repeated or unfit; a recovery takes intact (true "
                   "or false), unused, skip, and one incr-values",
                   BZ_SHOWN(name));
}

bizid_status bz_recovery_request_read(const bizid_recovery *basics, const bizid_pair *options,
                                      bz_recovery_request *request, bizid_error *error)
{
    *request = (bz_recovery_request){.basics = basics ? *basics : (bizid_recovery){0},
                                     .flags = g_tree_new_full(compare_names, NULL, g_free, g_free)};
    for (const bizid_pair *pair = options; pair && pair->name; pair++) {
        BZ_TRY(read_option(request, pair->name, pair->value ? pair->value : "", error));
    }
    basics = &request->basics;
    if (request->intact && (basics->evidence || basics->skip || basics->definitions ||
                            bz_request_names_series(request))) {
        return bz_fail(
            error, BIZID_INVALID,
            "--intact says that nothing was lost, and so takes no list, --skip, --unused, "
            "--incr-values or --definitions; give it alone, or leave it out");
    }
    return BIZID_OK;
}

void bz_recovery_request_clear(bz_recovery_request *request)
{
    g_clear_pointer(&request->flags, g_tree_unref);
}

bool bz_request_names_series(const bz_recovery_request *request)
{
    return request->incr_values || g_tree_nnodes(request->flags) > 0;
}

bool bz_request_is_for_incr(const bz_recovery_request *request)
{
    const bizid_recovery *basics = &request->basics;
    return bz_request_names_series(request) && !basics->evidence && !basics->skip &&
           !basics->definitions &&
           g_tree_nnodes(request->flags) == (g_tree_lookup(request->flags, BZ_INCR_SERIES) != NULL);
}

static bizid_status check_intact(const bz_damage *damage, bizid_error *error)
{
    const char *reason = damage->absent          ? "there is no store at this address"
                         : damage->parts_missing ? "counters are missing"
                         : damage->rolled_back   ? "a host has seen the store further on"
                         : damage->lost_writes
                             ? "the store has lost writes, or a recovery of it was cut short"
                             : NULL;
    return reason ? bz_fail(error, BIZID_INVALID,
                            "%s, so --intact could repeat numbers; " GIVE_THE_LIST, reason)
                  : BIZID_OK;
}

bizid_status bz_recovery_request_check(const bz_recovery_request *request,
                                       const bz_assessment *assessment, bizid_error *error)
{
    const bizid_recovery *basics = &request->basics;
    const bz_damage *damage = &assessment->damage;
    if (damage->retired) {
        return bz_fail(error, BIZID_STOPPED,
                       "the store was retired when it was copied to %s, and recovering it would "
                       "repeat that store's numbers; use that store",
                       damage->successor);
    }
    if (damage->copy_unfinished && !basics->evidence) {
        return bz_fail(error, BIZID_INVALID,
                       "a copy into this store was cut short, so it is not intact, and no skip can "
                       "be known to be enough; run the same \"bizid copy\" again or, if its source "
                       "is lost, \"bizid recover - < numbers.txt\"");
    }
    if (request->intact) {
        return check_intact(damage, error);
    }
    bool says_nothing = !basics->skip && !bz_request_names_series(request);
    if (!basics->evidence && (damage->parts_missing || damage->absent) &&
        (basics->skip || says_nothing)) {
        return bz_fail(
            error, BIZID_INVALID,
            "counters are missing, so no one skip can be known to be enough; " GIVE_THE_LIST
            ", or give --skip SERIES=N for each series, with N more than any of its counters has "
            "ever issued");
    }
    if (!basics->evidence && says_nothing) {
        return bz_fail(error, BIZID_INVALID,
                       "recovery needs to know how far the counters had gone; " GIVE_THE_LIST
                       ", or use --skip N, with N more than any counter can have lost. After a "
                       "planned move that lost nothing, use --intact");
    }
    if (damage->absent && !basics->evidence && !basics->definitions) {
        return bz_fail(error, BIZID_INVALID,
                       "there is no store at this address; correct it or, if the store is lost, "
                       "give --definitions with a file from \"bizid series export\", and a list");
    }
    if (damage->catalog_stopped && assessment->entries->len == 0 && !basics->definitions &&
        !bz_request_is_for_incr(request)) {
        return bz_fail(error, BIZID_INVALID,
                       "the series are lost, and this host has no copy; recover from a host that "
                       "has used the store, or give --definitions with a file from \"bizid series "
                       "export\"");
    }
    return BIZID_OK;
}
