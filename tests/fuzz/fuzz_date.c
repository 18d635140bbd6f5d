/* The input as a document date, an instant and a time zone. */
#include "format/time/zone.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    static bz_zone *berlin;
    if (!berlin) {
        g_assert_true(bz_zone_load("Europe/Berlin", &berlin, NULL) == BIZID_OK);
    }
    g_autofree char *text = size ? g_strndup((const char *)data, size) : g_strdup("");
    bizid_error error;
    bz_minute minute = 0;
    if (bz_date_parse(text, berlin, &minute, &error) == BIZID_OK) {
        char printed[BZ_DATE_TEXT_SIZE];
        bz_minute again = 0;
        g_assert_true(minute >= 0 && minute < BZ_MINUTE_END);
        bz_minute_text(minute, BZ_MINUTE, printed);
        g_assert_true(bz_date_parse(printed, berlin, &again, NULL) == BIZID_OK && again == minute);
    }
    int64_t instant = 0;
    if (bz_instant_parse(text, &instant, &error) == BIZID_OK) {
        g_autofree char *printed = bz_instant_text(instant, berlin);
        int64_t again = 0;
        g_assert_true(bz_instant_parse(printed, &again, NULL) == BIZID_OK);
        g_assert_true(again == instant || g_str_has_prefix(printed, "9999-12-31"));
    }
    g_autoptr(bz_zone) zone = NULL;
    bz_zone_load(text, &zone, &error);
    return 0;
}
