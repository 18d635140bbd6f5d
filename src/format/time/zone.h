/* Between instants, which are milliseconds since 1970, and a zone's wall clock. A zone never
 * changes, so threads may share it. Look-ups search its history: keep them off the hot path. */
#ifndef BZ_FORMAT_TIME_ZONE_H
#define BZ_FORMAT_TIME_ZONE_H

#include "format/time/calendar.h"

#include <glib.h>

typedef GTimeZone bz_zone;

/* Asia/Shanghai, UTC or +08:00. */
bizid_status bz_zone_load(const char *name, bz_zone **zone, bizid_error *error);
void bz_zone_free(bz_zone *zone);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(bz_zone, bz_zone_free)

/* A name for this host's zone that bz_zone_load() accepts, for g_free(). */
char *bz_local_zone_name(void);

/* BIZID_INVALID outside the range of dates. */
bizid_status bz_zone_minute(bz_zone *zone, int64_t instant_ms, bz_minute *minute,
                            bizid_error *error);

/* The first instant at which the wall clock shows `minute` or later. */
int64_t bz_zone_instant(bz_zone *zone, bz_minute minute);

/* The first instant after `now_ms` at which the wall clock is outside [first, end). */
int64_t bz_zone_leaves(bz_zone *zone, int64_t now_ms, bz_minute first, bz_minute end);

/* A document date. A time with an offset is moved into `zone`; any other is taken as it is. */
bizid_status bz_date_parse(const char *text, bz_zone *zone, bz_minute *minute, bizid_error *error);

/* The same forms as an instant in any year from 1970, in UTC unless they give an offset. */
bizid_status bz_instant_parse(const char *text, int64_t *instant_ms, bizid_error *error);

/* RFC 3339, for g_free(), with milliseconds if there are any. A NULL zone is UTC. Instants outside
 * the years 1970 to 9999 are shown as the nearest inside them. */
char *bz_instant_text(int64_t instant_ms, bz_zone *zone);

/* The same in UTC and always with milliseconds, so that the texts line up and sort. */
char *bz_timestamp_text(int64_t instant_ms);

#endif
