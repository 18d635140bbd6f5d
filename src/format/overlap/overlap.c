#include "format/overlap/overlap.h"

#include "format/overlap/automaton.h"
#include "format/template/compiled.h"

static bool fields_meet(bz_fields a, bz_fields b, bz_meeting wanted, char *example)
{
    g_autoptr(bz_automaton) first = bz_automaton_new(a);
    g_autoptr(bz_automaton) second = bz_automaton_new(b);
    return bz_automata_meet(first, second, wanted, example);
}

/* Templates that count alike may share a number, if each character has the same role in both. It
 * then gives both the same stem, period and serial, so it comes from one counter, and only once. */
static bool numbers_clash(const bz_template *a, const bz_template *b, char *example)
{
    if (a->allow_repeats && strcmp(a->shape, b->shape) == 0) {
        return false;
    }
    bool count_alike = strcmp(a->scope, b->scope) == 0 && a->serial->which == b->serial->which &&
                       a->facts.scrambled == b->facts.scrambled;
    return fields_meet(a->fields, b->fields, count_alike ? BZ_TEXT_READ_DIFFERENTLY : BZ_ANY_TEXT,
                       example);
}

bz_overlap_kind bz_overlap(const bz_template *a, const bz_template *b,
                           char example[BIZID_NUMBER_MAX + 1])
{
    if (bz_fingerprints_may_meet(&a->text_fingerprint, &b->text_fingerprint) &&
        strcmp(a->facts.namespace_name, b->facts.namespace_name) == 0 &&
        numbers_clash(a, b, example)) {
        return BZ_CLASHES;
    }
    bool shares = bz_fingerprints_may_meet(&a->skeleton_fingerprint, &b->skeleton_fingerprint) &&
                  strcmp(a->scope, b->scope) == 0 &&
                  fields_meet(a->skeleton, b->skeleton, BZ_ANY_TEXT, NULL);
    return shares ? BZ_SHARES : BZ_DISJOINT;
}

char *bz_overlap_lead(const bz_template *compiled)
{
    GString *lead = g_string_append_c(g_string_new(compiled->facts.namespace_name), '|');
    for (unsigned place = 0;; place++) {
        char byte = bz_fingerprint_front(&compiled->text_fingerprint, place);
        if (!byte || byte != bz_fingerprint_front(&compiled->skeleton_fingerprint, place)) {
            return g_string_free(lead, FALSE);
        }
        g_string_append_c(lead, byte);
    }
}

bool bz_overlaps_itself(const bz_template *compiled, char example[BIZID_NUMBER_MAX + 1])
{
    return fields_meet(compiled->fields, compiled->fields, BZ_TEXT_READ_DIFFERENTLY, example);
}

bool bz_overlaps_wider_self(const bz_template *compiled, char example[BIZID_NUMBER_MAX + 1])
{
    bz_fields fields = compiled->fields;
    g_autofree bz_field *wider = g_memdup2(fields.at, fields.count * sizeof *fields.at);
    wider[compiled->serial->place].shortest++;
    wider[compiled->serial->place].longest++;
    return fields_meet(fields, (bz_fields){wider, fields.count}, BZ_ANY_TEXT, example);
}

bool bz_prints_decimal(const bz_template *compiled, unsigned least, unsigned most,
                       char example[BIZID_NUMBER_MAX + 1])
{
    bz_field decimal[] = {
        {.kind = BZ_FIELD_SHARD, .shortest = 1, .longest = 1, .least = 1, .most = 9},
        {.kind = BZ_FIELD_SHARD, .shortest = 1, .longest = 1, .most = 9},
    };
    bz_field digits[BZ_FIELDS_MAX];
    for (unsigned count = 1; count <= MIN(most, BZ_FIELDS_MAX); count++) {
        digits[count - 1] = decimal[count > 1];
        bool fits = count >= MAX(least, compiled->text_fingerprint.shortest) &&
                    count <= MIN(compiled->text_fingerprint.longest, compiled->max_length);
        if (fits &&
            fields_meet(compiled->fields, (bz_fields){digits, count}, BZ_ANY_TEXT, example)) {
            return true;
        }
    }
    return false;
}
