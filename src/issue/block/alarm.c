/* A timer is polled through Linux's asynchronous I/O, whose ring of completions is mapped into the
 * process. The timer's interrupt moves the ring's tail. */
#include "issue/block/alarm.h"

#include "client/process.h"

#include <glib.h>
#include <linux/aio_abi.h>
#include <poll.h>
#include <sys/syscall.h>
#include <sys/timerfd.h>
#include <unistd.h>

#define RING_MAGIC 0xa10a10a1U

/* A context is the address of this. libaio reads it too, so the kernel cannot change it. */
typedef struct ring {
    unsigned id, size, head;
    _Atomic unsigned tail;
    unsigned magic;
} ring;

/* One for the process, under its lock, from the first need until the exit. */
static struct {
    enum { UNTRIED, WORKING, REFUSED } state;
    const ring *ring;
    int timer;
    bool set;
    unsigned silent;
    int64_t second;
} alarm_clock;

static bool open_alarm(void)
{
    if (syscall(SYS_io_setup, 1, &alarm_clock.ring) != 0 || alarm_clock.ring->magic != RING_MAGIC) {
        return false;
    }
    alarm_clock.timer = timerfd_create(CLOCK_REALTIME, TFD_NONBLOCK | TFD_CLOEXEC);
    return alarm_clock.timer >= 0;
}

static void set_alarm(void)
{
    /* The tail goes round, so a bell that has rung would one day seem silent again. */
    bz_pulse += BZ_PULSE_STEP;
    struct io_event event;
    uint64_t expiries = 0;
    syscall(SYS_io_getevents, alarm_clock.ring, 0, 1, &event, &(struct timespec){0});
    G_GNUC_UNUSED ssize_t only_to_clear = read(alarm_clock.timer, &expiries, sizeof expiries);

    int64_t second = g_get_real_time() / G_USEC_PER_SEC;
    const struct itimerspec end = {.it_value.tv_sec = second + 1};
    struct iocb request = {.aio_lio_opcode = IOCB_CMD_POLL,
                           .aio_fildes = (uint32_t)alarm_clock.timer,
                           .aio_buf = POLLIN};
    alarm_clock.silent = alarm_clock.ring->tail;
    alarm_clock.set =
        timerfd_settime(alarm_clock.timer, TFD_TIMER_ABSTIME | TFD_TIMER_CANCEL_ON_SET, &end,
                        NULL) == 0 &&
        syscall(SYS_io_submit, alarm_clock.ring, 1, &(struct iocb *){&request}) == 1;
    /* The clock may have been set before the timer began to mind that. */
    alarm_clock.second =
        alarm_clock.set && g_get_real_time() / G_USEC_PER_SEC == second ? second : -1;
}

int64_t bz_alarm_second(bz_bell *bell)
{
    int64_t second = -1;
    bz_process_lock();
    if (alarm_clock.state == UNTRIED) {
        alarm_clock.state = open_alarm() ? WORKING : REFUSED;
    }
    if (alarm_clock.state == WORKING) {
        if (!alarm_clock.set || alarm_clock.ring->tail != alarm_clock.silent) {
            set_alarm();
        }
        *bell = (bz_bell){&alarm_clock.ring->tail, alarm_clock.silent};
        second = alarm_clock.second;
    }
    bz_process_unlock();
    return second;
}

void bz_alarm_forget(void)
{
    if (alarm_clock.state == WORKING) {
        close(alarm_clock.timer);
    }
    alarm_clock.state = UNTRIED;
    alarm_clock.ring = NULL;
    alarm_clock.set = false;
}
