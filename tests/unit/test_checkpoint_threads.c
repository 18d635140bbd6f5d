/* The embedded store's log is copied into its file while two handles go on writing. */
#include "support/backend.h"

#include <pthread.h>
#include <sys/stat.h>

enum { WRITERS = 2, CALLS = 12000, PAGES_IN_A_CALL = 3, PAGE_BYTES = 1024 };

typedef struct writer {
    backend *handle;
    uint64_t firsts[CALLS];
} writer;

static bz_reservation call_of(const writer *self, int index, backend *through)
{
    g_autofree char *text = g_strdup_printf("%p %d", (const void *)self, index);
    g_autofree char *key = g_compute_checksum_for_string(G_CHECKSUM_MD5, text, -1);
    return backend_reserve(
        through,
        (bz_reservation){.counter = backend_counter("A#"), .count = 1, .key = key, .details = key});
}

static void *write_all(void *context)
{
    writer *self = context;
    for (int i = 0; i < CALLS; i++) {
        self->firsts[i] = call_of(self, i, self->handle).first;
    }
    return NULL;
}

static void nothing_is_lost_and_the_log_starts_afresh(void **state)
{
    backend *self = *state;
    static writer writers[WRITERS];
    pthread_t threads[WRITERS];
    for (int i = 0; i < WRITERS; i++) {
        writers[i].handle = backend_open(self->place);
        pthread_create(&threads[i], NULL, write_all, &writers[i]);
    }
    for (int i = 0; i < WRITERS; i++) {
        pthread_join(threads[i], NULL);
    }
    g_autofree char *log = g_strconcat(self->store->address, "-wal", NULL);
    struct stat file;
    assert_int_equal(stat(log, &file), 0);
    assert_true(file.st_size < (off_t)WRITERS * CALLS * PAGES_IN_A_CALL * PAGE_BYTES);

    for (int i = 0; i < WRITERS; i++) {
        backend_close(writers[i].handle);
        for (int call = 0; call < CALLS; call++) {
            bz_reservation again = call_of(&writers[i], call, self);
            assert_non_null(again.earlier_details);
            assert_int_equal(again.first, writers[i].firsts[call]);
            g_free(again.earlier_details);
        }
    }
    assert_int_equal(backend_take(self, backend_counter("A#"), 1), WRITERS * CALLS + 1);
}

int main(void)
{
    const struct CMUnitTest tests[] = {BACKEND_TEST(nothing_is_lost_and_the_log_starts_afresh)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
