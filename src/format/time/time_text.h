/* Dates, times and offsets as users write them. */
#ifndef BZ_FORMAT_TIME_TIME_TEXT_H
#define BZ_FORMAT_TIME_TIME_TEXT_H

#include "format/time/calendar.h"

#define BZ_YEAR_2000_MS INT64_C(946684800000)
#define BZ_LAST_INSTANT_MS INT64_C(253402214399999) /* in the year 9999 in every zone */

typedef struct bz_time {
    bz_civil civil;
    int millisecond; /* of the minute */
    bool has_offset;
    int offset_minutes;
} bz_time;

/* 2024-01-01, 20240101 or 2024/1/1, then perhaps a time, then perhaps its offset. */
bizid_status bz_time_parse(const char *text, bz_time *time, bizid_error *error);

/* In UTC if it has no offset. */
int64_t bz_time_instant(const bz_time *time);

/* Z, +8, +08, +0800 or +08:00, and nothing after it. */
bool bz_offset_parse(const char *text, int *minutes);

/* MM-DD, of a day that every year has. */
bool bz_month_day_parse(const char *text, bz_month_day *day);

#endif
