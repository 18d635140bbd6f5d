/* The parts of a date that a template can print, and what a set of them tells. */
#ifndef BZ_FORMAT_TEMPLATE_DATE_PART_H
#define BZ_FORMAT_TEMPLATE_DATE_PART_H

#include "format/time/calendar.h"

typedef enum bz_date_part {
    BZ_PART_YEAR,
    BZ_PART_SHORT_YEAR,
    BZ_PART_WEEK_YEAR,
    BZ_PART_SHORT_WEEK_YEAR,
    BZ_PART_FISCAL_YEAR,
    BZ_PART_SHORT_FISCAL_YEAR,
    BZ_PART_FISCAL_END,
    BZ_PART_SHORT_FISCAL_END,
    BZ_PART_MONTH,
    BZ_PART_WEEK,
    BZ_PART_DAY,
    BZ_PART_DAY_OF_YEAR,
    BZ_PART_HOUR,
    BZ_PART_MINUTE,
    BZ_DATE_PARTS
} bz_date_part;

typedef struct bz_date_part_facts {
    const char *marker; /* in counter names, and so part of the stored format */
    bz_unit unit;       /* it keeps its value through a period of this */
    unsigned width;
    unsigned least;
    unsigned most;
} bz_date_part_facts;

extern const bz_date_part_facts bz_date_parts[BZ_DATE_PARTS];

/* Sets of parts, and of units. */
#define BZ_BIT(member) (1U << (member))

/* `civil` is `minute`, taken apart once for all the parts. */
unsigned bz_date_part_value(bz_date_part part, bz_month_day fiscal_start, bz_minute minute,
                            const bz_civil *civil);

/* The units of these parts. */
unsigned bz_units_printed(unsigned parts);

/* The units whose period can be told from these parts; BZ_NEVER always can. */
unsigned bz_units_told(unsigned parts, bz_month_day fiscal_start);

/* The units whose period follows from that of `unit`. */
unsigned bz_units_implied(bz_unit unit, bz_month_day fiscal_start);

bz_unit bz_finest_unit(unsigned units);

/* The first date that these parts can print. Two digits cannot tell the week-year or fiscal year
 * 1999, in which 2000 may begin, from 2099. */
bz_minute bz_first_printable(unsigned parts, bz_month_day fiscal_start);

typedef struct bz_date_clues {
    unsigned parts;
    unsigned values[BZ_DATE_PARTS];
} bz_date_clues;

/* Finds a date that prints so: the first, or if they tell no year, the last up to `today`. */
bool bz_date_solve(const bz_date_clues *clues, bz_month_day fiscal_start, bz_minute today,
                   bz_minute *minute);

#endif
