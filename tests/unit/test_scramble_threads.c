#include "base/digits.h"
#include "support/templates.h"

#include <pthread.h>

static void ff1_gives_the_published_samples(void **state)
{
    static const uint8_t key[] = {0x2b, 0x7e, 0x15, 0x16, 0x28, 0xae, 0xd2, 0xa6, 0xab, 0xf7, 0x15,
                                  0x88, 0x09, 0xcf, 0x4f, 0x3c, 0xef, 0x43, 0x59, 0xd8, 0xd5, 0x80,
                                  0xaa, 0x4f, 0x7f, 0x03, 0x6d, 0x6f, 0x04, 0xfc, 0x6a, 0x94};
    /* NIST's FF1 samples 1, 2, 7 and 8. */
    static const struct {
        size_t key_size;
        size_t tweak_size;
        uint64_t encrypted;
    } samples[] = {
        {16, 0, 2433477484}, {16, 10, 6124200773}, {32, 0, 6657667009}, {32, 10, 1001623463}};
    for (size_t i = 0; i < G_N_ELEMENTS(samples); i++) {
        bz_scrambler *scrambler = NULL;
        assert_int_equal(bz_scrambler_new(key, samples[i].key_size, &scrambler, NULL), BIZID_OK);
        bz_domain domain = {10, 10, (const uint8_t *)"9876543210", samples[i].tweak_size};
        assert_int_equal(bz_ff1(scrambler, &domain, 123456789, false), samples[i].encrypted);
        assert_int_equal(bz_ff1(scrambler, &domain, samples[i].encrypted, true), 123456789);
        bz_scrambler_free(scrambler);
    }
}

static void a_serial_drawn_to_the_end_gives_each_value_once(void **state)
{
    static const bz_domain domains[] = {{10, 1}, {10, 2}, {10, 3}, {10, 4},
                                        {32, 1}, {32, 2}, {36, 1}, {36, 2}};
    for (size_t i = 0; i < G_N_ELEMENTS(domains); i++) {
        uint64_t end = bz_digits_end(domains[i].radix, domains[i].width);
        g_autofree bool *seen = g_new0(bool, end);
        uint64_t unmoved = 0;
        for (uint64_t serial = 1; serial < end; serial++) {
            uint64_t shown = bz_scramble(test_scrambler(), &domains[i], serial, false);
            assert_in_range(shown, 1, end - 1);
            assert_false(seen[shown]);
            seen[shown] = true;
            unmoved += shown == serial;
            assert_int_equal(bz_scramble(test_scrambler(), &domains[i], shown, true), serial);
        }
        assert_in_range(unmoved, 0, 6);
    }
}

static void the_widest_serials_come_back(void **state)
{
    static const bz_domain domains[] = {{10, 18}, {10, 19}, {32, 12}, {36, 12}};
    for (size_t i = 0; i < G_N_ELEMENTS(domains); i++) {
        uint64_t end = bz_digits_end(domains[i].radix, domains[i].width);
        for (uint64_t serial = end - 200; serial < end; serial++) {
            uint64_t shown = bz_scramble(test_scrambler(), &domains[i], serial, false);
            assert_true(shown < end && shown != serial);
            assert_int_equal(bz_scramble(test_scrambler(), &domains[i], shown, true), serial);
        }
    }
}

static void each_counter_has_its_own_order(void **state)
{
    g_autoptr(bz_template) compiled = template_of("{yyyyMMdd}{seq:8:scramble}", NULL);
    bz_binding today = binding_of(compiled, NULL, "2024-01-01");
    bz_binding tomorrow = binding_of(compiled, NULL, "2024-01-02");
    assert_int_not_equal(bz_layout_scramble(&today.layout, test_scrambler(), 1, false),
                         bz_layout_scramble(&tomorrow.layout, test_scrambler(), 1, false));
}

static void *add_up_a_permutation(void *sum)
{
    for (uint64_t serial = 1; serial < 1000; serial++) {
        *(uint64_t *)sum += bz_scramble(test_scrambler(), &(bz_domain){10, 3}, serial, false);
    }
    return NULL;
}

static void many_threads_share_a_scrambler(void **state)
{
    enum { THREADS = 24 };
    pthread_t threads[THREADS];
    uint64_t sums[THREADS] = {0};
    test_scrambler();
    for (int i = 0; i < THREADS; i++) {
        assert_int_equal(pthread_create(&threads[i], NULL, add_up_a_permutation, &sums[i]), 0);
    }
    for (int i = 0; i < THREADS; i++) {
        pthread_join(threads[i], NULL);
        assert_int_equal(sums[i], 999 * 1000 / 2);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(ff1_gives_the_published_samples),
        cmocka_unit_test(a_serial_drawn_to_the_end_gives_each_value_once),
        cmocka_unit_test(the_widest_serials_come_back),
        cmocka_unit_test(each_counter_has_its_own_order),
        cmocka_unit_test(many_threads_share_a_scrambler),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
