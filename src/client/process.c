#include "client/process.h"

#include "client/runtime.h"
#include "issue/block/alarm.h"

_Atomic uint64_t bz_epoch;
_Atomic uint64_t bz_pulse;

static pthread_mutex_t process_lock = PTHREAD_MUTEX_INITIALIZER;
static pthread_mutex_t zones_lock = PTHREAD_MUTEX_INITIALIZER;
static GPtrArray *stores;
/* Never freed, since their locks may be held for ever; listed, so that they do not look leaked. */
static bz_runtime *abandoned;

void bz_end_epoch(void)
{
    bz_epoch++;
    bz_pulse += BZ_PULSE_STEP;
}

void bz_process_lock(void)
{
    pthread_mutex_lock(&process_lock);
}

void bz_process_unlock(void)
{
    pthread_mutex_unlock(&process_lock);
}

void bz_zones_lock(void)
{
    pthread_mutex_lock(&zones_lock);
}

void bz_zones_unlock(void)
{
    pthread_mutex_unlock(&zones_lock);
}

static void lock_both(void)
{
    bz_process_lock();
    bz_zones_lock();
}

static void unlock_both(void)
{
    bz_zones_unlock();
    bz_process_unlock();
}

static void enter_child(void)
{
    for (guint i = 0; i < stores->len; i++) {
        bizid_store *store = stores->pdata[i];
        bz_runtime *runtime = atomic_exchange(&store->runtime, NULL);
        if (runtime) {
            runtime->abandoned = abandoned;
            abandoned = runtime;
        }
    }
    bz_alarm_forget();
    bz_end_epoch();
    unlock_both();
}

static void set_up(void)
{
    stores = g_ptr_array_new();
    pthread_atfork(lock_both, unlock_both, enter_child);
}

void bz_process_watch(bizid_store *store)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, set_up);
    bz_process_lock();
    g_ptr_array_add(stores, store);
    bz_process_unlock();
}

void bz_process_forget(bizid_store *store)
{
    bz_process_lock();
    g_ptr_array_remove_fast(stores, store);
    bz_process_unlock();
}
