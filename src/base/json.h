/* Between jansson's values and the library's own. */
#ifndef BZ_BASE_JSON_H
#define BZ_BASE_JSON_H

#include <bizid/bizid.h>
#include <jansson.h>

/* One line, for g_free(). Takes the reference to `value`. */
char *bz_json_text(json_t *value);

/* A string, since JavaScript would round a number. */
json_t *bz_json_serial(uint64_t serial);

json_t *bz_json_of_pairs(const bizid_pair *pairs);

/* Borrows an object's strings. False if it is anything else, or needs more than `size` pairs with
 * the one that ends the list. */
bool bz_json_pairs(json_t *object, bizid_pair *pairs, size_t size);

#endif
