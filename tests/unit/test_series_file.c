/* `series export` and `series apply`. */
#include "support/operator.h"

#include <string.h>

static bizid_status apply(host *self, const char *text, bool dry_run)
{
    return bizid_series_apply(self->store, text, dry_run, new_report(), &self->error);
}

static char *list_series(host *self)
{
    HOST_MUST(self, bizid_series_list(self->store, new_report(), &self->error));
    return g_strdup(last_report());
}

static void an_export_defines_the_same_series_elsewhere(void **state)
{
    host *self = *state;
    host_define(self, "订单", "SO{shop:7}{yyyyMMdd}{seq:5}",
                BIZID_PAIRS({"timezone", "Asia/Shanghai"}, {"mode", "block"}, {"start", "0"}));
    host_define(self, "odd", "\"No\\s {seq:3} # ;=\"", BIZID_PAIRS({"per", "a,b"}));
    host_define(self, "id", NULL, BIZID_PAIRS({"snowflake", "true"}, {"bits", "41,8,12"}));
    host_define(self, "gone", "GONE{seq:3}", NULL);
    series_named(self, "[B]{seq:4}");
    HOST_MUST(self, bizid_series_remove(self->store, "gone", &self->error));
    g_autofree char *export = NULL;
    HOST_MUST(self, bizid_series_export(self->store, &export, &self->error));
    assert_non_null(strstr(export, "[former 1 gone]"));
    HOST_MUST(self, apply(self, export, false));
    assert_string_equal(reported("added"), "[]");
    assert_string_equal(reported("changed"), "[]");

    host *other = other_host(SITE_FILE);
    HOST_MUST(other, apply(other, export, false));
    g_autofree char *here = list_series(self);
    g_autofree char *there = list_series(other);
    assert_string_equal(there, here);
    other_host_free(other);
}

static void files_are_read_as_people_save_them(void **state)
{
    static const char *const files[] = {
        "\xEF\xBB\xBF[a]\r\ntemplate=A{seq:3}\r\nmode=block\r\n",
        "\n# ours\n; too\n  [ a ]  \n\n\ttemplate = A{seq:3}  \n mode =  block",
        "[a]\rTemplate=\"A{seq:3}\"\rMODE='Block'\rwarn_at=80\r",
    };
    host *self = *state;
    host_define(self, "a", "A{seq:3}", BIZID_PAIRS({"mode", "block"}));
    for (size_t i = 0; i < G_N_ELEMENTS(files); i++) {
        HOST_MUST(self, apply(self, files[i], false));
        assert_string_equal(last_report(), "{\"added\":[],\"changed\":[],\"unchanged\":[\"a\"]}");
    }
}

static void applying_is_all_or_nothing(void **state)
{
    static const char *const cases[][2] = {
        {"tempalte=B{seq}", "line 3: unknown key \"tempalte\""},
        {"mode[de]=block", "line 3: unknown key"},
        {"Template=B{seq}", "line 3: [a] gives template twice"},
        {"keep=5\nKEEP=6", "line 4: [a] gives keep twice"},
        {"[a]", "line 3: [a] appears twice"},
        {"mode block", "line 3: \"mode block\""},
        {"[b", "line 3"},
        {"[b]\ntemplate=B{seq} # bills",
         "line 4: the value of template seems to end with a comment"},
        {"[b]\ntemplate=B{sqe}", "line 3: [b]"},
        {"[b]\nmode=block", "line 3: [b]"},
        {"[b]\ntemplate=\xB6\xA9{seq}", "line 4: this is not UTF-8"},
    };
    host *self = *state;
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        g_autofree char *file = g_strconcat("[a]\ntemplate=A{seq:3}\n", cases[i][0], NULL);
        HOST_REFUSES(self, apply(self, file, false), BIZID_INVALID, cases[i][1]);
    }
    HOST_REFUSES(self, apply(self, "mode=block", false), BIZID_INVALID,
                 "line 1: mode belongs to no");
    HOST_REFUSES(self, apply(self, "\xFF\xFE[", false), BIZID_INVALID, "UTF-16");
    HOST_REFUSES(self, apply(self, "[a]\ntemplate=A{seq:3}\n[b]\ntemplate=A0{seq:2}", false),
                 BIZID_CONFLICT, "A0");
    HOST_MUST(self, apply(self, "[a]\ntemplate=A{seq:3}", true));
    assert_string_equal(reported("added"), "[\"a\"]");
    g_autofree char *list = list_series(self);
    assert_string_equal(list, "[]");

    HOST_MUST(self, apply(self, "[a]\ntemplate=A{seq:3}", false));
    assert_string_equal(next_of(self, "a", NULL), "A001");
    HOST_MUST(self, apply(self, "[a]\ntemplate=A{seq:4}", false));
    assert_string_equal(reported("changed"), "[\"a\"]");
    assert_string_equal(next_of(self, "a", NULL), "A0002");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        HOST_TEST(an_export_defines_the_same_series_elsewhere),
        HOST_TEST(files_are_read_as_people_save_them),
        HOST_TEST(applying_is_all_or_nothing),
    };
    return RUN_ON_BOTH_STORES(tests);
}
