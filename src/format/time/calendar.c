#include "format/time/calendar.h"

#include "base/digits.h"

/* Years are counted from 1 March 1600, so that a leap day ends its year and nothing is negative. */
enum {
    BASE_YEAR = 1600,
    DAYS_TO_2000 = 146037,
    DAYS_IN_400_YEARS = 146097,
    DAYS_IN_4_YEARS = 1461,
    WEEK_MINUTES = 7 * BZ_DAY_MINUTES,
    A_MONDAY = 2 * BZ_DAY_MINUTES
};

const char *bz_unit_name(bz_unit unit)
{
    static const char *const names[BZ_UNITS] = {
        "never", "year", "week-year", "fiscal-year", "month", "week", "day", "hour", "minute"};
    return names[unit];
}

static bz_minute round_down(bz_minute minute, int step)
{
    int over = minute % step;
    return minute - (over < 0 ? over + step : over);
}

int bz_day_number(int year, int month, int day)
{
    int years = year - BASE_YEAR - (month < 3);
    int months = (month + 9) % 12;
    int leap_days = years / 4 - years / 100 + years / 400;
    return years * 365 + leap_days + (153 * months + 2) / 5 + day - 1 - DAYS_TO_2000;
}

bz_minute bz_midnight(int year, int month, int day)
{
    return bz_day_number(year, month, day) * BZ_DAY_MINUTES;
}

bz_minute bz_minute_from_civil(bz_civil civil)
{
    return bz_midnight(civil.year, civil.month, civil.day) + civil.hour * 60 + civil.minute;
}

bz_civil bz_civil_from_minute(bz_minute minute)
{
    unsigned minutes = (unsigned)(minute + DAYS_TO_2000 * BZ_DAY_MINUTES);
    unsigned quarter_days = minutes / BZ_DAY_MINUTES * 4 + 3;
    unsigned centuries = quarter_days / DAYS_IN_400_YEARS;
    unsigned in_century = quarter_days % DAYS_IN_400_YEARS | 3;
    unsigned in_year = in_century % DAYS_IN_4_YEARS / 4;
    unsigned months = (5 * in_year + 2) / 153;
    return (bz_civil){
        .year = (int)(BASE_YEAR + centuries * 100 + in_century / DAYS_IN_4_YEARS + (months >= 10)),
        .month = (int)(months < 10 ? months + 3 : months - 9),
        .day = (int)(in_year - (153 * months + 2) / 5 + 1),
        .hour = (int)(minutes % BZ_DAY_MINUTES / 60),
        .minute = (int)(minutes % 60),
    };
}

bool bz_civil_exists(bz_civil civil)
{
    return civil.year > BASE_YEAR && civil.month >= 1 && civil.month <= 12 && civil.day >= 1 &&
           bz_day_number(civil.year, civil.month, civil.day) <
               bz_day_number(civil.year + civil.month / 12, civil.month % 12 + 1, 1) &&
           civil.hour >= 0 && civil.hour < 24 && civil.minute >= 0 && civil.minute < 60;
}

static bz_minute monday(bz_minute minute)
{
    return round_down(minute - A_MONDAY, WEEK_MINUTES) + A_MONDAY;
}

bz_minute bz_week_thursday(bz_minute minute)
{
    return monday(minute) + 3 * BZ_DAY_MINUTES;
}

/* The first minute of the period that holds `minute`, or with `later` at 1, of the next. */
static bz_minute boundary(bz_unit unit, bz_month_day fiscal_start, bz_minute minute, int later)
{
    switch (unit) {
    case BZ_YEAR:
        return bz_midnight(bz_civil_from_minute(minute).year + later, 1, 1);
    case BZ_WEEK_YEAR:
        return monday(
            bz_midnight(bz_civil_from_minute(bz_week_thursday(minute)).year + later, 1, 4));
    case BZ_FISCAL_YEAR: {
        int year = bz_civil_from_minute(minute).year;
        year -= minute < bz_midnight(year, fiscal_start.month, fiscal_start.day);
        return bz_midnight(year + later, fiscal_start.month, fiscal_start.day);
    }
    case BZ_MONTH: {
        bz_civil civil = bz_civil_from_minute(minute);
        int months = civil.month - 1 + later;
        return bz_midnight(civil.year + months / 12, months % 12 + 1, 1);
    }
    case BZ_WEEK:
        return monday(minute) + later * WEEK_MINUTES;
    case BZ_DAY:
        return round_down(minute, BZ_DAY_MINUTES) + later * BZ_DAY_MINUTES;
    case BZ_HOUR:
        return round_down(minute, 60) + later * 60;
    case BZ_MINUTE:
        return minute + later;
    default:
        return later * BZ_MINUTE_END;
    }
}

bz_minute bz_period_start(bz_unit unit, bz_month_day fiscal_start, bz_minute minute)
{
    return boundary(unit, fiscal_start, minute, 0);
}

bz_minute bz_period_end(bz_unit unit, bz_month_day fiscal_start, bz_minute minute)
{
    return boundary(unit, fiscal_start, minute, 1);
}

size_t bz_minute_text(bz_minute minute, bz_unit unit, char text[BZ_DATE_TEXT_SIZE])
{
    static const uint8_t lengths[BZ_UNITS] = {0, 4, 10, 10, 7, 10, 10, 16, 16};
    bz_civil civil = bz_civil_from_minute(minute);
    memcpy(text, "0000-00-00T00:00", BZ_DATE_TEXT_SIZE);
    bz_put_decimal(text, 4, (uint64_t)civil.year);
    bz_put_pair(text + 5, (unsigned)civil.month);
    bz_put_pair(text + 8, (unsigned)civil.day);
    bz_put_pair(text + 11, (unsigned)civil.hour);
    bz_put_pair(text + 14, (unsigned)civil.minute);
    text[lengths[unit]] = '\0';
    return lengths[unit];
}
