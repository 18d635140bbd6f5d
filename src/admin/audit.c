#include "admin/records.h"
#include "admin/report.h"
#include "admin/void.h"
#include "base/error.h"
#include "client/handle.h"
#include "format/parse/counter_name.h"
#include "issue/request_details.h"

#include <string.h>

typedef struct totals {
    char first[BIZID_NUMBER_MAX + 1];
    char last[BIZID_NUMBER_MAX + 1];
    uint64_t issued;
    uint64_t voided;
    uint64_t lost;
} totals;

typedef struct audit {
    bz_runtime *runtime;
    const bz_definition *definition;
    const bizid_pair *params;
    bz_minute date; /* -1 for any */
    bool (*visit)(void *context, const bizid_entry *entry);
    void *context;
    bool wanted; /* the visitor has not had enough */
    GArray *counters;
    GStringChunk *strings;
    totals all;
    bizid_status status; /* of reading an entry */
    bizid_error *error;
} audit;

/* One counter's ledger, while it is read. */
typedef struct ledger {
    audit *whole;
    const bz_counter *counter;
    char *label;
    uint64_t expected; /* the next serial to account for */
    totals own;
} ledger;

/* ---- Choosing counters ---- */

static bool collect_counter(void *context, const bz_record *record)
{
    audit *whole = context;
    const bz_counter *counter = &record->counter;
    const bz_template *template = whole->definition->template;
    bool in_period = whole->date < 0 || whole->definition->facts->reset == BZ_NEVER ||
                     (counter->period <= whole->date &&
                      whole->date < bz_template_period_end(template, MAX(counter->period, 0)));
    if (bz_has_entries(counter) && in_period && bz_counter_belongs(template, counter->name)) {
        bz_counter kept = bz_record_copy(record, whole->strings).counter;
        g_array_append_val(whole->counters, kept);
    }
    return true;
}

static int compare_counters(const void *left, const void *right)
{
    const bz_counter *a = left;
    const bz_counter *b = right;
    return a->period != b->period ? (a->period > b->period ? 1 : -1) : strcmp(a->name, b->name);
}

/* Binds the parameters that the audit was given, and takes the rest from `others`. */
static bizid_status bind_given(const audit *whole, const bizid_pair *others, bz_minute minute,
                               bz_binding *binding, bizid_error *error)
{
    g_autoptr(GArray) params = g_array_new(true, true, sizeof(bizid_pair));
    for (const bizid_pair *pair = whole->params; pair && pair->name; pair++) {
        g_array_append_vals(params, pair, 1);
    }
    for (const bizid_pair *pair = others; pair->name; pair++) {
        if (!bz_pairs_find(whole->params, pair->name)) {
            g_array_append_vals(params, pair, 1);
        }
    }
    return bz_bind(whole->definition->template, (void *)params->data, minute, binding, error);
}

static bizid_status scan_ledger(const audit *whole, const bz_counter *counter,
                                bool (*visit)(void *context, const bz_record *record),
                                void *context)
{
    bz_scan entries = {
        BZ_RECORD_ENTRY, .counter = counter->name, counter->ledger_first, counter->next, visit,
        context};
    return bz_read_records(whole->runtime, entries, whole->error);
}

static bool keep_details(void *details, const bz_record *record)
{
    bz_request_details_clear(details);
    bz_request_details_read(record->entry.details, details, NULL);
    return false;
}

/* A counter has the given parameters if putting them in its first request leads back to it. */
static bizid_status has_given_params(audit *whole, const bz_counter *counter, bool *has)
{
    *has = !whole->params || !whole->params->name;
    if (*has) {
        return BIZID_OK;
    }
    g_auto(bz_request_details) details = {0};
    BZ_TRY(scan_ledger(whole, counter, keep_details, &details));
    const bizid_pair *others = details.count ? details.params : whole->definition->facts->samples;
    bz_binding binding;
    *has = bind_given(whole, others, details.count ? details.minute : MAX(counter->period, 0),
                      &binding, NULL) == BIZID_OK &&
           g_str_equal(binding.name, counter->name);
    return BIZID_OK;
}

/* ---- Reading ledgers ---- */

static void add_totals(totals *sum, const totals *more)
{
    if (!sum->first[0]) {
        g_strlcpy(sum->first, more->first, sizeof sum->first);
    }
    if (more->last[0]) {
        g_strlcpy(sum->last, more->last, sizeof sum->last);
    }
    sum->issued += more->issued;
    sum->voided += more->voided;
    sum->lost += more->lost;
}

static void account_for(ledger *book, const bz_binding *binding, bizid_entry entry)
{
    audit *whole = book->whole;
    bizid_number number;
    bz_layout_print(&binding->layout, whole->definition->scrambler, book->expected, &number);
    if (!book->own.first[0]) {
        memcpy(book->own.first, number.text, number.length + 1);
    }
    memcpy(book->own.last, number.text, number.length + 1);
    entry.counter = book->label;
    entry.number = number.text;
    entry.serial = (int64_t)book->expected++;
    whole->wanted = !whole->visit || whole->visit(whole->context, &entry);
}

static void account_for_lost(ledger *book, uint64_t end)
{
    bz_binding binding;
    if (book->expected < end &&
        bz_counter_binding(book->whole->definition->template, book->counter->name, &binding)) {
        for (; book->whole->wanted && book->expected < MIN(end, binding.end); book->own.lost++) {
            account_for(book, &binding, (bizid_entry){.state = "lost", .key = ""});
        }
    }
}

static bizid_status account_for_entry(ledger *book, const bz_ledger_entry *record,
                                      bizid_error *error)
{
    g_auto(bz_request_details) details = {0};
    bz_binding binding;
    BZ_TRY(bz_request_details_read(record->details, &details, error));
    BZ_TRY(bz_request_details_bind(&details, book->whole->definition, &binding, error));
    bizid_entry entry = {.state = record->void_details ? "void" : "issued",
                         .key = details.key ? details.key : "",
                         .issued_at_ms = details.issued_at_ms};
    json_t *void_details =
        record->void_details ? bz_void_details_read(record->void_details, &entry) : NULL;
    ++*(record->void_details ? &book->own.voided : &book->own.issued);
    book->expected = record->serial;
    account_for(book, &binding, entry);
    json_decref(void_details);
    return BIZID_OK;
}

static bool visit_entry(void *context, const bz_record *record)
{
    ledger *book = context;
    audit *whole = book->whole;
    account_for_lost(book, record->entry.serial);
    if (whole->wanted) {
        whole->status = account_for_entry(book, &record->entry, whole->error);
    }
    return whole->wanted && whole->status == BIZID_OK;
}

static json_t *describe_totals(const char *kind, const char *name, const totals *sum)
{
    return json_pack("{ss ss? ss? sI sI sI}", kind, name, "first",
                     sum->first[0] ? sum->first : NULL, "last", sum->last[0] ? sum->last : NULL,
                     "issued", (json_int_t)sum->issued, "void", (json_int_t)sum->voided, "lost",
                     (json_int_t)sum->lost);
}

static bizid_status read_ledger(audit *whole, const bz_counter *counter, json_t *summaries)
{
    bool chosen = false;
    BZ_TRY(has_given_params(whole, counter, &chosen));
    if (!chosen) {
        return BIZID_OK;
    }
    g_autofree char *label = bz_counter_label(whole->definition->template, counter->name);
    ledger book = {whole, counter, label, .expected = counter->ledger_first};
    BZ_TRY(scan_ledger(whole, counter, visit_entry, &book));
    BZ_TRY(whole->status);
    account_for_lost(&book, counter->next);
    add_totals(&whole->all, &book.own);
    json_array_append_new(summaries, describe_totals("counter", label, &book.own));
    return BIZID_OK;
}

static bizid_status read_request(audit *whole, const bizid_request *request, bizid_error *error)
{
    const bz_definition *definition = whole->definition;
    if (definition->settings.mode != BZ_GAPLESS) {
        return bz_fail(error, BIZID_INVALID,
                       "%s keeps no ledger, because it is not gapless; \"bizid status\" shows its "
                       "counters",
                       definition->name);
    }
    if (request && request->date) {
        BZ_TRY(bz_date_parse(request->date, definition->zone, &whole->date, error));
    }
    whole->params = request ? request->params : NULL;
    bz_binding binding;
    return bind_given(whole, definition->facts->samples, BZ_MINUTE_END / 2, &binding, error);
}

/* A scan passes over what is missing, and the audit would look whole without its ledgers. */
static bizid_status check_none_missing(bz_runtime *runtime, bizid_error *error)
{
    g_auto(bz_assessment) assessment = {0};
    BZ_TRY(bz_assess(runtime, &assessment, error));
    if (assessment.damage.parts_missing) {
        return bz_fail(error, BIZID_STOPPED,
                       "part of the store is missing, so the audit would be incomplete; run "
                       "\"bizid recover\" first");
    }
    return BIZID_OK;
}

bizid_status bizid_audit(bizid_series *series, const bizid_request *request,
                         bool (*visit)(void *context, const bizid_entry *entry), void *context,
                         char **summary_json, bizid_error *error)
{
    g_autoptr(GArray) counters = g_array_new(false, false, sizeof(bz_counter));
    g_autoptr(GStringChunk) strings = g_string_chunk_new(4096);
    audit whole = {.date = -1,
                   .visit = visit,
                   .context = context,
                   .wanted = true,
                   .counters = counters,
                   .strings = strings,
                   .error = error};
    BZ_TRY(bz_runtime_get(series->store, &whole.runtime, error));
    BZ_TRY(bz_series_definition(series, &whole.definition, error));
    BZ_TRY(read_request(&whole, request, error));
    BZ_TRY(check_none_missing(whole.runtime, error));
    bz_scan stored = {BZ_RECORD_COUNTER, whole.definition->groups, .visit = collect_counter,
                      .context = &whole};
    BZ_TRY(bz_read_records(whole.runtime, stored, error));
    g_array_sort(counters, compare_counters);

    json_auto_t *summaries = json_array();
    for (guint i = 0; whole.wanted && i < counters->len; i++) {
        BZ_TRY(read_ledger(&whole, &g_array_index(counters, bz_counter, i), summaries));
    }
    json_t *summary = describe_totals("series", whole.definition->name, &whole.all);
    json_object_set(summary, "counters", summaries);
    return bz_report(summary, summary_json);
}
