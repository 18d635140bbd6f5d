/* Prints three order numbers:  order orders.db  or  order redis://localhost:6379 */
#include <bizid/bizid.h>
#include <stdio.h>

int main(int argc, char **argv)
{
    bizid_store *store = NULL;
    bizid_series *order = NULL;
    bizid_error error;

    bizid_status status = bizid_open(argc > 1 ? argv[1] : NULL, NULL, &store, &error);
    if (status == BIZID_OK) {
        /* Safe at every start-up, on every host: the same definition changes nothing. */
        status = bizid_series_define(store, "order", "SO{shop:7}{yyyyMMdd}{seq:5}",
                                     BIZID_PAIRS({"timezone", "Asia/Shanghai"}), &order, &error);
    }
    bizid_request request = {.params = BIZID_PAIRS({"shop", "DGDA010"})};
    for (int i = 0; i < 3 && status == BIZID_OK; i++) {
        bizid_number number;
        status = bizid_next(order, &request, &number, &error);
        if (status == BIZID_OK) {
            puts(number.text);
        }
    }
    if (status != BIZID_OK) {
        fprintf(stderr, "order: %s\n", error.message);
    }
    bizid_close(store);
    return status == BIZID_OK ? 0 : 1;
}
