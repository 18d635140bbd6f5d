#include "issue/incr/parking.h"

#include "base/thread.h"
#include "issue/incr/move.h"

struct bz_parking {
    bz_runtime *runtime;
    pthread_mutex_t lock;
    GArray *calls;        /* that wait for the next read */
    GHashTable *by_hash;  /* how many calls are parked, there or in the thread's hands */
    _Atomic size_t count; /* of them all */
    bool serving;
    bool has_thread;
    bool closing;
    pthread_t thread;
};

static GArray *calls_new(void)
{
    return g_array_new(false, false, sizeof(bz_parked));
}

bz_parking *bz_parking_new(bz_runtime *runtime)
{
    bz_parking *parking = g_new0(bz_parking, 1);
    parking->runtime = runtime;
    parking->calls = calls_new();
    parking->by_hash = g_hash_table_new_full(NULL, NULL, NULL, g_free);
    pthread_mutex_init(&parking->lock, NULL);
    return parking;
}

/* Under the lock. */
static void count_call(bz_parking *parking, guint hash, int change)
{
    void *key = GUINT_TO_POINTER(hash);
    int *count = g_hash_table_lookup(parking->by_hash, key);
    if (!count) {
        count = g_new0(int, 1);
        g_hash_table_insert(parking->by_hash, key, count);
    }
    *count += change;
    if (*count == 0) {
        g_hash_table_remove(parking->by_hash, key);
    }
    parking->count += (size_t)change;
}

bool bz_parking_holds(bz_parking *parking, guint hash)
{
    if (parking->count == 0) {
        return false;
    }
    void *key = GUINT_TO_POINTER(hash);
    pthread_mutex_lock(&parking->lock);
    bool holds = g_hash_table_contains(parking->by_hash, key);
    pthread_mutex_unlock(&parking->lock);
    return holds;
}

static int by_submission(const void *left, const void *right)
{
    int64_t a = ((const bz_parked *)left)->submitted_at;
    int64_t b = ((const bz_parked *)right)->submitted_at;
    return (a > b) - (a < b);
}

static void take_calls(bz_parking *parking, GArray *calls)
{
    pthread_mutex_lock(&parking->lock);
    g_array_append_vals(calls, parking->calls->data, parking->calls->len);
    g_array_set_size(parking->calls, 0);
    pthread_mutex_unlock(&parking->lock);
    g_array_sort(calls, by_submission);
}

/* Leaves in `calls` those that wait for the move. */
static void resume_calls(bz_parking *parking, GArray *calls, const bz_incr_view *view,
                         const bizid_error *error)
{
    guint kept = 0;
    for (guint i = 0; i < calls->len; i++) {
        bz_parked call = g_array_index(calls, bz_parked, i);
        if (call.resume(call.context, view, error)) {
            pthread_mutex_lock(&parking->lock);
            count_call(parking, call.hash, -1);
            pthread_mutex_unlock(&parking->lock);
        } else {
            g_array_index(calls, bz_parked, kept++) = call;
        }
    }
    g_array_set_size(calls, kept);
}

static void serve_once(bz_parking *parking, GArray *calls)
{
    bz_incr_view view;
    bizid_error error;
    take_calls(parking, calls);
    if (bz_incr_view_read(parking->runtime, &view, &error) != BIZID_OK) {
        /* Those that came meanwhile would outlast their time-outs in another round of retries. */
        if (error.status == BIZID_UNAVAILABLE) {
            take_calls(parking, calls);
        }
        resume_calls(parking, calls, NULL, &error);
        return;
    }
    resume_calls(parking, calls, &view, NULL);
    if (calls->len > 0 && bz_incr_finish_move(parking->runtime, &error) != BIZID_OK) {
        resume_calls(parking, calls, NULL, &error);
    }
}

static void *serve(void *context)
{
    bz_parking *parking = context;
    g_autoptr(GArray) calls = calls_new();
    for (bool more = true; more;) {
        serve_once(parking, calls);
        pthread_mutex_lock(&parking->lock);
        more = parking->serving = parking->count > 0;
        pthread_mutex_unlock(&parking->lock);
    }
    return NULL;
}

void bz_park(bz_parking *parking, bz_parked call)
{
    pthread_mutex_lock(&parking->lock);
    g_array_append_val(parking->calls, call);
    count_call(parking, call.hash, 1);
    bool unserved = !parking->serving;
    parking->serving = true;
    if (unserved && !parking->closing) {
        if (parking->has_thread) {
            pthread_join(parking->thread, NULL); /* it has nothing left to do but return */
        }
        parking->has_thread = bz_thread_start(&parking->thread, serve, parking);
        unserved = !parking->has_thread;
    }
    pthread_mutex_unlock(&parking->lock);
    if (unserved) {
        serve(parking);
    }
}

void bz_parking_drain(bz_parking *parking)
{
    pthread_mutex_lock(&parking->lock);
    parking->closing = true;
    pthread_mutex_unlock(&parking->lock);
    if (parking->has_thread) {
        pthread_join(parking->thread, NULL);
    }
}

void bz_parking_free(bz_parking *parking)
{
    g_array_unref(parking->calls);
    g_hash_table_unref(parking->by_hash);
    pthread_mutex_destroy(&parking->lock);
    g_free(parking);
}
