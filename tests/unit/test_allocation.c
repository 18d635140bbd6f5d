/* Drawing a number from a block allocates nothing. */
#include "support/host.h"

enum { NUMBERS = 2000, WARM_UP = 100 };

static _Atomic unsigned allocations;

static void count(void)
{
    allocations++;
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

static void a_block_allocates_nothing(void **state)
{
    host *self = *state;
    allocations = 0;
    bizid_series *series =
        host_define(self, "s", HOST_ORDER, BIZID_PAIRS({"mode", "block"}, {"block", "50000"}));
    assert_true(allocations > 0);
    const bizid_request *request = HOST_SHOP("DGDA010");
    bizid_cursor *cursor = NULL;
    const bizid_number *number = NULL;

    HOST_MUST(self, bizid_cursor_open(series, request, &cursor, &self->error));
    for (int i = -WARM_UP; i < NUMBERS; i++) {
        if (i == 0) {
            allocations = 0;
        }
        HOST_MUST(self, bizid_next(series, request, &self->number, &self->error));
        HOST_MUST(self, bizid_cursor_next(cursor, &number, &self->error));
    }
    /* The background thread allocates a little each second. */
    assert_in_range(allocations, 0, NUMBERS / 10);
    bizid_cursor_free(cursor);
}

int main(void)
{
    const struct CMUnitTest tests[] = {HOST_TEST(a_block_allocates_nothing)};
    return HOST_RUN(SITE_FILE, tests);
}
