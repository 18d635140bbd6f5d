#include "admin/input/number_list.h"

#include "admin/input/lookup.h"
#include "base/error.h"

#include <glib.h>
#include <string.h>

enum { LINE_BYTES_MAX = 4096 };

/* What spreadsheets and database clients put between columns. No parameter can hold a space. */
static const char *const SEPARATORS[] = {",", ";", "|", "\t", "，", "；"};

typedef struct position {
    uint64_t line;
    bz_excerpt header;
    bool lettered;      /* a number might have no digit in it */
    bool prints_commas; /* or semicolons */
} position;

static bool matches(const char *pattern, bz_slice slice)
{
    g_autofree char *valid = g_utf8_make_valid(slice.text, (gssize)slice.size);
    return g_regex_match_simple(pattern, valid, G_REGEX_CASELESS, 0);
}

/* A mistyped first number must not pass for a header: so a header has no digit and, where a number
 * may have none either, it has to read like the name of a column. */
static bool is_header(const position *at, bz_slice slice)
{
    return !matches("[0-9\\x00-\\x08]", slice) &&
           (!at->lettered ||
            matches("[_ (]|^[^\\x00-\\x7f]+$|^(id|no|ref)$|number|code|serial|order|invoice",
                    slice));
}

static bool has_separator(bz_slice slice)
{
    for (size_t i = 0; i < G_N_ELEMENTS(SEPARATORS); i++) {
        if (memmem(slice.text, slice.size, SEPARATORS[i], strlen(SEPARATORS[i]))) {
            return true;
        }
    }
    return false;
}

static const char *likely_cause(bz_slice slice, bool first)
{
    if (!g_utf8_validate_len(slice.text, slice.size, NULL)) {
        return "this is not UTF-8 text; save the list as plain text in UTF-8";
    }
    if (matches("^[0-9]+([.,][0-9]+)?E\\+?[0-9]+$", slice)) {
        return "a spreadsheet has rounded it to scientific notation; export the column as text, "
               "straight from the database";
    }
    if (*slice.text == '\'' && !has_separator(slice)) {
        return "a spreadsheet has put an apostrophe before it; take that off or, if it is part of "
               "the number, put the number in double quotes";
    }
    if (has_separator(slice) || matches("[0-9]\\s+[^=]+$|^\\S+\\s+[0-9][^=]*$", slice)) {
        return "the line seems to have several columns; give only the numbers, one a line, in "
               "quotes if they hold a comma, a semicolon or a bar";
    }
    if (matches("^[0-9]+(\\.0+)?$", slice)) {
        return "if a spreadsheet has dropped leading zeros or added decimals, export the column as "
               "text";
    }
    return first ? "correct the line or, if it is a header, delete it"
                 : "correct or delete the line";
}

/* ="00417" is how exports keep a spreadsheet from taking text for a quantity. */
static bz_slice unwrap(bz_slice slice)
{
    if (slice.size > 2 && slice.text[0] == '=' && slice.text[1] == '"') {
        slice = (bz_slice){slice.text + 1, slice.size - 1};
    }
    return bz_text_trim(bz_text_unquote(slice));
}

static bool may_hold_more(bz_slice slice)
{
    return *slice.text == '\'' || has_separator(slice);
}

static bizid_status check_parameters(G_GNUC_UNUSED void *context, const bz_found *found,
                                     G_GNUC_UNUSED bizid_error *error)
{
    for (const bizid_pair *pair = found->reading ? found->reading->params : NULL;
         pair && pair->name; pair++) {
        if (may_hold_more(bz_text_of(pair->value))) {
            return BIZID_CONFLICT;
        }
    }
    return BIZID_OK;
}

/* A parameter would swallow another column or a spreadsheet's apostrophe, and the wrong counter be
 * raised. So outside quotes, such a character must be the template's own. */
static bool holds_more(const bz_number_list *list, bz_slice line, bz_slice number)
{
    bool one_field =
        line.size != number.size && !memchr(number.text, line.text[line.size - 1], number.size);
    if (one_field || !may_hold_more(number)) {
        return false;
    }
    bz_lookup lookup = {list->definitions, .now_ms = g_get_real_time() / 1000,
                        .visit = check_parameters};
    bizid_status status = bz_lookup_qualified(&lookup, number, NULL);
    return status == BIZID_CONFLICT || status == BIZID_NOT_FOUND;
}

static bizid_status read_line(bz_number_list *list, position *at, bz_slice line, bizid_error *error)
{
    line = bz_text_trim(line);
    if (line.size > LINE_BYTES_MAX) {
        return bz_fail(error, BIZID_INVALID, "it is too long to be a number; give one a line");
    }
    /* Spreadsheets save empty columns too. */
    while (!at->prints_commas && line.size &&
           (line.text[line.size - 1] == ',' || line.text[line.size - 1] == ';')) {
        line.size--;
    }
    bz_slice number = unwrap(line);
    if (number.size == 0) {
        return BIZID_OK;
    }
    bool first = list->numbers == 0;
    if (holds_more(list, line, number) && !(first && is_header(at, number))) {
        return bz_fail(error, BIZID_INVALID, "\"%s\": %s", bz_excerpt_of(line.text, line.size).text,
                       likely_cause(number, first));
    }
    /* A template may print quotes or spaces of its own. */
    if (list->accept(list->context, number, NULL) == BIZID_OK ||
        (line.size != number.size && list->accept(list->context, line, NULL) == BIZID_OK)) {
        list->numbers++;
        return BIZID_OK;
    }
    bizid_error cause;
    if (list->accept(list->context, number, &cause) != BIZID_NOT_FOUND) {
        return bz_fail(error, BIZID_INVALID, "%s", cause.message);
    }
    if (first && is_header(at, number)) {
        at->header = bz_excerpt_of(number.text, number.size);
        return BIZID_OK;
    }
    return bz_fail(error, BIZID_INVALID, "%s; %s", cause.message, likely_cause(number, first));
}

/* Where lines end with a carriage return alone, the reader gives them all as one. */
static bizid_status read_lines(bz_number_list *list, position *at, bz_slice slice,
                               bizid_error *error)
{
    const char *start = slice.text;
    const char *end = start + slice.size;
    while (end > start && (end[-1] == '\n' || end[-1] == '\r')) {
        end--;
    }
    for (const char *stop = NULL; stop != end; start = stop + (stop != end)) {
        stop = memchr(start, '\r', (size_t)(end - start));
        stop = stop ? stop : end;
        at->line++;
        BZ_TRY(read_line(list, at, (bz_slice){start, (size_t)(stop - start)}, error));
    }
    return BIZID_OK;
}

bizid_status bz_number_list_read(bz_number_list *list, bizid_error *error)
{
    position at = {0};
    for (guint i = 0; i < list->definitions->len; i++) {
        const bz_template_facts *facts = ((bz_definition *)list->definitions->pdata[i])->facts;
        at.lettered |= facts && strcasestr(facts->text, ":base");
        at.prints_commas |= facts && strpbrk(facts->text, ",;");
    }
    bz_slice slice = {0};
    while ((slice.text = list->read(list->read_context, &slice.size))) {
        if (at.line == 0 && bz_text_is_utf16(slice)) {
            return bz_fail(error, BIZID_INVALID,
                           "line 1: the list is in UTF-16; save it as UTF-8, or pass it through "
                           "\"iconv -f UTF-16 -t UTF-8\"");
        }
        if (read_lines(list, &at, slice, error) != BIZID_OK) {
            bz_error_prefix(error, "line %" G_GUINT64_FORMAT, at.line);
            return BIZID_INVALID;
        }
    }
    if (slice.size == SIZE_MAX) {
        return bz_fail(error, BIZID_FAILED,
                       "the list could not be read past line %" G_GUINT64_FORMAT
                       "; nothing was changed",
                       at.line);
    }
    if (list->numbers == 0 && list->if_empty) {
        bool headed = at.header.text[0];
        return bz_fail(error, BIZID_INVALID, "the list holds no number%s%s%s; %s",
                       headed ? ", only \"" : "", at.header.text,
                       headed ? "\", which reads as a header" : "", list->if_empty);
    }
    return BIZID_OK;
}
