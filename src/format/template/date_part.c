#include "format/template/date_part.h"

#include <glib.h>

#define YEARS (BZ_BIT(BZ_YEAR) | BZ_BIT(BZ_WEEK_YEAR) | BZ_BIT(BZ_FISCAL_YEAR))

const bz_date_part_facts bz_date_parts[BZ_DATE_PARTS] = {
    [BZ_PART_YEAR] = {"{yyyy}", BZ_YEAR, 4, 2000, 2099},
    [BZ_PART_SHORT_YEAR] = {"{yy}", BZ_YEAR, 2, 0, 99},
    [BZ_PART_WEEK_YEAR] = {"{weekyear}", BZ_WEEK_YEAR, 4, 1999, 2099},
    [BZ_PART_SHORT_WEEK_YEAR] = {"{weekyear:yy}", BZ_WEEK_YEAR, 2, 0, 99},
    [BZ_PART_FISCAL_YEAR] = {"{fy:yyyy}", BZ_FISCAL_YEAR, 4, 1999, 2099},
    [BZ_PART_SHORT_FISCAL_YEAR] = {"{fy:yy}", BZ_FISCAL_YEAR, 2, 0, 99},
    [BZ_PART_FISCAL_END] = {"{fy:end:yyyy}", BZ_FISCAL_YEAR, 4, 2000, 2100},
    [BZ_PART_SHORT_FISCAL_END] = {"{fy:end:yy}", BZ_FISCAL_YEAR, 2, 0, 99},
    [BZ_PART_MONTH] = {"{MM}", BZ_MONTH, 2, 1, 12},
    [BZ_PART_WEEK] = {"{week}", BZ_WEEK, 2, 1, 53},
    [BZ_PART_DAY] = {"{dd}", BZ_DAY, 2, 1, 31},
    [BZ_PART_DAY_OF_YEAR] = {"{doy}", BZ_DAY, 3, 1, 366},
    [BZ_PART_HOUR] = {"{HH}", BZ_HOUR, 2, 0, 23},
    [BZ_PART_MINUTE] = {"{mm}", BZ_MINUTE, 2, 0, 59},
};

static bool is_calendar_year(bz_month_day fiscal_start)
{
    return fiscal_start.month == 1 && fiscal_start.day == 1;
}

static int days_into_year(bz_minute minute)
{
    return (minute - bz_midnight(bz_civil_from_minute(minute).year, 1, 1)) / BZ_DAY_MINUTES;
}

static int whole_value(bz_date_part part, bz_month_day fiscal_start, bz_minute minute,
                       const bz_civil *civil)
{
    switch (bz_date_parts[part].unit) {
    case BZ_YEAR:
        return civil->year;
    case BZ_WEEK_YEAR:
        return bz_civil_from_minute(bz_week_thursday(minute)).year;
    case BZ_FISCAL_YEAR:
        return civil->year -
               (civil->month * 32 + civil->day < fiscal_start.month * 32 + fiscal_start.day) +
               (part >= BZ_PART_FISCAL_END && !is_calendar_year(fiscal_start));
    case BZ_MONTH:
        return civil->month;
    case BZ_WEEK:
        return days_into_year(bz_week_thursday(minute)) / 7 + 1;
    case BZ_DAY:
        return part == BZ_PART_DAY ? civil->day : days_into_year(minute) + 1;
    case BZ_HOUR:
        return civil->hour;
    default:
        return civil->minute;
    }
}

unsigned bz_date_part_value(bz_date_part part, bz_month_day fiscal_start, bz_minute minute,
                            const bz_civil *civil)
{
    unsigned value = (unsigned)whole_value(part, fiscal_start, minute, civil);
    return bz_date_parts[part].width == 2 ? value % 100 : value;
}

unsigned bz_units_printed(unsigned parts)
{
    unsigned units = 0;
    for (; parts; parts &= parts - 1) {
        units |= BZ_BIT(bz_date_parts[__builtin_ctz(parts)].unit);
    }
    return units;
}

unsigned bz_units_implied(bz_unit unit, bz_month_day fiscal_start)
{
    if (unit >= BZ_DAY) {
        return BZ_BIT(unit + 1) - 1;
    }
    unsigned units = BZ_BIT(BZ_NEVER) | BZ_BIT(unit);
    if (unit == BZ_WEEK) {
        units |= BZ_BIT(BZ_WEEK_YEAR);
    } else if (unit == BZ_MONTH) {
        units |= BZ_BIT(BZ_YEAR) | (fiscal_start.day == 1 ? BZ_BIT(BZ_FISCAL_YEAR) : 0);
    } else if (unit != BZ_NEVER && unit != BZ_WEEK_YEAR && is_calendar_year(fiscal_start)) {
        units |= BZ_BIT(BZ_YEAR) | BZ_BIT(BZ_FISCAL_YEAR);
    }
    return units;
}

unsigned bz_units_told(unsigned parts, bz_month_day fiscal_start)
{
    unsigned printed = bz_units_printed(parts);
    bool month = printed & BZ_BIT(BZ_MONTH);
    bool fiscal_year = printed & BZ_BIT(BZ_FISCAL_YEAR);
    bool year = (printed & BZ_BIT(BZ_YEAR)) || (fiscal_year && is_calendar_year(fiscal_start));
    /* A fiscal year that starts in mid-month meets that month twice. */
    bool tells_month = month && (year || (fiscal_year && fiscal_start.day == 1));
    /* A calendar year can meet weeks 1, 52 or 53 at both of its ends. */
    bool tells_week =
        (printed & BZ_BIT(BZ_WEEK)) && ((printed & BZ_BIT(BZ_WEEK_YEAR)) || tells_month);
    bool tells_day = (month && (year || fiscal_year) && (parts & BZ_BIT(BZ_PART_DAY))) ||
                     ((year || tells_month) && (parts & BZ_BIT(BZ_PART_DAY_OF_YEAR))) ||
                     (tells_week && (printed & BZ_BIT(BZ_DAY)));
    bool tells_hour = tells_day && (printed & BZ_BIT(BZ_HOUR));
    const bool tells[BZ_UNITS] = {
        [BZ_NEVER] = true,
        [BZ_YEAR] = year,
        [BZ_WEEK_YEAR] = printed & BZ_BIT(BZ_WEEK_YEAR),
        [BZ_FISCAL_YEAR] = fiscal_year,
        [BZ_MONTH] = tells_month,
        [BZ_WEEK] = tells_week,
        [BZ_DAY] = tells_day,
        [BZ_HOUR] = tells_hour,
        [BZ_MINUTE] = tells_hour && (printed & BZ_BIT(BZ_MINUTE)),
    };
    unsigned units = 0;
    for (bz_unit unit = BZ_NEVER; unit < BZ_UNITS; unit++) {
        units |= tells[unit] ? bz_units_implied(unit, fiscal_start) : 0;
    }
    return units;
}

bz_unit bz_finest_unit(unsigned units)
{
    return (bz_unit)(g_bit_storage(units) - 1);
}

bz_minute bz_first_printable(unsigned parts, bz_month_day fiscal_start)
{
    unsigned told_apart = 0;
    for (bz_date_part part = 0; part < BZ_DATE_PARTS; part++) {
        if (bz_date_parts[part].width == 4 || bz_date_parts[part].unit == BZ_YEAR) {
            told_apart |= BZ_BIT(part);
        }
    }
    if (parts & told_apart) {
        return 0;
    }
    bz_minute first = 0;
    if (parts & BZ_BIT(BZ_PART_SHORT_WEEK_YEAR)) {
        first = bz_period_end(BZ_WEEK_YEAR, fiscal_start, 0);
    }
    if (bz_units_printed(parts) & BZ_BIT(BZ_FISCAL_YEAR)) {
        first = MAX(first, bz_midnight(BZ_FIRST_YEAR, fiscal_start.month, fiscal_start.day));
    }
    return first;
}

static int clue(const bz_date_clues *clues, bz_date_part part, int otherwise)
{
    return clues->parts & BZ_BIT(part) ? (int)clues->values[part] : otherwise;
}

/* No date that fits the clues is earlier, and most often this one fits. */
static bz_minute earliest(const bz_date_clues *clues)
{
    int year = clue(clues, BZ_PART_YEAR, BZ_FIRST_YEAR + clue(clues, BZ_PART_SHORT_YEAR, 0));
    bz_minute by_month =
        bz_midnight(year, clue(clues, BZ_PART_MONTH, 1), clue(clues, BZ_PART_DAY, 1));
    bz_minute by_day = bz_midnight(year, 1, clue(clues, BZ_PART_DAY_OF_YEAR, 1));
    int other_year = MAX(clue(clues, BZ_PART_WEEK_YEAR, 0) - 1, BZ_FIRST_YEAR);
    other_year = MAX(other_year, clue(clues, BZ_PART_FISCAL_YEAR, 0));
    return MAX(MAX(by_month, by_day), bz_midnight(other_year, 1, 1));
}

/* Steps from day to day, passing over whole periods in which some part is wrong. */
static bool search_days(const bz_date_clues *clues, bz_month_day fiscal_start, bool backward,
                        bz_minute *day)
{
    bz_minute first = bz_first_printable(clues->parts, fiscal_start);
    *day = MAX(*day, first);
    while (*day >= first && *day < BZ_MINUTE_END) {
        bz_civil civil = bz_civil_from_minute(*day);
        bz_date_part part = 0;
        while (part < BZ_PART_HOUR &&
               (!(clues->parts & BZ_BIT(part)) ||
                clues->values[part] == bz_date_part_value(part, fiscal_start, *day, &civil))) {
            part++;
        }
        if (part == BZ_PART_HOUR) {
            return true;
        }
        bz_unit unit = bz_date_parts[part].unit;
        *day = backward ? bz_period_start(unit, fiscal_start, *day) - BZ_DAY_MINUTES
                        : bz_period_end(unit, fiscal_start, *day);
    }
    return false;
}

bool bz_date_solve(const bz_date_clues *clues, bz_month_day fiscal_start, bz_minute today,
                   bz_minute *minute)
{
    bz_minute day = bz_period_start(BZ_DAY, fiscal_start, today);
    if ((bz_units_printed(clues->parts) & YEARS) || !search_days(clues, fiscal_start, true, &day)) {
        day = earliest(clues);
        if (!search_days(clues, fiscal_start, false, &day)) {
            return false;
        }
    }
    *minute = day + clue(clues, BZ_PART_HOUR, 0) * 60 + clue(clues, BZ_PART_MINUTE, 0);
    return true;
}
