/* What store/store.h promises of all but ledgers, held against every store. */
#include "support/backend.h"

#include <string.h>

enum { DAY = BZ_MINUTES_PER_DAY };

static void counters_rise_apart_and_are_shared(void **state)
{
    backend *self = *state;
    assert_int_equal(backend_get(self, backend_counter("A#")).kind, 0);
    assert_int_equal(backend_take(self, backend_counter("A#"), 1), 1);
    assert_int_equal(backend_take(self, backend_counter("A#"), 5000), 2);
    assert_int_equal(backend_take(self, backend_counter("单号 \"'|#"), 1), 1);
    backend *other = backend_open(self->place);
    assert_int_equal(backend_take(other, backend_counter("A#"), 1), 5002);
    backend_close(other);
    assert_int_equal(backend_take(self, backend_counter("A#"), 1), 5003);

    bz_record record = backend_get(self, backend_counter("A#"));
    assert_int_equal(record.kind, BZ_RECORD_COUNTER);
    assert_int_equal(record.next, 5004);
    assert_true(record.ceiling >= record.next);
    assert_int_equal(record.created_next, 1);
    assert_false(record.gapless);
}

static void a_batch_is_served_in_order_and_fails_singly(void **state)
{
    bz_counter far = backend_counter("B#");
    far.shard = BZ_SHARDS - 1;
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
    bz_counter counter = backend_counter("A#");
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
    bz_counter counter = backend_counter("A#");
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
    bz_counter counter = backend_counter("A#");
    counter.end = BZ_SERIAL_END;
    backend_put(*state, BZ_PUT_RAISE, backend_record(&counter, 201605131024011015));
    assert_int_equal(backend_take(*state, counter, BZ_RESERVE_MAX), 201605131024011015);
    assert_int_equal(backend_take(*state, counter, 1), 202605131024011015);
    backend_put(*state, BZ_PUT_RAISE, backend_record(&counter, INT64_MAX - 1));
    assert_int_equal(backend_take(*state, counter, 1), INT64_MAX - 1);
    assert_int_equal(backend_take(*state, counter, 1), INT64_MAX);
    assert_int_equal(backend_try_one(*state, counter), BIZID_EXHAUSTED);
    assert_int_equal(backend_get(*state, counter).next, BZ_SERIAL_END);
}

static void single_steps_carry_into_the_billions(void **state)
{
    bz_counter counter = backend_counter("A#");
    counter.end = BZ_SERIAL_END;
    const uint64_t billions[] = {1000000000, 9007200000000000, 9223372036000000000};
    for (size_t i = 0; i < G_N_ELEMENTS(billions); i++) {
        backend_put(*state, BZ_PUT_RAISE, backend_record(&counter, billions[i] - 5));
        for (uint64_t serial = billions[i] - 5; serial < billions[i] + 5; serial++) {
            assert_int_equal(backend_take(*state, counter, 1), serial);
            assert_int_equal(backend_get(*state, counter).next, serial + 1);
        }
    }
}

static void new_bounds_hold_for_a_busy_counter(void **state)
{
    bz_counter counter = backend_counter("A#");
    for (uint64_t serial = 1; serial < 10; serial++) {
        assert_int_equal(backend_take(*state, counter, 1), serial);
    }
    bz_counter narrow = counter;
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

    backend_prune_on_day(self, 103);
    g_autoptr(GString) keys = g_string_new("");
    BACKEND_MUST(self, scan, BZ_ALL_SHARDS, BZ_RECORD_KEY, backend_describe, keys);
    assert_string_equal(keys->str, "");
    assert_int_equal(backend_reserve(self, asked).first, 2);
}

static void keys_replay_on_busy_and_new_counters(void **state)
{
    backend *self = *state;
    backend_go_to_day(self, 10);
    bz_counter busy = backend_daily("A#|10", 10);
    bz_counter fresh = backend_daily("B#|10", 10);
    bz_counter other = backend_daily("C#|10", 10);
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
    bz_counter counter = backend_counter("A#");
    backend_take(*state, counter, 4);
    assert_int_equal(backend_get(*state, counter).block_end, 0);
    bz_reservation block = {.counter = counter, .purpose = BZ_FOR_BLOCK, .count = 10};
    backend_reserve(*state, block);
    backend_reserve(*state, block);
    backend_take(*state, counter, 1);
    bz_record record = backend_get(*state, counter);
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
    bz_record record = backend_get(*state, lease.counter);
    assert_in_range(record.ceiling, record.next, record.next + lease.counter.headroom);
}

static bool keep_skips(void *context, const bz_record *record)
{
    *(json_t **)context = json_loads(record->skips ? record->skips : "[]", 0, NULL);
    return true;
}

static void putting_never_lowers(void **state)
{
    backend *self = *state;
    bz_counter counter = backend_counter("A#");
    assert_false(backend_put(self, BZ_PUT_EXPIRY, backend_record(&counter, 9)));
    assert_false(backend_put(self, BZ_PUT_IF_NEW, backend_record(&counter, 418)));
    assert_true(backend_put(self, BZ_PUT_IF_NEW, backend_record(&counter, 900)));
    assert_true(backend_put(self, BZ_PUT_ADOPT, backend_record(&counter, 301)));
    assert_true(backend_put(self, BZ_PUT_RAISE, backend_record(&counter, 2)));
    assert_int_equal(backend_take(self, counter, 1), 418);

    bz_record expiry = backend_record(&counter, 7000);
    expiry.ends_at_ms = 1234567890123;
    assert_true(backend_put(self, BZ_PUT_EXPIRY, expiry));
    assert_int_equal(backend_take(self, counter, 1), 419);
    assert_int_equal(backend_get(self, counter).ends_at_ms, 1234567890123);

    backend_put(self, BZ_PUT_RECOVER, backend_record(&counter, 5000));
    json_t *skips = NULL;
    BACKEND_MUST(self, get, &counter, keep_skips, &skips);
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
    bz_record floor = {.kind = BZ_RECORD_FLOOR, .shard = 3, .name = "a1", .period = 10 * DAY};
    floor.next = 2700;
    backend_put(self, BZ_PUT_RAISE, floor);
    floor.period = 11 * DAY;
    floor.next = 30;
    backend_put(self, BZ_PUT_RAISE, floor);

    bz_record expected = backend_get(self, backend_daily("A#|11", 11));
    assert_int_equal(expected.kind, BZ_RECORD_FLOOR);
    assert_int_equal(expected.next, 2700);
    assert_int_equal(backend_take(self, backend_daily("A#|11", 11), 1), 2700);
    assert_int_equal(backend_take(self, backend_daily("A#|12", 12), 1), 1);
    assert_int_equal(backend_take(self, backend_daily("SEEN#|10", 10), 1), 2);
    bz_counter counter = backend_counter("B#");
    counter.groups = "ff,a1";
    assert_int_equal(backend_take(self, counter, 1), 2700);
    counter = backend_counter("C#");
    backend_put(self, BZ_PUT_ADOPT, backend_record(&counter, 5));
    assert_int_equal(backend_take(self, counter, 1), 2700);
    counter = backend_counter("D#");
    counter.groups = "ff";
    assert_int_equal(backend_take(self, counter, 1), 1);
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
    bz_counter late = backend_daily("LATE#|10", 10);
    late.start = 7;
    assert_int_equal(backend_take(self, late, 1), 7);
    assert_int_equal(backend_take(self, backend_daily("G#|10", 10), 1), 1);
    bz_record floor = {.kind = BZ_RECORD_FLOOR, .shard = 3, .name = "a1", .period = 10 * DAY};
    floor.next = 50;
    backend_put(self, BZ_PUT_RAISE, floor);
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

static void a_pruned_period_is_refused(void **state)
{
    backend *self = *state;
    bz_counter kept = backend_daily("KEPT#|100", 100);
    kept.keep_days = 0;
    backend_go_to_day(self, 100);
    backend_take(self, backend_daily("A#|100", 100), 1);
    backend_take(self, backend_daily("BUSY#|100", 100), 1);
    backend_take(self, kept, 1);
    backend_prune_on_day(self, 134);
    assert_int_equal(backend_get(self, backend_daily("A#|100", 100)).next, 2);
    backend_take(self, backend_daily("BUSY#|100", 100), 1);

    backend_prune_on_day(self, 139);
    bz_counter gone = backend_daily("A#|100", 100);
    assert_int_equal(backend_try_one(self, gone), BIZID_INVALID);
    assert_int_equal(backend_try_one(self, backend_daily("NEVER-SEEN#|99", 99)), BIZID_INVALID);
    assert_int_equal(BACKEND_CALL(self, get, &gone, backend_describe, NULL), BIZID_INVALID);
    assert_false(backend_put(self, BZ_PUT_ADOPT, backend_record(&gone, 50)));
    assert_int_equal(backend_try_one(self, gone), BIZID_INVALID);
    assert_int_equal(backend_take(self, backend_daily("BUSY#|100", 100), 1), 3);
    assert_int_equal(backend_take(self, kept, 1), 2);
    assert_int_equal(backend_take(self, backend_daily("A#|101", 101), 1), 1);
    assert_int_equal(backend_take(self, backend_counter("UNDATED#"), 1), 1);
}

static void a_fast_clock_prunes_nothing_live(void **state)
{
    backend *self = *state;
    int today = (int)((g_get_real_time() / 1000 - YEAR_2000_MS) / BZ_DAY_MS);
    backend_take(self, backend_daily("A#|today", today), 1);
    backend_prune_on_day(self, today + 400);
    assert_int_equal(backend_take(self, backend_daily("A#|today", today), 1), 2);
}

static bool collect_name(void *names, const bz_record *record)
{
    g_hash_table_add(names, g_strdup(record->name));
    return true;
}

static bool count_and_stop(void *count, G_GNUC_UNUSED const bz_record *record)
{
    ++*(int *)count;
    return false;
}

static guint count_counters(backend *self, bz_shards shards)
{
    g_autoptr(GHashTable) names = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    BACKEND_MUST(self, scan, shards, BZ_RECORD_COUNTER, collect_name, names);
    return g_hash_table_size(names);
}

static void scans_and_pruning_reach_every_page(void **state)
{
    enum { COUNT = 1800 };
    backend *self = *state;
    g_autoptr(GPtrArray) names = g_ptr_array_new_with_free_func(g_free);
    g_autofree bz_record *records = g_new(bz_record, COUNT);
    backend_go_to_day(self, 100);
    for (unsigned i = 0; i < COUNT; i++) {
        g_ptr_array_add(names, g_strdup_printf("S%u#|100", i));
        bz_counter counter = backend_daily(names->pdata[i], 100);
        counter.shard = i % 3 * 31;
        records[i] = backend_record(&counter, 5);
    }
    BACKEND_MUST(self, put, BZ_PUT_RAISE, records, COUNT, NULL);
    assert_int_equal(count_counters(self, BZ_ALL_SHARDS), COUNT);
    assert_int_equal(count_counters(self, UINT64_C(1) << 62 | 1), COUNT / 3 * 2);
    assert_int_equal(count_counters(self, 2), 0);
    int visits = 0;
    BACKEND_MUST(self, scan, BZ_ALL_SHARDS, BZ_RECORD_COUNTER, count_and_stop, &visits);
    assert_int_equal(visits, 1);
    backend_prune_on_day(self, 200);
    assert_int_equal(count_counters(self, BZ_ALL_SHARDS), 0);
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

static void a_halted_shard_only_rises_until_resumed(void **state)
{
    backend *self = *state;
    backend *other = backend_open(self->place);
    bz_counter counter = backend_counter("A#");
    bz_counter elsewhere = backend_counter("B#");
    elsewhere.shard = 4;
    backend_take(other, counter, 1);
    BACKEND_MUST(self, halt, 1 << 3);
    assert_int_equal(backend_try_one(other, counter), BIZID_STOPPED);
    assert_non_null(strstr(other->error.message, "bizid recover"));
    assert_true(other->revoked & 1 << 3);
    bz_shards stopped = 0;
    assert_int_equal(BACKEND_CALL(other, health, &stopped), BIZID_STOPPED);
    assert_int_equal(stopped, 1 << 3);
    assert_int_equal(backend_take(other, elsewhere, 1), 1);

    g_autoptr(GPtrArray) catalog = g_ptr_array_new_with_free_func(g_free);
    assert_int_equal(assess(self, catalog).stopped, 1 << 3);
    assert_int_equal(count_counters(self, 1 << 3), 1);
    bz_record record = backend_record(&counter, 3000);
    assert_int_equal(BACKEND_CALL(self, put, BZ_PUT_ADOPT, &record, 1, NULL), BIZID_STOPPED);
    backend_put(self, BZ_PUT_RECOVER, record);
    BACKEND_MUST(self, resume, 1 << 3, catalog);
    assert_int_equal(backend_take(other, counter, 1), 3000);
    assert_int_equal(assess(self, catalog).stopped, 0);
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
    assert_int_equal(count_counters(self, BZ_ALL_SHARDS), 1);
}

static void a_sound_store_has_findings_and_is_healthy(void **state)
{
    backend *self = *state;
    json_t *findings = json_array();
    BACKEND_MUST(self, examine, findings);
    assert_true(json_array_size(findings) > 0);
    json_decref(findings);
    bz_shards stopped = 1;
    BACKEND_MUST(self, health, &stopped);
    assert_int_equal(stopped, 0);
    assert_int_equal(BACKEND_CALL(self, forget_replica, "nobody"), BIZID_NOT_FOUND);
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
        BACKEND_TEST(putting_never_lowers),
        BACKEND_TEST(unseen_counters_begin_at_their_floor),
        BACKEND_TEST(a_crowd_of_new_counters_begin_each_on_its_own_terms),
        BACKEND_TEST(a_pruned_period_is_refused),
        BACKEND_TEST(a_fast_clock_prunes_nothing_live),
        BACKEND_TEST(scans_and_pruning_reach_every_page),
        BACKEND_TEST(init_happens_once_and_takes_a_secret),
        BACKEND_TEST(the_catalog_is_compare_and_set),
        BACKEND_TEST(a_long_append_to_the_catalog_is_whole),
        BACKEND_TEST(a_halted_shard_only_rises_until_resumed),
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
