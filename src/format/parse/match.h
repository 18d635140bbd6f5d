/* Cutting a text into the pieces that a list of fields could have printed. */
#ifndef BZ_FORMAT_PARSE_MATCH_H
#define BZ_FORMAT_PARSE_MATCH_H

#include "format/print/binding.h"
#include "format/print/values.h"

/* `pieces` are by the fields' places, with no text for a place that is not in the list. Returns
 * whether to go on. */
typedef bool bz_match_visitor(void *context, const bz_slice pieces[BZ_FIELDS_MAX]);

typedef enum bz_match_style {
    BZ_MATCH_EXACT,
    BZ_MATCH_KEY,       /* parameters hold no colon, and neither begin nor end with a separator */
    BZ_MATCH_SPACED_KEY /* the same, and a separator may stand between two fields */
} bz_match_style;

#define BZ_KEY_SEPARATORS ":_-./|"

bool bz_is_key_separator(char c);

/* Visits each way, up to a bound, ignoring ASCII case. No text takes exponential time. */
void bz_match(bz_fields fields, bz_slice text, bz_match_style style, bz_match_visitor *visit,
              void *context);

/* Sets the values of the parameters that have a piece in full. */
void bz_pieces_values(const bz_template *compiled, const bz_slice *pieces, bz_value *values);

/* The date parts among `fields`. */
bz_date_clues bz_pieces_clues(bz_fields fields, const bz_slice *pieces);

#endif
