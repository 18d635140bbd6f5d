#include "format/time/time_text.h"

#include "base/error.h"
#include "format/template/characters.h"

static bool take_number(const char **cursor, int least_digits, int most_digits, int *value)
{
    int digits = 0;
    for (*value = 0; digits < most_digits && g_ascii_isdigit(**cursor); digits++) {
        *value = *value * 10 + (*(*cursor)++ - '0');
    }
    return digits >= least_digits;
}

static bool take_one_of(const char **cursor, const char *choices)
{
    bool found = **cursor && strchr(choices, **cursor);
    *cursor += found;
    return found;
}

static bool take_date(const char **cursor, bz_civil *civil)
{
    if (!take_number(cursor, 4, 4, &civil->year)) {
        return false;
    }
    const char separator[] = {**cursor, '\0'};
    if (!take_one_of(cursor, "-/.")) {
        return take_number(cursor, 2, 2, &civil->month) && take_number(cursor, 2, 2, &civil->day);
    }
    return take_number(cursor, 1, 2, &civil->month) && take_one_of(cursor, separator) &&
           take_number(cursor, 1, 2, &civil->day);
}

static bool take_seconds(const char **cursor, int *millisecond)
{
    int second = 0;
    if (!take_number(cursor, 2, 2, &second) || second > 60) {
        return false;
    }
    *millisecond = MIN(second, 59) * 1000; /* a leap second stays in its minute */
    if (!take_one_of(cursor, ".,")) {
        return true;
    }
    const char *fraction = *cursor;
    for (int worth = 100; g_ascii_isdigit(**cursor); worth /= 10) {
        *millisecond += (*(*cursor)++ - '0') * worth;
    }
    return *cursor > fraction;
}

static bool read_time(const char *cursor, bz_time *time)
{
    if (!take_date(&cursor, &time->civil)) {
        return false;
    }
    if (!*cursor) {
        return true;
    }
    if (!take_one_of(&cursor, "Tt ") || !take_number(&cursor, 1, 2, &time->civil.hour) ||
        !take_one_of(&cursor, ":") || !take_number(&cursor, 2, 2, &time->civil.minute) ||
        (take_one_of(&cursor, ":") && !take_seconds(&cursor, &time->millisecond))) {
        return false;
    }
    take_one_of(&cursor, " ");
    time->has_offset = *cursor != '\0';
    return !time->has_offset || bz_offset_parse(cursor, &time->offset_minutes);
}

bizid_status bz_time_parse(const char *text, bz_time *time, bizid_error *error)
{
    char trimmed[64] = "";
    bz_slice slice = bz_trim(text);
    if (slice.size < sizeof trimmed) {
        memcpy(trimmed, slice.text, slice.size);
    }
    *time = (bz_time){0};
    if (!read_time(trimmed, time)) {
        return bz_fail(error, BIZID_INVALID,
                       "cannot read the date \"%s\"; write it as 2024-01-31, 20240131, 2024/1/31 "
                       "or 2024-01-31T09:30:00+08:00",
                       BZ_SHOWN(text));
    }
    if (!bz_civil_exists(time->civil)) {
        return bz_fail(error, BIZID_INVALID,
                       "date \"%s\" does not exist; the order is year, month, day", BZ_SHOWN(text));
    }
    return BIZID_OK;
}

int64_t bz_time_instant(const bz_time *time)
{
    const bz_civil *civil = &time->civil;
    int64_t days = bz_day_number(civil->year, civil->month, civil->day);
    int64_t minutes = (days * 24 + civil->hour) * 60 + civil->minute - time->offset_minutes;
    return BZ_YEAR_2000_MS + minutes * 60000 + time->millisecond;
}

bool bz_offset_parse(const char *text, int *minutes)
{
    int sign = *text == '-' ? -1 : 1;
    int hour = 0;
    int minute = 0;
    if (!take_one_of(&text, "Zz")) {
        if (!take_one_of(&text, "+-") || !take_number(&text, 1, 2, &hour)) {
            return false;
        }
        if ((take_one_of(&text, ":") || *text) && !take_number(&text, 2, 2, &minute)) {
            return false;
        }
    }
    *minutes = sign * (hour * 60 + minute);
    return !*text && hour < 24 && minute < 60;
}

bool bz_month_day_parse(const char *text, bz_month_day *day)
{
    enum { COMMON_YEAR = 2001 };
    return take_number(&text, 1, 2, &day->month) && take_one_of(&text, "-") &&
           take_number(&text, 1, 2, &day->day) && !*text &&
           bz_civil_exists((bz_civil){.year = COMMON_YEAR, .month = day->month, .day = day->day});
}
