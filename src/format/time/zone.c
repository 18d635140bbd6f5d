#include "format/time/zone.h"

#include "base/error.h"
#include "base/typed.h"
#include "format/template/characters.h"
#include "format/time/time_text.h"

#include <stdlib.h>

#define MINUTE_MS INT64_C(60000)

static char *zone_file(const char *name)
{
    const char *directory = g_getenv("TZDIR");
    g_autofree char *path =
        g_build_filename(directory ? directory : "/usr/share/zoneinfo", name, NULL);
    char *contents = NULL;
    g_file_get_contents(path, &contents, NULL, NULL);
    return contents;
}

/* GLib also takes paths and POSIX rules, which would turn many a typo into some other zone. */
static bool is_in_database(const char *name)
{
    if (!g_ascii_isupper(*name) ||
        name[strspn(name, G_CSET_A_2_Z G_CSET_a_2_z G_CSET_DIGITS "/_+-")]) {
        return false;
    }
    g_autofree char *contents = zone_file(name);
    return contents && g_str_has_prefix(contents, "TZif");
}

static char *offset_name(int minutes)
{
    return g_strdup_printf("%c%02d:%02d", minutes < 0 ? '-' : '+', abs(minutes) / 60,
                           abs(minutes) % 60);
}

/* The name that a slip, another letter case or a bare city stands for, or NULL. */
static char *nearest_name(const char *name)
{
    g_autofree char *table = zone_file("zone.tab");
    g_auto(GStrv) words = g_strsplit_set(table ? table : "", "\t\n", -1);
    g_autoptr(GPtrArray) names = g_ptr_array_new();
    for (char **word = words; *word; word++) {
        const char *city = strrchr(*word, '/');
        if (city && !strchr(*word, ' ')) {
            if (g_ascii_strcasecmp(city + 1, name) == 0) {
                return g_strdup(*word);
            }
            g_ptr_array_add(names, *word);
        }
    }
    g_ptr_array_add(names, NULL);
    return g_strdup(bz_nearest_word(name, (const char *const *)names->pdata));
}

static bizid_status refuse_zone(const char *name, bizid_error *error)
{
    int minutes = 0;
    bool prefixed =
        g_ascii_strncasecmp(name, "UTC", 3) == 0 || g_ascii_strncasecmp(name, "GMT", 3) == 0;
    if (prefixed && bz_offset_parse(name + 3, &minutes)) {
        g_autofree char *offset = offset_name(minutes);
        return bz_fail(error, BIZID_INVALID,
                       "time zone \"%s\" is ambiguous, because POSIX reads its sign backwards; "
                       "write %s, or a name such as Asia/Shanghai",
                       name, offset);
    }
    g_autofree char *nearest = nearest_name(name);
    if (nearest) {
        return bz_fail(error, BIZID_INVALID, "unknown time zone \"%s\"; did you mean %s?",
                       BZ_SHOWN(name), nearest);
    }
    return bz_fail(error, BIZID_INVALID,
                   "unknown time zone \"%s\"; give UTC, an offset such as +08:00, or a name from "
                   "the tzdata package such as Asia/Shanghai",
                   BZ_SHOWN(name));
}

bizid_status bz_zone_load(const char *name, bz_zone **zone, bizid_error *error)
{
    int minutes = 0;
    *zone = NULL;
    if (g_ascii_strcasecmp(name, "UTC") == 0 || bz_offset_parse(name, &minutes)) {
        *zone = g_time_zone_new_offset(minutes * 60);
    } else if (is_in_database(name)) {
        *zone = g_time_zone_new_identifier(name);
    }
    return *zone ? BIZID_OK : refuse_zone(name, error);
}

void bz_zone_free(bz_zone *zone)
{
    if (zone) {
        g_time_zone_unref(zone);
    }
}

static int interval_at(bz_zone *zone, int64_t instant_ms)
{
    return g_time_zone_find_interval(zone, G_TIME_TYPE_UNIVERSAL, instant_ms / 1000);
}

static int64_t offset_ms(bz_zone *zone, int64_t instant_ms)
{
    return g_time_zone_get_offset(zone, interval_at(zone, instant_ms)) * INT64_C(1000);
}

char *bz_local_zone_name(void)
{
    static const char directory[] = "zoneinfo/";
    g_autoptr(bz_zone) local = g_time_zone_new_local();
    const char *name = g_time_zone_get_identifier(local);
    const char *path = strstr(name, directory);
    name = path ? path + strlen(directory) : name + (*name == ':');
    if (is_in_database(name)) {
        return g_strdup(name);
    }
    /* A POSIX rule, or a copied file, has no name that other hosts would know. */
    int minutes = (int)(offset_ms(local, g_get_real_time() / 1000) / MINUTE_MS);
    return minutes ? offset_name(minutes) : g_strdup("UTC");
}

static int64_t wall_ms(bz_zone *zone, int64_t instant_ms)
{
    return instant_ms + offset_ms(zone, instant_ms) - BZ_YEAR_2000_MS;
}

bizid_status bz_zone_minute(bz_zone *zone, int64_t instant_ms, bz_minute *minute,
                            bizid_error *error)
{
    int64_t wall = wall_ms(zone, CLAMP(instant_ms, 0, BZ_LAST_INSTANT_MS));
    if (wall < 0 || wall >= BZ_MINUTE_END * MINUTE_MS) {
        g_autofree char *text = bz_instant_text(instant_ms, zone);
        return bz_fail(error, BIZID_INVALID,
                       "the time %s is outside the years %d to %d; check the date or the clock",
                       text, BZ_FIRST_YEAR, BZ_LAST_YEAR);
    }
    *minute = (bz_minute)(wall / MINUTE_MS);
    return BIZID_OK;
}

/* The first change of offset after `from`, or `until` if there is none sooner. */
static int64_t next_transition(bz_zone *zone, int64_t from, int64_t until)
{
    int interval = interval_at(zone, from);
    if (interval_at(zone, until) == interval) {
        return until;
    }
    while (until - from > 1) {
        int64_t middle = from + (until - from) / 2;
        *(interval_at(zone, middle) == interval ? &from : &until) = middle;
    }
    return until;
}

int64_t bz_zone_leaves(bz_zone *zone, int64_t now_ms, bz_minute first, bz_minute end)
{
    int64_t instant = now_ms;
    int64_t wall = wall_ms(zone, instant);
    do {
        instant = next_transition(zone, instant, instant + MAX(end * MINUTE_MS - wall, 1));
        wall = wall_ms(zone, instant);
    } while (wall >= first * MINUTE_MS && wall < end * MINUTE_MS);
    return instant;
}

int64_t bz_zone_instant(bz_zone *zone, bz_minute minute)
{
    int64_t too_early = BZ_YEAR_2000_MS + (minute - 2 * BZ_DAY_MINUTES) * MINUTE_MS;
    return bz_zone_leaves(zone, too_early, INT32_MIN, minute);
}

bizid_status bz_date_parse(const char *text, bz_zone *zone, bz_minute *minute, bizid_error *error)
{
    bz_time time;
    BZ_TRY(bz_time_parse(text, &time, error));
    if (time.has_offset) {
        return bz_zone_minute(zone, bz_time_instant(&time), minute, error);
    }
    if (time.civil.year < BZ_FIRST_YEAR || time.civil.year > BZ_LAST_YEAR) {
        return bz_fail(error, BIZID_INVALID, "date \"%s\" is outside the years %d to %d",
                       BZ_SHOWN(text), BZ_FIRST_YEAR, BZ_LAST_YEAR);
    }
    *minute = bz_minute_from_civil(time.civil);
    return BIZID_OK;
}

bizid_status bz_instant_parse(const char *text, int64_t *instant_ms, bizid_error *error)
{
    bz_time time;
    BZ_TRY(bz_time_parse(text, &time, error));
    *instant_ms = bz_time_instant(&time);
    if (*instant_ms < 0) {
        return bz_fail(error, BIZID_INVALID, "date \"%s\" is before 1970", BZ_SHOWN(text));
    }
    return BIZID_OK;
}

static char *print_instant(int64_t instant_ms, bz_zone *zone, bool fixed_width)
{
    int64_t instant = CLAMP(instant_ms, 0, BZ_LAST_INSTANT_MS);
    int minutes = zone ? (int)(offset_ms(zone, instant) / MINUTE_MS) : 0;
    time_t seconds = instant / 1000 + minutes * INT64_C(60);
    struct tm wall;
    gmtime_r(&seconds, &wall);

    char whole[32];
    strftime(whole, sizeof whole, "%Y-%m-%dT%H:%M:%S", &wall);
    g_autofree char *offset = minutes ? offset_name(minutes) : g_strdup("Z");
    int millisecond = (int)(instant % 1000);
    return millisecond || fixed_width ? g_strdup_printf("%s.%03d%s", whole, millisecond, offset)
                                      : g_strconcat(whole, offset, NULL);
}

char *bz_instant_text(int64_t instant_ms, bz_zone *zone)
{
    return print_instant(instant_ms, zone, false);
}

char *bz_timestamp_text(int64_t instant_ms)
{
    return print_instant(instant_ms, NULL, true);
}
