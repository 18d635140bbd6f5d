/* Every store gets the same random operations, and must give the same answers. This is what holds
 * Redis's scripts to the rules in store/rules.c. BIZID_TEST_SEED chooses another story. */
#include "support/backend.h"

#include <inttypes.h>

enum { STEPS = 1500, FIRST_DAY = 9000, SHOPS = 4 };

typedef struct story {
    backend *store;
    GRand *random;
    GString *answers;
    GStringChunk *strings;
} story;

static int roll(story *self, int sides)
{
    return g_rand_int_range(self->random, 0, sides);
}

static const char *text(story *self, char *made)
{
    const char *kept = g_string_chunk_insert(self->strings, made);
    g_free(made);
    return kept;
}

/* A shop's counter of one of the last few days, in one of three series, or an INCR key. */
static bz_counter_spec any_counter(story *self)
{
    static const char *const groups[] = {"a1", "b2", "b2,c3"};
    int series = roll(self, 4);
    int day = (int)((self->store->place->now_ms - YEAR_2000_MS) / BZ_DAY_MS) - roll(self, 6);
    int shop = roll(self, SHOPS);
    bz_counter_spec spec =
        backend_daily(text(self, g_strdup_printf("S%d-%d#|%d", series, shop, day)), day);
    spec.groups = groups[series % 3];
    spec.keep_days = 1 + (roll(self, 20) == 0);
    spec.start = roll(self, 8) ? 1 : (uint64_t)roll(self, 40);
    spec.end = roll(self, 8) ? 300 : 60;
    spec.headroom = 10;
    if (series == 3) {
        spec = backend_counter(text(self, g_strdup_printf("=k%d", shop)));
        spec.groups = "3d";
        spec.end = BZ_SERIAL_END;
    }
    return spec;
}

static void tell_counter(GString *answers, const bz_counter *counter)
{
    g_string_append_printf(
        answers,
        "%s new=%d next=%" PRIu64 " ledger=%d@%" PRIu64 " blocks=%" PRIu64 "-%" PRIu64
        " ends=%" PRId64 " keep=%u day=%d made=%" PRId64 "@%" PRIu64 " %s",
        counter->name, counter->is_new, counter->next, counter->gapless, counter->ledger_first,
        counter->block_first, counter->block_end, counter->ends_at_ms, counter->keep_days,
        counter->used_on_day, counter->created_at_ms, counter->created_next,
        counter->skips ? counter->skips : "");
}

static void reserve(story *self)
{
    static const bz_purpose purposes[] = {BZ_FOR_NUMBERS, BZ_FOR_NUMBERS, BZ_FOR_NUMBERS,
                                          BZ_FOR_NUMBERS, BZ_FOR_NUMBERS, BZ_FOR_BLOCK,
                                          BZ_FOR_LEDGER,  BZ_FOR_KEY};
    bz_reservation asked = {.counter = any_counter(self), .purpose = purposes[roll(self, 8)]};
    for (int times = 1 + roll(self, 5); times > 0; times--) {
        bool ledger = asked.purpose == BZ_FOR_LEDGER;
        bool keyed = ledger || asked.purpose == BZ_FOR_KEY || roll(self, 4) == 0;
        asked.count = 1 + (uint64_t)roll(self, 12);
        /* As in real keys, the counter's stem is part of it. */
        asked.key = keyed ? text(self, g_strdup_printf("%02x%x%d", bz_placement(asked.counter.name),
                                                       roll(self, 6), ledger))
                          : NULL;
        asked.details = keyed ? text(self, g_strdup_printf("d%d", roll(self, 1000))) : NULL;
        bz_reservation got = backend_reserve(self->store, asked);
        g_autofree char *earlier = got.earlier_details;
        bool has_first = got.status == BIZID_OK || got.status == BIZID_EXHAUSTED;
        g_string_append_printf(self->answers, "reserve %s: %s %" PRIu64 " %s; ", asked.counter.name,
                               bizid_status_name(got.status), has_first ? got.first : 0,
                               earlier ? earlier : "-");
    }
}

static void update(story *self)
{
    bz_counter_rule *const rules[] = {bz_rule_copy, bz_rule_adopt, bz_rule_recover, bz_rule_create,
                                      bz_rule_set_expiry};
    bz_counter_spec spec = any_counter(self);
    bz_counter given = bz_counter_at(&spec, (uint64_t)roll(self, 120));
    int rule = roll(self, G_N_ELEMENTS(rules));
    if (spec.period == BZ_NO_PERIOD && roll(self, 12) == 0) {
        given.next += roll(self, 4) ? (UINT64_C(1) << 53) - 150 : BZ_SERIAL_END - 400;
    }
    given.ends_at_ms += rules[rule] == bz_rule_set_expiry && spec.period == BZ_NO_PERIOD
                            ? self->store->place->now_ms
                            : 0;
    given.gapless = spec.period != BZ_NO_PERIOD && roll(self, 6) == 0;
    given.ledger_first = given.next - (given.next > 5 && roll(self, 3) == 0 ? 5 : 0);
    bool existed = false;
    bizid_status status =
        BACKEND_CALL(self->store, update_counters, rules[rule], &given, 1, &existed);
    g_string_append_printf(self->answers, "rule %d on %s: %s %d", rule, spec.name,
                           bizid_status_name(status), status == BIZID_OK && existed);
}

static void get(story *self)
{
    bz_counter_spec spec = any_counter(self);
    bz_counter counter;
    if (BACKEND_CALL(self->store, get_counter, &spec, &counter) == BIZID_OK) {
        tell_counter(self->answers, &counter);
    } else {
        g_string_append(self->answers, self->store->error.message);
    }
}

static void recover(story *self)
{
    bz_counter_spec spec = any_counter(self);
    bz_record floor = {BZ_RECORD_GROUP, .group = bz_group_named(roll(self, 2) ? "a1" : "c3")};
    floor.group.floor = 1 + (uint64_t)roll(self, 50);
    floor.group.floor_through = spec.period;
    floor.group.floor_set_at_ms = self->store->place->now_ms;
    BACKEND_MUST(self->store, add_records, &floor, 1);
}

static void void_entry(story *self)
{
    bz_record entry = {BZ_RECORD_ENTRY,
                       .entry = {any_counter(self).name, 1000 + (uint64_t)roll(self, 2), "e"}};
    entry.entry.void_details =
        roll(self, 2) ? text(self, g_strdup_printf("v%d", roll(self, 9))) : NULL;
    BACKEND_MUST(self->store, add_records, &entry, 1);
}

/* Mostly by some hours, and now and then by a clock that is wrong for one pass. */
static void pass_time(story *self)
{
    site *place = self->store->place;
    int64_t error_ms = roll(self, 6) ? 0 : (roll(self, 3) - 1) * BZ_DAY_MS * 700;
    place->now_ms += roll(self, 14 * 3600) * INT64_C(1000);
    backend_prune(self->store, place->now_ms + error_ms);
}

static bool collect_line(void *lines, const bz_record *record)
{
    GString *line = g_string_new("");
    if (record->kind == BZ_RECORD_COUNTER) {
        tell_counter(line, &record->counter);
    } else {
        backend_describe(line, record);
    }
    g_ptr_array_add(lines, g_string_free(line, false));
    return true;
}

static int compare_lines(const void *a, const void *b)
{
    return strcmp(*(char *const *)a, *(char *const *)b);
}

static void list(story *self, bz_record_kind kind, const char *groups)
{
    g_autoptr(GPtrArray) lines = g_ptr_array_new_with_free_func(g_free);
    backend_scan(self->store, (bz_scan){kind, groups, .visit = collect_line, .context = lines});
    g_ptr_array_sort(lines, compare_lines);
    for (guint i = 0; i < lines->len; i++) {
        g_string_append_printf(self->answers, "%s\n", (char *)lines->pdata[i]);
    }
}

static char *answers_of(site_kind kind, guint32 seed)
{
    g_autoptr(GRand) random = g_rand_new_with_seed(seed);
    g_autoptr(GStringChunk) strings = g_string_chunk_new(4096);
    story self = {backend_open(site_new(kind)), random, g_string_new(""), strings};
    backend_go_to_day(self.store, FIRST_DAY);
    BACKEND_MUST(self.store, init, false, NULL);
    for (int step = 1; step <= STEPS; step++) {
        int die = roll(&self, 100);
        (die < 55   ? reserve
         : die < 75 ? update
         : die < 91 ? get
         : die < 93 ? recover
         : die < 96 ? void_entry
                    : pass_time)(&self);
        g_string_append_c(self.answers, '\n');
        if (step % 300 == 0) {
            list(&self, BZ_RECORD_COUNTER, NULL);
            list(&self, BZ_RECORD_COUNTER, "c3,a1");
            list(&self, BZ_RECORD_REQUEST, NULL);
            list(&self, BZ_RECORD_ENTRY, NULL);
        }
    }
    backend_tear_down(&(void *){self.store});
    return g_string_free(self.answers, false);
}

static void every_store_gives_the_same_answers(G_GNUC_UNUSED void **state)
{
    const char *chosen = g_getenv("BIZID_TEST_SEED");
    guint32 seed = chosen ? (guint32)strtoul(chosen, NULL, 10) : 1;
    g_autofree char *on_file = answers_of(SITE_FILE, seed);
    const char *const outcomes[] = {
        ": ok", ": exhausted", ": conflict", ": invalid", "has been pruned", "recovery", " d1"};
    for (size_t i = 0; i < G_N_ELEMENTS(outcomes); i++) {
        assert_string_equal(strstr(on_file, outcomes[i]) ? outcomes[i] : "missing", outcomes[i]);
    }
    g_auto(GStrv) expected = g_strsplit(on_file, "\n", -1);
    /* The first issues with no headroom, and the second under ceilings. */
    for (site_kind kind = SITE_REDIS_DURABLE; kind <= SITE_REDIS_MEMORY; kind++) {
        g_autofree char *on_redis = answers_of(kind, seed);
        g_auto(GStrv) got = g_strsplit(on_redis, "\n", -1);
        for (size_t i = 0; expected[i] && got[i]; i++) {
            assert_string_equal(got[i], expected[i]);
        }
        assert_int_equal(g_strv_length(got), g_strv_length(expected));
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(every_store_gives_the_same_answers)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
