/* The wall clock, which tests may replace, and one that only runs forward. */
#ifndef BZ_BASE_CLOCK_H
#define BZ_BASE_CLOCK_H

#include <bizid/bizid.h>
#include <glib.h>
#include <time.h>

static inline int64_t bz_now_ms(const bizid_options *options)
{
    return options->clock ? options->clock(options->context) : g_get_real_time() / 1000;
}

/* Seconds by the coarse clock, which is cheap enough to read for each number. */
static inline int64_t bz_now_seconds(const bizid_options *options)
{
    return __builtin_expect(options->clock != NULL, false) ? options->clock(options->context) / 1000
                                                           : time(NULL);
}

/* Unlike g_get_monotonic_time(), it goes on while the machine is suspended. */
static inline int64_t bz_uptime_us(void)
{
    struct timespec now;
    clock_gettime(CLOCK_BOOTTIME, &now);
    return now.tv_sec * G_TIME_SPAN_SECOND + now.tv_nsec / 1000;
}

#endif
