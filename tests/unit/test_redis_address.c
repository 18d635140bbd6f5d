#include "store/redis/net/address.h"
#include "support/temp_dir.h"

#include <setjmp.h>
#include <stdarg.h>
#include <string.h>

#include <cmocka.h>

static void each_layout_is_read(void **state)
{
    static const struct {
        const char *url;
        const char *shown;
        const char *user;
        const char *password;
    } cases[] = {
        {"redis://db.example", "redis://db.example:6379", NULL, NULL},
        {" REDIS://:p%40ss@10.0.0.1:7000/2\r\n", "redis://10.0.0.1:7000/2", NULL, "p@ss"},
        {"rediss://app:a@b:c#d@[::1]:1/", "rediss://[::1]:1", "app", "a@b:c#d"},
        {"unix://:x@/run/redis.sock?db=3", "unix:///run/redis.sock?db=3", NULL, "x"},
        {"redis+sentinel://a, b:2/main/4?sentinel-password=y",
         "redis+sentinel://a:26379,b:2/main/4", NULL, NULL},
        {"redis+cluster://b:2,a:1?tls=true&ca=ca.pem", "redis+cluster://b:2,a:1", NULL, NULL},
    };
    for (size_t index = 0; index < G_N_ELEMENTS(cases); index++) {
        bz_address address;
        assert_int_equal(bz_address_parse(cases[index].url, &address, NULL), BIZID_OK);
        assert_string_equal(address.shown, cases[index].shown);
        assert_int_equal(g_strcmp0(address.login.user, cases[index].user), 0);
        assert_int_equal(g_strcmp0(address.login.password, cases[index].password), 0);
        bz_address_clear(&address);
    }
}

static void a_store_is_remembered_however_it_is_reached(void **state)
{
    bz_address one;
    bz_address other;
    assert_int_equal(bz_address_parse("redis+cluster://a:1,b:2", &one, NULL), BIZID_OK);
    assert_int_equal(bz_address_parse("rediss+cluster://u:p@b:2,a:1", &other, NULL), BIZID_OK);
    assert_string_equal(one.location, other.location);
    bz_address_clear(&one);
    bz_address_clear(&other);
}

static void a_bad_url_is_refused_without_quoting_it(void **state)
{
    static const char *const cases[][2] = {
        {"http://:hunter2@host", "must begin with redis://"},
        {"redis://:hunter2/x@host", "bad host or port"},
        {"redis://app:12/hunter2@host", "database number"},
        {"redis://app:12?hunter2@host", "unknown option"},
        {"redis://:hunter2%@host", "%25"},
        {"redis://host:70000", "bad host or port"},
        {"redis://a,b", "several hosts"},
        {"redis+sentinel://a,b", "name the primary"},
        {"redis+cluster://a/1", "only database 0"},
        {"redis://host?ca=ca.pem", "without TLS"},
        {"redis://host?lease=1s", "from 3s"},
        {"unix://redis.sock", "whole path"},
    };
    for (size_t index = 0; index < G_N_ELEMENTS(cases); index++) {
        bz_address address;
        bizid_error error;
        assert_int_equal(bz_address_parse(cases[index][0], &address, &error), BIZID_INVALID);
        assert_non_null(strstr(error.message, cases[index][1]));
        assert_null(strstr(error.message, "hunter2"));
        bz_address_clear(&address);
    }
}

static void a_password_file_is_read_as_people_save_it(void **state)
{
    static const char *const cases[][2] = {
        {"secret", "secret"}, {"\xEF\xBB\xBFsecret\r\n\r\n", "secret"}, {"", NULL}, {"a\nb", NULL}};
    char *directory = temp_dir_new();
    g_autofree char *path = g_build_filename(directory, "password", NULL);
    g_autofree char *url = g_strconcat("redis://host?password-file=", path, NULL);
    for (size_t index = 0; index < G_N_ELEMENTS(cases); index++) {
        bz_address address;
        assert_true(g_file_set_contents(path, cases[index][0], -1, NULL));
        assert_int_equal(bz_address_parse(url, &address, NULL), BIZID_OK);
        assert_int_equal(bz_address_load_passwords(&address, false, NULL),
                         cases[index][1] ? BIZID_OK : BIZID_INVALID);
        assert_true(!cases[index][1] || g_str_equal(address.login.password, cases[index][1]));
        bz_address_clear(&address);
    }
    temp_dir_free(directory);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(each_layout_is_read),
        cmocka_unit_test(a_store_is_remembered_however_it_is_reached),
        cmocka_unit_test(a_bad_url_is_refused_without_quoting_it),
        cmocka_unit_test(a_password_file_is_read_as_people_save_it),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
