/* The texts that a list of fields can print, as a finite automaton, and the search for a text that
 * two automata share. Each field is exact on its own; what links fields (the days of a month, a
 * check digit, a parameter printed twice) is left out, which only ever adds texts. */
#ifndef BZ_FORMAT_OVERLAP_AUTOMATON_H
#define BZ_FORMAT_OVERLAP_AUTOMATON_H

#include "format/template/field.h"

typedef struct bz_automaton bz_automaton;

bz_automaton *bz_automaton_new(bz_fields fields);
void bz_automaton_free(bz_automaton *automaton);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(bz_automaton, bz_automaton_free)

typedef enum bz_meeting {
    BZ_ANY_TEXT,
    BZ_TEXT_READ_DIFFERENTLY /* some character is serial, date or name to one but not the other */
} bz_meeting;

/* Whether both print such a text, in either letter case. `example`, if not NULL, gets a shortest
 * one. */
bool bz_automata_meet(const bz_automaton *a, const bz_automaton *b, bz_meeting wanted,
                      char example[BIZID_NUMBER_MAX + 1]);

#endif
