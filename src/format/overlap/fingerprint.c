#include "format/overlap/fingerprint.h"

typedef enum view { FROM_FRONT, FROM_BACK, BEFORE_LAST_DIGITS } view;

typedef struct cursor {
    bz_fingerprint *fingerprint;
    view view;
    unsigned position;
    bool in_last_digits;
} cursor;

static void record_character(cursor *at, gunichar character)
{
    at->in_last_digits = at->in_last_digits && character >= '0' && character <= '9';
    if (at->in_last_digits) {
        return;
    }
    unsigned word = at->position / 8;
    unsigned shift = at->position++ % 8 * 8;
    if (word < BZ_FINGERPRINT_WORDS) {
        uint8_t byte = (uint8_t)(character < 0x80 ? (gunichar)bz_upper((char)character)
                                                  : character ^ character >> 8);
        at->fingerprint->at[word][at->view].value |= (uint64_t)byte << shift;
        at->fingerprint->at[word][at->view].known |= UINT64_C(0xff) << shift;
        at->fingerprint->words = MAX(at->fingerprint->words, word + 1);
    }
}

/* False once the places of further characters are no longer fixed. */
static bool record_field(cursor *at, const bz_field *field)
{
    if (field->kind == BZ_FIELD_LITERAL) {
        g_autofree gunichar *characters =
            g_utf8_to_ucs4_fast(field->text.text, (glong)field->text.size, NULL);
        for (unsigned i = 0; i < field->longest; i++) {
            record_character(at, characters[at->view == FROM_FRONT ? i : field->longest - 1 - i]);
        }
        return true;
    }
    if (at->in_last_digits) {
        return bz_field_is_decimal(field);
    }
    at->position += field->longest;
    return field->shortest == field->longest;
}

void bz_fingerprint_take(bz_fingerprint *fingerprint, bz_fields fields)
{
    *fingerprint = (bz_fingerprint){0};
    for (size_t i = 0; i < fields.count; i++) {
        fingerprint->shortest += fields.at[i].shortest;
        fingerprint->longest += fields.at[i].longest;
    }
    for (view each = FROM_FRONT; each <= BEFORE_LAST_DIGITS; each++) {
        cursor at = {
            .fingerprint = fingerprint, .view = each, .in_last_digits = each == BEFORE_LAST_DIGITS};
        size_t i = 0;
        while (i < fields.count &&
               record_field(&at, &fields.at[each == FROM_FRONT ? i : fields.count - 1 - i])) {
            i++;
        }
    }
}

char bz_fingerprint_front(const bz_fingerprint *fingerprint, unsigned place)
{
    uint64_t word =
        place / 8 < BZ_FINGERPRINT_WORDS ? fingerprint->at[place / 8][FROM_FRONT].value : 0;
    return (char)(word >> place % 8 * 8 & 0xff);
}
