/* What store/store.h promises of ledgers, held against every store that can keep one. */
#include "support/backend.h"

#include <string.h>

static bz_reservation in_ledger(uint64_t count, const char *key)
{
    return (bz_reservation){.counter = backend_daily("G#|100", 100),
                            .purpose = BZ_FOR_LEDGER,
                            .count = count,
                            .key = key,
                            .details = key};
}

static void assert_entries(backend *self, uint64_t first, uint64_t end, const char *expected)
{
    g_autoptr(GString) text = g_string_new("");
    backend_scan(self,
                 (bz_scan){BZ_RECORD_ENTRY, NULL, "G#|100", first, end, backend_describe, text});
    assert_string_equal(text->str, expected);
}

static void a_ledger_keeps_every_serial_for_ever(void **state)
{
    backend *self = *state;
    backend_go_to_day(self, 100);

    assert_int_equal(backend_reserve(self, in_ledger(2, "0a")).first, 1);
    assert_int_equal(backend_reserve(self, in_ledger(1, "0b")).first, 3);
    backend_go_to_day(self, 2000);
    backend_prune(self, self->place->now_ms);
    bz_reservation again = backend_reserve(self, in_ledger(2, "0a"));
    assert_int_equal(again.first, 1);
    assert_string_equal(again.earlier_details, "0a");
    g_free(again.earlier_details);
    assert_int_equal(backend_try_one(self, again.counter), BIZID_CONFLICT);

    bz_record entry = {BZ_RECORD_ENTRY, .entry = {"G#|100", 2, "0a", "torn"}};
    BACKEND_MUST(self, add_records, &entry, 1);
    entry.entry.void_details = "later";
    BACKEND_MUST(self, add_records, &entry, 1);
    assert_entries(self, 0, 9, "G#|100 1 0a -;G#|100 2 0a torn;G#|100 3 0b -;");
    assert_entries(self, 2, 3, "G#|100 2 0a torn;");

    bz_counter record = backend_get(self, again.counter);
    assert_true(record.gapless);
    assert_int_equal(record.ledger_first, 1);
    assert_int_equal(record.ceiling, 4);
}

static void a_key_that_comes_twice_in_one_trip_is_entered_once(void **state)
{
    backend *self = *state;
    backend_go_to_day(self, 100);
    bz_reservation batch[] = {in_ledger(2, "0a"), in_ledger(1, "0b"), in_ledger(2, "0a")};
    backend_reserve_all(self, batch, G_N_ELEMENTS(batch));
    assert_int_equal(batch[1].first, 3);
    assert_int_equal(batch[2].first, 1);
    assert_string_equal(batch[2].earlier_details, "0a");
    g_free(batch[2].earlier_details);
    assert_entries(self, 0, 9, "G#|100 1 0a -;G#|100 2 0a -;G#|100 3 0b -;");
    assert_int_equal(backend_get(self, batch[0].counter).next, 4);
}

static void adopting_leaves_no_hole_in_a_ledger(void **state)
{
    backend *self = *state;
    bz_reservation asked = in_ledger(1, "0a");
    bz_counter record = bz_counter_at(&asked.counter, 40);
    record.gapless = true;
    record.ledger_first = record.next;
    backend_update(self, bz_rule_adopt, record);
    record.next = record.ledger_first = 42;
    backend_update(self, bz_rule_adopt, record);
    assert_int_equal(backend_reserve(self, asked).first, 42);
    assert_int_equal(backend_get(self, asked.counter).ledger_first, 42);
    backend_update(self, bz_rule_adopt, record);
    record.next = record.ledger_first = 50;
    assert_int_equal(BACKEND_CALL(self, update_counters, bz_rule_adopt, &record, 1, NULL),
                     BIZID_CONFLICT);
    assert_int_equal(backend_reserve(self, in_ledger(1, "0b")).first, 43);
}

static bool expect_next_serial(void *expected, const bz_record *entry)
{
    assert_int_equal(entry->entry.serial, (*(uint64_t *)expected)++);
    return true;
}

static void a_long_ledger_is_read_in_order(void **state)
{
    backend *self = *state;
    backend_reserve(self, in_ledger(BZ_LEDGER_BATCH_MAX, "0a"));
    backend_reserve(self, in_ledger(BZ_LEDGER_BATCH_MAX, "0b"));
    backend_reserve(self, in_ledger(7, "0c"));
    uint64_t expected = 1;
    backend_scan(
        self, (bz_scan){BZ_RECORD_ENTRY, NULL, "G#|100", 1, 1008, expect_next_serial, &expected});
    assert_int_equal(backend_count(self, BZ_RECORD_ENTRY, NULL), 1007);
    assert_int_equal(expected, 1008);
}

static void keys_and_entries_can_be_added(void **state)
{
    backend *self = *state;
    bz_record key = {BZ_RECORD_REQUEST, .request = {"0a", bz_placement("G#|100"), 7, 0, "n"}};
    bz_record entry = {BZ_RECORD_ENTRY, .entry = {"G#|100", INT64_MAX, "n", "v"}};
    for (int round = 0; round < 2; round++) {
        BACKEND_MUST(self, add_records, &key, 1);
        BACKEND_MUST(self, add_records, &entry, 1);
        key.request.details = entry.entry.details = "changed";
    }
    assert_entries(self, INT64_MAX - 2, BZ_SERIAL_END, "G#|100 9223372036854775807 n v;");
    g_autoptr(GString) text = g_string_new("");
    backend_scan(self, (bz_scan){BZ_RECORD_REQUEST, .visit = backend_describe, .context = text});
    backend_scan(self, (bz_scan){BZ_RECORD_ENTRY, .visit = backend_describe, .context = text});
    assert_non_null(strstr(text->str, "0a 7 n -;"));
    assert_non_null(strstr(text->str, "G#|100 9223372036854775807 n v;"));
    bz_reservation again = backend_reserve(self, in_ledger(1, "0a"));
    assert_int_equal(again.first, 7);
    g_free(again.earlier_details);
}

int main(void)
{
    const struct CMUnitTest ledgers[] = {
        BACKEND_TEST(a_ledger_keeps_every_serial_for_ever),
        BACKEND_TEST(a_key_that_comes_twice_in_one_trip_is_entered_once),
        BACKEND_TEST(adopting_leaves_no_hole_in_a_ledger),
        BACKEND_TEST(a_long_ledger_is_read_in_order),
        BACKEND_TEST(keys_and_entries_can_be_added),
    };
    int failed = 0;
    for (backend_kind = SITE_FILE; backend_kind <= SITE_REDIS_DURABLE; backend_kind++) {
        print_message("-- %s\n", site_kind_name(backend_kind));
        failed += cmocka_run_group_tests(ledgers, NULL, NULL);
    }
    return failed != 0;
}
