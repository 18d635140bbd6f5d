/* Civil dates and the periods that counters run for. Nothing here knows of time zones. */
#ifndef BZ_FORMAT_TIME_CALENDAR_H
#define BZ_FORMAT_TIME_CALENDAR_H

#include <bizid/bizid.h>

/* Minutes from 2000-01-01T00:00 by the wall clock. Dates run from 0 up to BZ_MINUTE_END. */
typedef int32_t bz_minute;

enum {
    BZ_FIRST_YEAR = 2000,
    BZ_LAST_YEAR = 2099,
    BZ_DAY_MINUTES = 1440,
    BZ_MINUTE_END = 36525 * BZ_DAY_MINUTES,
    BZ_DATE_TEXT_SIZE = 17
};

/* From coarse to fine. */
typedef enum bz_unit {
    BZ_NEVER,
    BZ_YEAR,
    BZ_WEEK_YEAR,
    BZ_FISCAL_YEAR,
    BZ_MONTH,
    BZ_WEEK,
    BZ_DAY,
    BZ_HOUR,
    BZ_MINUTE,
    BZ_UNITS
} bz_unit;

typedef struct bz_month_day {
    int month;
    int day;
} bz_month_day;

typedef struct bz_civil {
    int year;
    int month;
    int day;
    int hour;
    int minute;
} bz_civil;

/* As --reset spells it. */
const char *bz_unit_name(bz_unit unit);

bz_civil bz_civil_from_minute(bz_minute minute);
bz_minute bz_minute_from_civil(bz_civil civil);
bz_minute bz_midnight(int year, int month, int day);
/* Days from 2000-01-01, for any year from 1601 to 9999. */
int bz_day_number(int year, int month, int day);
bool bz_civil_exists(bz_civil civil);

/* The first minute of the period that holds `minute`, and of the period after it. These may lie
 * outside the range of dates. `fiscal_start` matters to BZ_FISCAL_YEAR alone. */
bz_minute bz_period_start(bz_unit unit, bz_month_day fiscal_start, bz_minute minute);
bz_minute bz_period_end(bz_unit unit, bz_month_day fiscal_start, bz_minute minute);

/* The Thursday of the ISO week, whose year is the week's year. */
bz_minute bz_week_thursday(bz_minute minute);

/* 2024, 2024-01, 2024-01-01 or 2024-01-01T09:30, as suits `unit`; nothing for BZ_NEVER. Returns
 * the length. */
size_t bz_minute_text(bz_minute minute, bz_unit unit, char text[BZ_DATE_TEXT_SIZE]);

#endif
