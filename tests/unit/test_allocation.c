/* Drawing a number allocates nothing above the store. */
#include "client/runtime.h"
#include "support/host.h"

#include <semaphore.h>

enum { NUMBERS = 2000, WARM_UP = 100 };

static _Atomic unsigned allocations;
static _Thread_local bool in_store;

static void count(void)
{
    allocations += !in_store;
}

#ifdef __SANITIZE_ADDRESS__
__attribute__((visibility("default"))) void __sanitizer_malloc_hook(const volatile void *pointer,
                                                                    size_t size)
{
    (void)pointer;
    (void)size;
    count();
}
#else
void *__libc_malloc(size_t size);
void *__libc_calloc(size_t members, size_t size);

__attribute__((visibility("default"))) void *malloc(size_t size)
{
    count();
    return __libc_malloc(size);
}

__attribute__((visibility("default"))) void *calloc(size_t members, size_t size)
{
    count();
    return __libc_calloc(members, size);
}
#endif

static const bz_store_ops *real;

/* SQLite and hiredis allocate for each round trip, however many numbers it carries. */
static void reserve(bz_store *store, bz_reservation *const *all, size_t size, int64_t now_ms,
                    int64_t deadline)
{
    in_store = true;
    real->reserve(store, all, size, now_ms, deadline);
    in_store = false;
}

static void on_answer(void *answered, bizid_batch *batch, const bizid_error *error)
{
    assert_null(error);
    bizid_batch_free(batch);
    sem_post(answered);
}

static void draw_in_every_way(host *self, const char *mode)
{
    static bz_store_ops counted;
    bz_store *backend = self->store->runtime->backend;
    real = backend->ops;
    counted = *real;
    counted.reserve = reserve;
    backend->ops = &counted;

    allocations = 0;
    bizid_series *series = host_define(self, "s", HOST_ORDER, BIZID_PAIRS({"mode", mode}));
    assert_true(allocations > 0);
    const bizid_request *request = HOST_SHOP("DGDA010");
    bizid_cursor *cursor = NULL;
    const bizid_number *number = NULL;
    sem_t answered;
    sem_init(&answered, 0, 0);
    HOST_MUST(self, bizid_cursor_open(series, request, &cursor, &self->error));
    for (int i = -WARM_UP; i < NUMBERS; i++) {
        if (i == 0) {
            allocations = 0;
        }
        HOST_MUST(self, bizid_next(series, request, &self->number, &self->error));
        HOST_MUST(self, bizid_cursor_next(cursor, &number, &self->error));
        bizid_submit(series, request, 1, on_answer, &answered);
        sem_wait(&answered);
    }
    /* The background thread allocates a little each second. */
    assert_in_range(allocations, 0, NUMBERS / 10);
    bizid_cursor_free(cursor);
}

static void ordered(void **state)
{
    draw_in_every_way(*state, "ordered");
}

static void block(void **state)
{
    draw_in_every_way(*state, "block");
}

int main(void)
{
    const struct CMUnitTest tests[] = {HOST_TEST(ordered), HOST_TEST(block)};
    return HOST_RUN(SITE_FILE, tests);
}
