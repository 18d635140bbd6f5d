#include "format/template/date_syntax.h"

typedef struct spelling {
    const char *text;
    bz_date_part part;
} spelling;

static const spelling whole_fields[] = {
    {"doy", BZ_PART_DAY_OF_YEAR},
    {"week", BZ_PART_WEEK},
    {"weekyear", BZ_PART_WEEK_YEAR},
    {"weekyear:yyyy", BZ_PART_WEEK_YEAR},
    {"weekyear:yy", BZ_PART_SHORT_WEEK_YEAR},
    {"fy", BZ_PART_FISCAL_YEAR},
    {"fy:end", BZ_PART_FISCAL_END},
    {"fy:end:yyyy", BZ_PART_FISCAL_END},
    {"fy:end:yy", BZ_PART_SHORT_FISCAL_END},
};

static const spelling letter_runs[] = {
    {"yyyy", BZ_PART_YEAR}, {"yy", BZ_PART_SHORT_YEAR}, {"MM", BZ_PART_MONTH},
    {"dd", BZ_PART_DAY},    {"HH", BZ_PART_HOUR},
};

static size_t run_length(const char *text)
{
    size_t length = 1;
    while (bz_upper(text[length]) == bz_upper(text[0])) {
        length++;
    }
    return length;
}

static bool read_run(const char *text, size_t length, bz_date_part *part)
{
    for (size_t i = 0; i < G_N_ELEMENTS(letter_runs); i++) {
        if (strlen(letter_runs[i].text) == length &&
            bz_equal_ignoring_case(text, letter_runs[i].text, length)) {
            *part = letter_runs[i].part;
            return true;
        }
    }
    return false;
}

static size_t separator_length(const char *text)
{
    if (text[0] == 'T' && bz_upper(text[1]) == 'H') {
        return 1;
    }
    size_t length = 0;
    while (text[length] && !g_ascii_isalnum(text[length])) {
        length++;
    }
    return length;
}

static size_t read_pattern(const char *body, bool after_hour, bz_date_token *tokens)
{
    size_t count = 0;
    for (const char *at = body; *at; count++) {
        if (count == BZ_FIELDS_MAX) {
            return 0;
        }
        bz_date_token *token = &tokens[count];
        *token = (bz_date_token){.separator = {at, count ? separator_length(at) : 0}};
        if (token->separator.size) {
            at += token->separator.size;
            continue;
        }
        size_t length = run_length(at);
        if (!read_run(at, length, &token->part)) {
            return 0;
        }
        if (token->part == BZ_PART_MONTH && after_hour) {
            token->part = BZ_PART_MINUTE;
        }
        after_hour = token->part == BZ_PART_HOUR;
        at += length;
    }
    return count;
}

/* The year in which it starts, then perhaps a separator and the year in which it ends. */
static size_t read_fiscal_years(const char *pattern, bz_date_token *tokens)
{
    size_t count = read_pattern(pattern, false, tokens);
    if (count != 1 && count != 3) {
        return 0;
    }
    for (size_t i = 0; i < count; i++) {
        bool is_separator = tokens[i].separator.size > 0;
        if (is_separator != (i == 1) || tokens[i].part > BZ_PART_SHORT_YEAR) {
            return 0;
        }
        bool is_short = tokens[i].part == BZ_PART_SHORT_YEAR;
        tokens[i].part = (i == 0 ? BZ_PART_FISCAL_YEAR : BZ_PART_FISCAL_END) + is_short;
    }
    return count;
}

static bool begins_with(const char *body, const char *prefix)
{
    return g_ascii_strncasecmp(body, prefix, strlen(prefix)) == 0;
}

size_t bz_date_tokens(const char *body, bool after_hour, bz_date_token tokens[BZ_FIELDS_MAX])
{
    for (size_t i = 0; i < G_N_ELEMENTS(whole_fields); i++) {
        if (g_ascii_strcasecmp(body, whole_fields[i].text) == 0) {
            tokens[0] = (bz_date_token){.part = whole_fields[i].part};
            return 1;
        }
    }
    return begins_with(body, "fy:") ? read_fiscal_years(body + strlen("fy:"), tokens)
                                    : read_pattern(body, after_hour, tokens);
}

static bool resembles_pattern(const char *body)
{
    g_autofree char *lower = g_ascii_strdown(body, -1);
    if (strstr(lower, "yyy") || strstr(lower, "yymm") || strstr(lower, "mmdd") || *lower == '%') {
        return true;
    }
    bool has_pair =
        strstr(lower, "yy") || strstr(lower, "mm") || strstr(lower, "dd") || strstr(lower, "hh");
    return has_pair && !lower[strspn(lower, "ymdh-/.:_ " G_CSET_DIGITS)];
}

/* The pattern with each run of letters at its proper length, and all else left out. */
static char *mend_pattern(const char *body)
{
    GString *mended = g_string_new("");
    for (const char *at = body; *at && *at != ':'; at += run_length(at)) {
        for (size_t i = 0; i < G_N_ELEMENTS(letter_runs); i++) {
            bool too_long = letter_runs[i].part == BZ_PART_YEAR && run_length(at) == 2;
            if (bz_upper(*at) == bz_upper(*letter_runs[i].text) && !too_long) {
                g_string_append(mended, letter_runs[i].text);
                break;
            }
        }
        if (mended->len && strchr("-/._", *at)) {
            g_string_append_c(mended, *at);
        }
    }
    return g_string_free(mended, FALSE);
}

char *bz_date_advice(const char *body)
{
    if (begins_with(body, "fy:")) {
        return g_strdup("write {fy:yyyy}, {fy:yy-yy}, {fy:yyyy-yy} or {fy:end:yy}");
    }
    if (begins_with(body, "weekyear:")) {
        return g_strdup("write {weekyear} or {weekyear:yy}");
    }
    if (begins_with(body, "week:") || begins_with(body, "doy:")) {
        return g_strdup("write {week} or {doy}, which have widths of their own");
    }
    g_autofree char *lower = g_ascii_strdown(body, -1);
    if (strstr(lower, "mmss") || strstr(lower, "mm:ss")) {
        return g_strdup("dates go no finer than the minute, as in {yyyyMMddHHmm}; the serial "
                        "tells apart the numbers of one minute");
    }
    if (!resembles_pattern(body)) {
        return NULL;
    }
    g_autofree char *mended = mend_pattern(body);
    return g_strdup_printf("did you mean {%s}?", *mended ? mended : "yyyyMMdd");
}
