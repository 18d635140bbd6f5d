/* What is allowed in a template, but likely to be regretted. */
#include "format/overlap/overlap.h"
#include "format/print/check.h"
#include "format/template/compiled.h"
#include "format/template/template.h"

/* Spreadsheets and JavaScript keep this many digits exactly. */
enum { EXACT_DIGITS = 15 };

/* Parameters may well be digits, but one of free length or an unpadded serial is taken as short. */
static char *warn_of_rounding(const bz_template *compiled)
{
    for (size_t i = 0; i < compiled->fields.count; i++) {
        const bz_field *field = &compiled->fields.at[i];
        if ((field->kind == BZ_FIELD_SERIAL && !bz_field_is_decimal(field)) ||
            (field->kind == BZ_FIELD_LITERAL &&
             strspn(field->text.text, G_CSET_DIGITS) < field->text.size)) {
            return NULL;
        }
    }
    unsigned digits = compiled->text_fingerprint.shortest;
    if (digits <= EXACT_DIGITS) {
        return NULL;
    }
    return g_strdup_printf("its numbers can be %u digits and nothing else, and spreadsheets and "
                           "JavaScript round those over %d; add a letter, or keep them as text",
                           digits, EXACT_DIGITS);
}

static char *warn_of_widening(const bz_template *compiled)
{
    g_autofree char *text = bz_template_widened_text(compiled);
    char example[BIZID_NUMBER_MAX + 1];
    if (!text || compiled->allow_repeats || !bz_overlaps_wider_self(compiled, example)) {
        return NULL;
    }
    return g_strdup_printf("its serial could not be widened later, because both widths could print "
                           "%s; give each parameter a width, or put a separator before the serial",
                           example);
}

static char *warn_of_unchecked_letters(const bz_template *compiled)
{
    if (!compiled->check || bz_field_is_decimal(compiled->serial) ||
        bz_check_scheme_at(compiled->check->which)->takes_letters) {
        return NULL;
    }
    return g_strdup("its check digit passes over the letters of the serial; {check:mod97} covers "
                    "them");
}

static char *warn_of_unused_fiscal_start(const bz_template *compiled)
{
    if (!compiled->fiscal_start_unused) {
        return NULL;
    }
    return g_strdup("--fiscal-start has no effect here; print {fy:yyyy} or {fy:yy-yy}, or use "
                    "--reset fiscal-year");
}

char **bz_template_warnings(const bz_template *compiled)
{
    char *found[] = {warn_of_rounding(compiled), warn_of_widening(compiled),
                     warn_of_unchecked_letters(compiled), warn_of_unused_fiscal_start(compiled)};
    char **warnings = g_new0(char *, G_N_ELEMENTS(found) + 1);
    for (size_t i = 0, count = 0; i < G_N_ELEMENTS(found); i++) {
        if (found[i]) {
            warnings[count++] = found[i];
        }
    }
    return warnings;
}
