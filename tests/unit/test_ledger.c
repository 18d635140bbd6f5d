/* Voiding and auditing gapless series. */
#include "support/operator.h"

#define GAPLESS BIZID_PAIRS({"mode", "gapless"})

static bool describe(void *text, const bizid_entry *entry)
{
    g_string_append_printf(text, "%s %s %s%s%s;", entry->number, entry->state, entry->key,
                           entry->reason ? " " : "", entry->reason ? entry->reason : "");
    return true;
}

static void assert_audit(host *self, const bizid_request *request, const char *expected)
{
    g_autoptr(GString) text = g_string_new("");
    HOST_MUST(self, bizid_audit(series_named(self, "inv"), request, describe, text, new_report(),
                                &self->error));
    assert_string_equal(text->str, expected);
}

static bizid_status void_number(host *self, const char *number, const char *reason)
{
    return bizid_void(self->store, number, reason, &self->error);
}

static bool check_first_and_stop(void *visits, const bizid_entry *entry)
{
    ++*(int *)visits;
    assert_string_equal(entry->counter, "INV-2024-####");
    assert_int_equal(entry->serial, 1);
    assert_int_equal(entry->issued_at_ms, NOON_MS);
    assert_int_equal(entry->voided_at_ms, NOON_MS + 5000);
    return false;
}

static void a_void_number_is_listed_and_never_reused(void **state)
{
    host *self = *state;
    bizid_series *series = host_define(self, "inv", "INV-{yyyy}-{seq:4}", GAPLESS);
    assert_audit(self, NULL, "");
    assert_string_equal(reported("first"), "null");
    next_of(self, "inv", WITH_KEY("a"));
    next_of(self, "inv", WITH_KEY("b"));
    HOST_MUST(self, void_number(self, " inv-2024-0002\n", "作废, \"torn\""));
    HOST_MUST(self, void_number(self, "INV-2024-0002", "again"));
    assert_string_equal(next_of(self, "inv", WITH_KEY("c")), "INV-2024-0003");
    assert_audit(
        self, NULL,
        "INV-2024-0001 issued a;INV-2024-0002 void b 作废, \"torn\";INV-2024-0003 issued c;");
    assert_string_equal(reported("counters.0"),
                        "{\"counter\":\"INV-2024-####\",\"first\":\"INV-2024-0001\",\"last\":"
                        "\"INV-2024-0003\",\"issued\":2,\"void\":1,\"lost\":0}");

    self->place->now_ms += 5000;
    HOST_MUST(self, void_number(self, "INV-2024-0001", "test"));
    int visits = 0;
    HOST_MUST(self, bizid_audit(series, NULL, check_first_and_stop, &visits, NULL, &self->error));
    assert_int_equal(visits, 1);
}

static void only_a_number_in_a_ledger_can_be_voided(void **state)
{
    host *self = *state;
    host_define(self, "inv", "INV-{yyyy}{MM}-{seq:4}",
                BIZID_PAIRS({"mode", "gapless"}, {"reset", "year"}));
    bizid_series *order = host_define(self, "order", "SO{seq:4}", NULL);
    next_of(self, "inv", WITH_KEY("a"));
    HOST_REFUSES(self, void_number(self, "INV-202401-0002", "r"), BIZID_NOT_FOUND,
                 "not in the ledger");
    HOST_REFUSES(self, void_number(self, "INV-202402-0001", "r"), BIZID_NOT_FOUND,
                 "not in the ledger");
    HOST_REFUSES(self, void_number(self, "INV-1", "r"), BIZID_NOT_FOUND, "INV-1");
    HOST_REFUSES(self, void_number(self, "SO0001", "r"), BIZID_INVALID, "not gapless");
    HOST_REFUSES(self, void_number(self, "INV-202401-0001", " "), BIZID_INVALID, "reason");
    HOST_REFUSES(self, bizid_audit(order, NULL, NULL, NULL, NULL, &self->error), BIZID_INVALID,
                 "not gapless");
    assert_audit(self, NULL, "INV-202401-0001 issued a;");
}

static void issue(host *self, const char *tenant, const char *shop, const char *date)
{
    bizid_request request = {BIZID_PAIRS({"tenant", tenant}, {"shop", shop}), date, date};
    draw_from(self, "inv", &request, 1);
}

static void parameters_and_a_date_narrow_the_audit(void **state)
{
    host *self = *state;
    bizid_series *series = host_define(self, "inv", "{shop}/{yy}/{seq:2}",
                                       BIZID_PAIRS({"mode", "gapless"}, {"per", "tenant"}));
    issue(self, "X", "B", "20240101");
    issue(self, "X", "A", "20240101");
    issue(self, "Y", "A", "20240102");
    issue(self, "X", "A", "20231231");
    HOST_REFUSES(self, void_number(self, "A/24/01", "r"), BIZID_INVALID, "tenant=VALUE");
    HOST_MUST(self, void_number(self, "A/24/01 tenant=Y", "r"));
    assert_audit(self, &(bizid_request){.params = BIZID_PAIRS({"tenant", "x"})},
                 "A/23/01 issued 20231231;A/24/01 issued 20240101;B/24/01 issued 20240101;");
    assert_string_equal(reported("last"), "B/24/01");
    assert_audit(self, &(bizid_request){BIZID_PAIRS({"shop", "A"}), "2024-07-01", NULL},
                 "A/24/01 issued 20240101;A/24/01 void 20240102 r;");
    bizid_request typo = {.params = BIZID_PAIRS({"shoop", "A"})};
    HOST_REFUSES(self, bizid_audit(series, &typo, NULL, NULL, NULL, &self->error), BIZID_INVALID,
                 "shoop");
}

static void namespaces_need_the_series_named(void **state)
{
    host *self = *state;
    host_define(self, "inv", "I{seq:2}", GAPLESS);
    host_define(self, "test", "I{seq:2}", BIZID_PAIRS({"mode", "gapless"}, {"namespace", "t"}));
    next_of(self, "inv", WITH_KEY("a"));
    next_of(self, "test", WITH_KEY("a"));
    HOST_REFUSES(self, void_number(self, "I01", "r"), BIZID_INVALID, "series=NAME");
    HOST_MUST(self, void_number(self, "I01 series=test", "r"));
    assert_audit(self, NULL, "I01 issued a;");
}

static void entries_keep_their_width_and_holes_are_lost(void **state)
{
    host *self = *state;
    host_define(self, "inv", "I{seq:2}", GAPLESS);
    draw_from(self, "inv", WITH_KEY("a"), 2);
    HOST_MUST(self, bizid_series_set(self->store, "inv", "I{seq:3}", NULL, &self->error));
    HOST_MUST(self, bizid_recover(self->store, &(bizid_recovery){.skip = 1}, NULL, &self->error));
    next_of(self, "inv", WITH_KEY("b"));
    HOST_MUST(self, bizid_recover_with(self->store, NULL, BIZID_PAIRS({"skip", "inv=1"}), NULL,
                                       &self->error));
    HOST_MUST(self, void_number(self, "I02", "r"));
    assert_audit(self, NULL, "I01 issued a;I02 void a r;I003 lost ;I004 issued b;I005 lost ;");
    assert_string_equal(reported("lost"), "2");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        HOST_TEST(a_void_number_is_listed_and_never_reused),
        HOST_TEST(only_a_number_in_a_ledger_can_be_voided),
        HOST_TEST(parameters_and_a_date_narrow_the_audit),
        HOST_TEST(namespaces_need_the_series_named),
        HOST_TEST(entries_keep_their_width_and_holes_are_lost),
    };
    return RUN_ON_BOTH_STORES(tests);
}
