/* What store/store.h promises of all but ledgers and pruning, held against every store. */
#include "format/time/calendar.h"
#include "support/backend.h"

#include <string.h>

enum { DAY = BZ_DAY_MINUTES };

static void counters_rise_apart_and_are_shared(void **state)
{
    backend *self = *state;
    assert_true(backend_get(self, backend_counter("A#")).is_new);
    assert_int_equal(backend_take(self, backend_counter("A#"), 1), 1);
    assert_int_equal(backend_take(self, backend_counter("A#"), 5000), 2);
    assert_int_equal(backend_take(self, backend_counter("单号 \"'|#"), 1), 1);
    backend *other = backend_open(self->place);
    assert_int_equal(backend_take(other, backend_counter("A#"), 1), 5002);
    backend_close(other);
    assert_int_equal(backend_take(self, backend_counter("A#"), 1), 5003);

    bz_counter record = backend_get(self, backend_counter("A#"));
    assert_false(record.is_new);
    assert_int_equal(record.next, 5004);
    assert_true(record.ceiling >= record.next);
    assert_int_equal(record.created_next, 1);
    assert_false(record.gapless);
}

static void a_batch_is_served_in_order_and_fails_singly(void **state)
{
    bz_counter_spec far = backend_counter("B#");

    bz_reservation batch[] = {{.counter = backend_counter("A#"), .count = 2},
                              {.counter = far, .count = 100000},
                              {.counter = backend_counter("A#"), .count = 3}};
    backend_reserve_all(*state, batch, G_N_ELEMENTS(batch));
    assert_int_equal(batch[0].first, 1);
    assert_int_equal(batch[1].status, BIZID_EXHAUSTED);
    assert_int_equal(batch[2].status, BIZID_OK);
    assert_int_equal(batch[2].first, 3);
}

static void start_raises_only_on_success(void **state)
{
    bz_counter_spec counter = backend_counter("A#");
    counter.start = 57;
    assert_int_equal(backend_take(*state, counter, 1), 57);
    assert_int_equal(backend_take(*state, counter, 1), 58);
    bz_reservation late = {.counter = counter, .count = 5};
    late.counter.start = 99998;
    assert_int_equal(backend_reserve(*state, late).status, BIZID_EXHAUSTED);
    assert_int_equal(backend_take(*state, counter, 1), 59);

    counter = backend_counter("ZERO#");
    counter.start = 0;
    assert_int_equal(backend_take(*state, counter, 1), 0);
}

static void exhaustion_uses_nothing(void **state)
{
    bz_counter_spec counter = backend_counter("A#");
    counter.end = 10000;
    backend_take(*state, counter, 9996);
    bz_reservation got = backend_reserve(*state, (bz_reservation){.counter = counter, .count = 5});
    assert_int_equal(got.status, BIZID_EXHAUSTED);
    assert_int_equal(got.first, 9997);
    got = backend_reserve(*state, (bz_reservation){.counter = counter, .count = 5, .least = 1});
    assert_int_equal(got.first, 9997);
    assert_int_equal(got.granted, 3);
    assert_int_equal(backend_try_one(*state, counter), BIZID_EXHAUSTED);
    counter.end = 100000;
    assert_int_equal(backend_take(*state, counter, 1), 10000);
}

static void serials_are_exact_to_the_last(void **state)
{
    bz_counter_spec counter = backend_counter("A#");
    counter.end = BZ_SERIAL_END;
    backend_update(*state, bz_rule_copy, bz_counter_at(&counter, 201605131024011015));
    assert_int_equal(backend_take(*state, counter, BZ_RESERVE_MAX), 201605131024011015);
    assert_int_equal(backend_take(*state, counter, 1), 202605131024011015);
    backend_update(*state, bz_rule_copy, bz_counter_at(&counter, INT64_MAX - 1));
    assert_int_equal(backend_take(*state, counter, 1), INT64_MAX - 1);
    assert_int_equal(backend_take(*state, counter, 1), INT64_MAX);
    assert_int_equal(backend_try_one(*state, counter), BIZID_EXHAUSTED);
    assert_int_equal(backend_get(*state, counter).next, BZ_SERIAL_END);
}

static void single_steps_carry_into_the_billions(void **state)
{
    bz_counter_spec counter = backend_counter("A#");
    counter.end = BZ_SERIAL_END;
    const uint64_t billions[] = {1000000000, 9007200000000000, 9223372036000000000};
    for (size_t i = 0; i < G_N_ELEMENTS(billions); i++) {
        backend_update(*state, bz_rule_copy, bz_counter_at(&counter, billions[i] - 5));
        for (uint64_t serial = billions[i] - 5; serial < billions[i] + 5; serial++) {
            assert_int_equal(backend_take(*state, counter, 1), serial);
            assert_int_equal(backend_get(*state, counter).next, serial + 1);
        }
    }
}

static void new_bounds_hold_for_a_busy_counter(void **state)
{
    bz_counter_spec counter = backend_counter("A#");
    for (uint64_t serial = 1; serial < 10; serial++) {
        assert_int_equal(backend_take(*state, counter, 1), serial);
    }
    bz_counter_spec narrow = counter;
    narrow.end = 10;
    assert_int_equal(backend_try_one(*state, narrow), BIZID_EXHAUSTED);
    counter.start = 20;
    assert_int_equal(backend_take(*state, counter, 1), 20);
}

static void a_key_replays_for_a_day(void **state)
{
    backend *self = *state;
    backend_go_to_day(self, 100);
    bz_reservation asked = {
        .counter = backend_daily("A#|100", 100), .count = 2, .key = "ab", .details = "é|1"};
    assert_null(backend_reserve(self, asked).earlier_details);
    self->place->now_ms += BZ_DAY_MS - 500;
    asked.counter = backend_daily("A#|101", 101);
    asked.details = "other";
    bz_reservation again = backend_reserve(self, asked);
    assert_int_equal(again.status, BIZID_OK);
    assert_int_equal(again.first, 1);
    assert_string_equal(again.earlier_details, "é|1");
    g_free(again.earlier_details);
    assert_int_equal(backend_take(self, asked.counter, 1), 1);

    self->place->now_ms += 1000;
    assert_int_equal(backend_reserve(self, asked).first, 2);
}

static void keys_replay_on_busy_and_new_counters(void **state)
{
    backend *self = *state;
    backend_go_to_day(self, 10);
    bz_counter_spec busy = backend_daily("A#|8", 10);
    bz_counter_spec fresh = backend_daily("A#|9", 10);
    bz_counter_spec other = backend_daily("A#|10", 10);
    assert_int_equal(backend_take(self, busy, 2), 1);
    assert_int_equal(backend_take(self, other, 2), 1);
    const bz_reservation asked[] = {
        {.counter = fresh, .count = 2, .least = 2, .key = "0a", .details = "first"},
        {.counter = busy, .count = 3, .least = 3, .key = "0b", .details = "second"},
        {.counter = busy, .count = 1, .least = 1},
        {.counter = other, .count = 3, .least = 3, .key = "0b", .details = "second"},
        {.counter = fresh, .count = 1, .least = 1, .key = "0c", .details = "third"},
    };
    const uint64_t firsts[] = {1, 3, 6, 3, 3};
    for (uint64_t trip = 0; trip < 2; trip++) {
        bz_reservation batch[G_N_ELEMENTS(asked)];
        memcpy(batch, asked, sizeof batch);
        backend_reserve_all(self, batch, G_N_ELEMENTS(batch));
        for (size_t i = 0; i < G_N_ELEMENTS(batch); i++) {
            g_autofree char *earlier = batch[i].earlier_details;
            assert_int_equal(batch[i].first, firsts[i] + (asked[i].key ? 0 : trip));
            assert_int_equal(g_strcmp0(earlier, trip > 0 || i == 3 ? asked[i].details : NULL), 0);
        }
    }
    assert_int_equal(backend_take(self, fresh, 1), 4);
    assert_int_equal(backend_take(self, other, 1), 3);
}

static void blocks_are_remembered(void **state)
{
    bz_counter_spec counter = backend_counter("A#");
    backend_take(*state, counter, 4);
    assert_int_equal(backend_get(*state, counter).block_end, 0);
    bz_reservation block = {.counter = counter, .purpose = BZ_FOR_BLOCK, .count = 10};
    backend_reserve(*state, block);
    backend_reserve(*state, block);
    backend_take(*state, counter, 1);
    bz_counter record = backend_get(*state, counter);
    assert_int_equal(record.block_first, 5);
    assert_int_equal(record.block_end, 25);
}

static void a_lease_keeps_only_its_own_headroom(void **state)
{
    bz_reservation lease = {
        .counter = backend_counter("!slot:1"), .purpose = BZ_FOR_LEASE, .count = 60000};
    lease.counter.end = BZ_SERIAL_END;
    lease.counter.start = 1700000000000;
    for (uint64_t i = 0; i < 3; i++) {
        assert_int_equal(backend_reserve(*state, lease).first, lease.counter.start + i * 60000);
    }
    bz_counter record = backend_get(*state, lease.counter);
    assert_in_range(record.ceiling, record.next, record.next + lease.counter.headroom);
}

static bool keep_skips(void *context, const bz_record *record)
{
    *(json_t **)context = json_loads(record->counter.skips ? record->counter.skips : "[]", 0, NULL);
    return true;
}

static void no_rule_lowers_a_counter(void **state)
{
    backend *self = *state;
    bz_counter_spec counter = backend_counter("A#");
    assert_false(backend_update(self, bz_rule_set_expiry, bz_counter_at(&counter, 9)));
    assert_false(backend_update(self, bz_rule_create, bz_counter_at(&counter, 418)));
    assert_true(backend_update(self, bz_rule_create, bz_counter_at(&counter, 900)));
    assert_true(backend_update(self, bz_rule_adopt, bz_counter_at(&counter, 301)));
    assert_true(backend_update(self, bz_rule_copy, bz_counter_at(&counter, 2)));
    assert_int_equal(backend_take(self, counter, 1), 418);

    bz_counter expiry = bz_counter_at(&counter, 7000);
    expiry.ends_at_ms = 1234567890123;
    assert_true(backend_update(self, bz_rule_set_expiry, expiry));
    assert_int_equal(backend_take(self, counter, 1), 419);
    assert_int_equal(backend_get(self, counter).ends_at_ms, 1234567890123);

    backend_update(self, bz_rule_recover, bz_counter_at(&counter, 5000));
    json_t *skips = NULL;
    backend_scan(self, (bz_scan){BZ_RECORD_COUNTER, .visit = keep_skips, .context = &skips});
    assert_int_equal(json_array_size(skips), 1);
    assert_string_equal(json_string_value(json_object_get(json_array_get(skips, 0), "first")),
                        "420");
    assert_string_equal(json_string_value(json_object_get(json_array_get(skips, 0), "end")),
                        "5000");
    json_decref(skips);
    assert_int_equal(backend_take(self, counter, 1), 5000);
}

static void unseen_counters_begin_at_their_floor(void **state)
{
    backend *self = *state;
    backend_go_to_day(self, 10);
    backend_take(self, backend_daily("SEEN#|10", 10), 1);
    bz_record floor = {BZ_RECORD_GROUP, .group = {"a1", BZ_NO_PERIOD, 10 * DAY}};
    floor.group.floor = 2700;
    BACKEND_MUST(self, add_records, &floor, 1);
    floor.group.floor_through = 11 * DAY;
    floor.group.floor = 30;
    BACKEND_MUST(self, add_records, &floor, 1);

    bz_counter expected = backend_get(self, backend_daily("A#|11", 11));
    assert_true(expected.is_new);
    assert_int_equal(expected.next, 30);
    assert_int_equal(backend_take(self, backend_daily("A#|10", 10), 1), 2700);
    assert_int_equal(backend_take(self, backend_daily("A#|11", 11), 1), 30);
    assert_int_equal(backend_take(self, backend_daily("A#|12", 12), 1), 1);
    assert_int_equal(backend_take(self, backend_daily("SEEN#|10", 10), 1), 2);
    bz_counter_spec counter = backend_counter("B#");
    counter.groups = "ff,a1";
    assert_int_equal(backend_take(self, counter, 1), 2700);
    counter = backend_counter("C#");
    backend_update(self, bz_rule_adopt, bz_counter_at(&counter, 5));
    assert_int_equal(backend_take(self, counter, 1), 2700);
    counter = backend_counter("D#");
    counter.groups = "ff";
    assert_int_equal(backend_take(self, counter, 1), 1);
}

static bool note_floor(void *periods, const bz_record *record)
{
    if (record->group.floor) {
        g_hash_table_add(periods, GINT_TO_POINTER(record->group.floor_through));
    }
    return true;
}

static guint count_floors(backend *self)
{
    g_autoptr(GHashTable) periods = g_hash_table_new(NULL, NULL);
    backend_scan(self, (bz_scan){BZ_RECORD_GROUP, .visit = note_floor, .context = periods});
    return g_hash_table_size(periods);
}

static void a_scan_gives_each_floor_that_no_other_covers(void **state)
{
    enum { EACH = 3, FLOORS = 510, GROUPS = FLOORS / EACH }; /* a page ends inside a group */
    backend *self = *state;
    char names[GROUPS][4];
    bz_record floors[FLOORS];
    for (int i = 0; i < FLOORS; i++) {
        g_snprintf(names[i / EACH], sizeof *names, "%02x", i / EACH);
        floors[i] = (bz_record){BZ_RECORD_GROUP, .group = bz_group_named(names[i / EACH])};
        floors[i].group.floor_through = i * DAY;
        floors[i].group.floor = (uint64_t)(1000 - i);
    }
    BACKEND_MUST(self, add_records, floors, FLOORS);
    assert_int_equal(count_floors(self), FLOORS);
    floors[1].group.floor = 1000;
    BACKEND_MUST(self, add_records, floors + 1, 1);
    BACKEND_MUST(self, add_records, floors, 1);
    assert_int_equal(count_floors(self), FLOORS - 1);
}

static void a_crowd_of_new_counters_begin_each_on_its_own_terms(void **state)
{
    backend *self = *state;
    backend_go_to_day(self, 10);
    const char *names[] = {"A#|10", "B#|10", "C#|10", "D#|10", "E#|10", "F#|10"};
    const uint64_t counts[] = {1, 1, 1, 3, 3, 1};
    for (size_t i = 0; i < G_N_ELEMENTS(names); i++) {
        assert_int_equal(backend_take(self, backend_daily(names[i], 10), counts[i]), 1);
    }
    bz_counter_spec late = backend_daily("LATE#|10", 10);
    late.start = 7;
    assert_int_equal(backend_take(self, late, 1), 7);
    assert_int_equal(backend_take(self, backend_daily("G#|10", 10), 1), 1);
    bz_record floor = {BZ_RECORD_GROUP, .group = {"a1", BZ_NO_PERIOD, 10 * DAY}};
    floor.group.floor = 50;
    BACKEND_MUST(self, add_records, &floor, 1);
    assert_int_equal(backend_take(self, backend_daily("H#|10", 10), 1), 50);

    size_t length = 2 * G_N_ELEMENTS(names);
    g_autofree bz_reservation *batch = g_new(bz_reservation, length);
    for (size_t i = 0; i < length; i++) {
        batch[i] =
            (bz_reservation){.counter = backend_daily(names[i / 2], 10), .count = 2, .least = 2};
    }
    batch[2].key = "0a"; /* it takes the long way, and the next must not overtake it */
    backend_reserve_all(self, batch, length);
    for (size_t i = 0; i < length; i++) {
        assert_int_equal(batch[i].first, 1 + counts[i / 2] + i % 2 * 2);
    }
    assert_int_equal(backend_get(self, backend_daily("C#|10", 10)).created_next, 1);
}

static bool count_and_stop(void *count, G_GNUC_UNUSED const bz_record *record)
{
    ++*(int *)count;
    return false;
}

static void a_scan_lists_by_group_and_can_be_ended(void **state)
{
    const char *const groups[] = {"a1", "a1,b2", "b2", "c3,d4"};
    for (size_t i = 0; i < G_N_ELEMENTS(groups); i++) {
        bz_counter_spec counter = backend_counter(groups[i]);
        counter.groups = groups[i];
        backend_take(*state, counter, 1);
    }
    assert_int_equal(backend_count(*state, BZ_RECORD_COUNTER, "a1"), 2);
    assert_int_equal(backend_count(*state, BZ_RECORD_COUNTER, "b2,a1"), 3);
    assert_int_equal(backend_count(*state, BZ_RECORD_COUNTER, ""), 0);
    int visits = 0;
    backend_scan(*state, (bz_scan){BZ_RECORD_COUNTER, .visit = count_and_stop, .context = &visits});
    assert_int_equal(visits, 1);
}

static void a_key_alone_makes_no_counter(void **state)
{
    bz_reservation asked = {
        .counter.name = "!scope", .purpose = BZ_FOR_KEY, .count = 1, .key = "0a", .details = "ids"};
    assert_null(backend_reserve(*state, asked).earlier_details);
    g_autofree char *earlier = backend_reserve(*state, asked).earlier_details;
    assert_string_equal(earlier, "ids");
    assert_int_equal(backend_count(*state, BZ_RECORD_COUNTER, NULL), 0);
}

/* ---- The store as a whole ---- */

static void init_happens_once_and_takes_a_secret(void **state)
{
    backend *first = *state;
    assert_int_equal(BACKEND_CALL(first, init, true, NULL), BIZID_CONFLICT);
    uint8_t secret[BZ_SECRET_SIZE];
    uint8_t copied[BZ_SECRET_SIZE];
    g_autoptr(GPtrArray) entries = g_ptr_array_new_with_free_func(g_free);
    BACKEND_MUST(first, read_catalog, 0, entries, secret);
    assert_memory_not_equal(secret, (uint8_t[BZ_SECRET_SIZE]){0}, sizeof secret);
    void *second = backend_open(site_new(backend_kind));
    BACKEND_MUST((backend *)second, init, false, secret);
    BACKEND_MUST((backend *)second, read_catalog, 0, entries, copied);
    assert_memory_equal(secret, copied, sizeof secret);
    backend_tear_down(&second);
}

static void the_catalog_is_compare_and_set(void **state)
{
    backend *self = *state;
    const char *const lines[] = {"a\t{}", "订单\t{\"x\": 1}", "c\tnull"};
    BACKEND_MUST(self, append_catalog, 0, lines, 2);
    assert_int_equal(BACKEND_CALL(self, append_catalog, 1, lines + 2, 1), BIZID_CONFLICT);
    assert_int_equal(BACKEND_CALL(self, append_catalog, 3, lines + 2, 1), BIZID_CONFLICT);
    BACKEND_MUST(self, append_catalog, 2, lines + 2, 1);
    uint8_t secret[BZ_SECRET_SIZE];
    g_autoptr(GPtrArray) entries = g_ptr_array_new_with_free_func(g_free);
    BACKEND_MUST(self, read_catalog, 1, entries, secret);
    BACKEND_MUST(self, read_catalog, 3, entries, secret);
    assert_int_equal(entries->len, 2);
    assert_string_equal(entries->pdata[0], lines[1]);
    assert_string_equal(entries->pdata[1], lines[2]);
}

static bz_damage assess(backend *self, GPtrArray *catalog)
{
    bz_damage damage = {0};
    uint8_t secret[BZ_SECRET_SIZE];
    BACKEND_MUST(self, assess, &damage, catalog, secret);
    return damage;
}

static void a_long_append_to_the_catalog_is_whole(void **state)
{
    enum { LINES = 1201 };
    backend *self = *state;
    g_autoptr(GPtrArray) lines = g_ptr_array_new_with_free_func(g_free);
    for (int i = 0; i < LINES; i++) {
        g_ptr_array_add(lines, g_strdup_printf("s%d\t{}", i));
    }
    const char *const *texts = (const char *const *)lines->pdata;
    BACKEND_MUST(self, append_catalog, 0, texts, 1);
    assert_int_equal(BACKEND_CALL(self, append_catalog, 0, texts, LINES), BIZID_CONFLICT);
    BACKEND_MUST(self, append_catalog, 1, texts + 1, LINES - 1);
    uint8_t secret[BZ_SECRET_SIZE];
    g_autoptr(GPtrArray) entries = g_ptr_array_new_with_free_func(g_free);
    BACKEND_MUST(self, read_catalog, 0, entries, secret);
    assert_int_equal(entries->len, LINES);
    for (int i = 0; i < LINES; i++) {
        assert_string_equal(entries->pdata[i], texts[i]);
    }
}

static void a_halted_store_is_raised_only_by_who_halted_it(void **state)
{
    backend *self = *state;
    backend *other = backend_open(self->place);
    bz_counter_spec counter = backend_counter("A#");
    g_autoptr(GPtrArray) catalog = g_ptr_array_new_with_free_func(g_free);
    backend_take(other, counter, 1);
    assert_false(assess(self, catalog).stopped);
    BACKEND_MUST(self, halt, BZ_HALT_TO_RECOVER);

    assert_int_equal(backend_try_one(other, counter), BIZID_STOPPED);
    assert_non_null(strstr(other->error.message, "bizid recover"));
    assert_true(other->revoked);
    unsigned stopped = 0;
    assert_int_equal(BACKEND_CALL(other, health, &stopped), BIZID_STOPPED);
    bz_damage damage = assess(self, catalog);
    assert_true(damage.stopped && !damage.copy_unfinished);
    assert_int_equal(stopped, damage.parts_in_doubt);
    assert_int_equal(backend_count(self, BZ_RECORD_COUNTER, NULL), 1);

    bz_counter raised = bz_counter_at(&counter, 3000);
    assert_int_equal(BACKEND_CALL(other, update_counters, bz_rule_adopt, &raised, 1, NULL),
                     BIZID_STOPPED);
    backend_update(self, bz_rule_recover, raised);
    BACKEND_MUST(self, resume, &(bz_resumption){.catalog = catalog});
    assert_int_equal(backend_take(other, counter, 1), 3000);
    assert_false(assess(self, catalog).stopped);
    backend_close(other);
}

static void a_retired_store_can_only_be_read(void **state)
{
    backend *self = *state;
    const char *const line = "a\t{}";
    BACKEND_MUST(self, append_catalog, 0, &line, 1);
    backend_take(self, backend_counter("A#"), 1);
    BACKEND_MUST(self, retire, "/srv/next.db");
    BACKEND_MUST(self, retire, "/srv/next.db");
    assert_int_equal(backend_try_one(self, backend_counter("A#")), BIZID_STOPPED);
    assert_non_null(strstr(self->error.message, "/srv/next.db"));
    assert_int_equal(BACKEND_CALL(self, append_catalog, 1, &line, 1), BIZID_STOPPED);
    g_autoptr(GPtrArray) catalog = g_ptr_array_new_with_free_func(g_free);
    assert_true(assess(self, catalog).retired);
    assert_int_equal(catalog->len, 1);
    assert_int_equal(backend_count(self, BZ_RECORD_COUNTER, NULL), 1);
}

static void a_sound_store_has_findings_and_is_healthy(void **state)
{
    backend *self = *state;
    json_t *findings = json_array();
    BACKEND_MUST(self, examine, findings);
    assert_true(json_array_size(findings) > 0);
    json_decref(findings);
    unsigned stopped = 1;
    BACKEND_MUST(self, health, &stopped);
    assert_int_equal(stopped, 0);
}

int main(void)
{
    const struct CMUnitTest counters[] = {
        BACKEND_TEST(a_batch_is_served_in_order_and_fails_singly),
        BACKEND_TEST(start_raises_only_on_success),
        BACKEND_TEST(exhaustion_uses_nothing),
        BACKEND_TEST(serials_are_exact_to_the_last),
        BACKEND_TEST(single_steps_carry_into_the_billions),
        BACKEND_TEST(new_bounds_hold_for_a_busy_counter),
        BACKEND_TEST(a_key_replays_for_a_day),
        BACKEND_TEST(keys_replay_on_busy_and_new_counters),
        BACKEND_TEST(blocks_are_remembered),
        BACKEND_TEST(a_lease_keeps_only_its_own_headroom),
        BACKEND_TEST(no_rule_lowers_a_counter),
        BACKEND_TEST(unseen_counters_begin_at_their_floor),
        BACKEND_TEST(a_scan_gives_each_floor_that_no_other_covers),
        BACKEND_TEST(a_crowd_of_new_counters_begin_each_on_its_own_terms),

        BACKEND_TEST(a_scan_lists_by_group_and_can_be_ended),
        BACKEND_TEST(a_key_alone_makes_no_counter),
        BACKEND_TEST(init_happens_once_and_takes_a_secret),
        BACKEND_TEST(the_catalog_is_compare_and_set),
        BACKEND_TEST(a_long_append_to_the_catalog_is_whole),
        BACKEND_TEST(a_halted_store_is_raised_only_by_who_halted_it),
        BACKEND_TEST(a_retired_store_can_only_be_read),
        BACKEND_TEST(a_sound_store_has_findings_and_is_healthy),
    };
    /* Each confirmation on a stock Redis takes a snapshot, so only this runs there too. */
    const struct CMUnitTest basics[] = {BACKEND_TEST(counters_rise_apart_and_are_shared)};
    int failed = 0;
    for (backend_kind = SITE_FILE; backend_kind <= SITE_REDIS_STOCK; backend_kind++) {
        print_message("-- %s\n", site_kind_name(backend_kind));
        failed += cmocka_run_group_tests(basics, NULL, NULL);
        if (backend_kind <= SITE_REDIS_MEMORY) {
            failed += cmocka_run_group_tests(counters, NULL, NULL);
        }
    }
    return failed != 0;
}
