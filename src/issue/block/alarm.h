/* Knowing the second without reading the clock, which takes longer than a cursor takes for a
 * number. The kernel itself changes a word of memory as the second ends or the clock is set, so
 * this holds through a frozen process too, as a watching thread would not. */
#ifndef BZ_ISSUE_BLOCK_ALARM_H
#define BZ_ISSUE_BLOCK_ALARM_H

#include <stdatomic.h>
#include <stdbool.h>
#include <stdint.h>

typedef struct bz_bell {
    const _Atomic unsigned *word;
    unsigned silent;
} bz_bell;

static inline bool bz_bell_is_silent(const bz_bell *bell)
{
    return atomic_load_explicit(bell->word, memory_order_relaxed) == bell->silent;
}

/* Gives the system clock's second, which holds while the bell is silent and `bz_pulse` is as it was
 * before this call. Gives -1 where the kernel will not help. */
int64_t bz_alarm_second(bz_bell *bell);

/* For a child, with the process lock held: the alarm stays its parent's. */
void bz_alarm_forget(void);

#endif
