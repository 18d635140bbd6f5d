#include "issue/queue/retry.h"

enum {
    LONGEST_PAUSE_US = 1000000, /* so that issuing resumes soon after the store does */
    FORGET_AFTER_US = 30000000  /* an old failure says nothing of the store now */
};

static int64_t timeout_us(const bizid_options *options)
{
    return (int64_t)options->timeout_ms * 1000;
}

static bool is_failing(bz_breaker *breaker, bz_circuit *circuit, int64_t now)
{
    return circuit->failing_since &&
           now - circuit->failed_at < timeout_us(breaker->options) + FORGET_AFTER_US;
}

static bool is_open(bz_breaker *breaker, bz_circuit *circuit, int64_t now)
{
    int64_t since = circuit->failing_since;
    return since && is_failing(breaker, circuit, now) && now - since > timeout_us(breaker->options);
}

bool bz_breaker_is_open(bz_breaker *breaker)
{
    int64_t now = g_get_monotonic_time();
    for (size_t i = 0; i < BZ_CIRCUITS; i++) {
        if (is_open(breaker, &breaker->circuits[i], now)) {
            return true;
        }
    }
    return false;
}

void bz_breaker_close(bz_breaker *breaker, unsigned circuit)
{
    if (breaker->circuits[circuit].failing_since) {
        breaker->circuits[circuit].failing_since = 0;
    }
}

bz_retry bz_retry_begin(const bizid_options *options)
{
    int64_t now = g_get_monotonic_time();
    return (bz_retry){.began = now, .deadline = now + timeout_us(options)};
}

/* The low bits of the clock are jitter enough to keep hosts out of step. */
static int64_t pause_after(uint32_t failures, const bizid_options *options, int64_t now)
{
    int64_t first = (int64_t)options->retry_interval_ms * 1000;
    int64_t pause = MIN(first << MIN(failures, 16), MAX(first, LONGEST_PAUSE_US));
    uint64_t noise = (uint64_t)now * UINT64_C(0x9E3779B97F4A7C15) >> 56;
    return pause * 3 / 4 + pause * (int64_t)noise / 512;
}

bool bz_retry_schedule(bz_retry *retry, bz_breaker *breaker, unsigned circuit, bizid_status status)
{
    if (status != BIZID_UNAVAILABLE) {
        bz_breaker_close(breaker, circuit);
        return false;
    }
    bz_circuit *own = &breaker->circuits[circuit];
    int64_t now = g_get_monotonic_time();
    if (!is_failing(breaker, own, now)) {
        own->failing_since = retry->began;
    }
    own->failed_at = now;

    /* The last attempt needs some time of its own. */
    int64_t last_chance = retry->deadline - timeout_us(breaker->options) / 16;
    if (now >= last_chance || is_open(breaker, own, now)) {
        return false;
    }
    if (now < retry->next_at) {
        return true; /* an attempt made early, on news from the store, is free */
    }
    if (retry->failures >= breaker->options->retries) {
        return false;
    }
    int64_t pause = pause_after(retry->failures++, breaker->options, now);
    retry->next_at = MIN(now + pause, last_chance);
    breaker->retries++;
    return true;
}

bool bz_retry_wait(bz_retry *retry, bz_breaker *breaker, bizid_status status)
{
    if (!bz_retry_schedule(retry, breaker, BZ_WHOLE_STORE, status)) {
        return false;
    }
    int64_t pause = retry->next_at - g_get_monotonic_time();
    g_usleep((gulong)MAX(pause, 0));
    return true;
}
