/* Programs that are already built rely on these layouts. docs/architecture.md says how they grow.
 */
#include "support/host.h"

/* As release 0.1.0 had them. */
typedef struct {
    uint32_t timeout_ms, retries, retry_interval_ms, cached_counters;
    bool one_shot;
    void *state_dir, *clock, *log, *context;
} first_options;

typedef struct {
    void *params, *date, *key;
} first_request;

typedef struct {
    void *evidence, *context;
    uint64_t skip;
    void *definitions;
    bool dry_run;
} first_recovery;

typedef struct {
    void *counter, *number;
    int64_t serial;
    void *state, *key;
    int64_t issued_at_ms;
    void *reason;
    int64_t voided_at_ms;
} first_entry;

typedef struct {
    int64_t serial;
    size_t length;
    char text[256];
} first_number;

#define KEEPS(name, member)                                                                        \
    assert_int_equal(offsetof(bizid_##name, member), offsetof(first_##name, member))

static void released_layouts_stand(G_GNUC_UNUSED void **state)
{
    KEEPS(options, one_shot);
    KEEPS(options, context);
    KEEPS(request, key);
    KEEPS(recovery, skip);
    KEEPS(recovery, dry_run);
    KEEPS(entry, serial);
    KEEPS(entry, voided_at_ms);
    KEEPS(number, text);
    assert_int_equal(sizeof(bizid_options), sizeof(first_options));
    assert_int_equal(sizeof(bizid_request), sizeof(first_request));
    assert_int_equal(sizeof(bizid_recovery), sizeof(first_recovery));
    assert_int_equal(sizeof(bizid_number), sizeof(first_number));
    assert_int_equal(sizeof(bizid_error), sizeof(int) + 1024);
}

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(released_layouts_stand)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
