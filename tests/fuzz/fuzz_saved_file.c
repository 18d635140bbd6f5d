/* Any bytes as a list of numbers, as a file of series, and as INCR values. */
#include "admin/input/incr_values.h"
#include "admin/input/lookup.h"
#include "admin/input/number_list.h"
#include "admin/input/series_file.h"

#include <stdlib.h>

static const char *read_line(void *context, size_t *length)
{
    bz_slice *rest = context;
    const char *line = rest->text;
    const char *end = memchr(line, '\n', rest->size);
    *length = end ? (size_t)(end - line) + 1 : rest->size;
    *rest = (bz_slice){line + *length, rest->size - *length};
    return *length ? line : NULL;
}

static bizid_status check_found(G_GNUC_UNUSED void *context, const bz_found *found,
                                bizid_error *error)
{
    return bz_found_check_whole(found, error);
}

static bizid_status accept_number(void *lookup, bz_slice number, bizid_error *error)
{
    return bz_lookup_qualified(lookup, number, error);
}

static bizid_status check_value(G_GNUC_UNUSED void *context, const char *key, uint64_t value,
                                G_GNUC_UNUSED bizid_error *error)
{
    if (!*key || value > INT64_MAX) {
        abort();
    }
    return BIZID_OK;
}

static void check_refusal(bizid_status status, const bizid_error *error)
{
    if (status != BIZID_OK && !g_str_has_prefix(error->message, "line ")) {
        abort();
    }
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    static GPtrArray *definitions;
    bizid_error error;
    if (!definitions) {
        bz_definition *definition = NULL;
        if (bz_definition_new("n", "{shop}-{seq:4}", BIZID_PAIRS({"per", "tenant"}),
                              (uint8_t[BZ_SECRET_SIZE]){0}, &definition, &error) != BIZID_OK) {
            abort();
        }
        definitions = g_ptr_array_new();
        g_ptr_array_add(definitions, definition);
    }
    bz_slice rest = {(const char *)data, size};
    bz_lookup lookup = {definitions, NULL, INT64_C(1704067200000), check_found, NULL};
    bz_number_list list = {read_line, &rest, accept_number, &lookup, definitions, .if_empty = NULL};
    check_refusal(bz_number_list_read(&list, &error), &error);

    g_autofree char *text = g_strndup((const char *)data, size);
    g_auto(bz_series_file) file = {0};
    check_refusal(bz_series_file_read(text, &file, &error), &error);
    bz_incr_values_read(text, check_value, NULL, &error);
    return 0;
}
