/* Taking off what editors, spreadsheets and exports put round a line of text. */
#ifndef BZ_ADMIN_INPUT_TEXT_H
#define BZ_ADMIN_INPUT_TEXT_H

#include "format/template/characters.h"

bz_slice bz_text_of(const char *string);

/* Without spaces of any kind, line ends or byte-order marks at either end. */
bz_slice bz_text_trim(bz_slice slice);

/* Without one pair of single or double quotes, if it is inside them. */
bz_slice bz_text_unquote(bz_slice slice);

bool bz_text_is_utf16(bz_slice slice);

#endif
