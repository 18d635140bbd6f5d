/* A list of fields becomes a graph without loops. Each edge stands for one character out of a set,
 * so the paths from the first node to the last spell the texts that the fields can print.
 *
 * Two lists share a text if both graphs can be walked to the end on the same characters. The search
 * goes breadth first over pairs of nodes, and visits each pair at most twice: before and after the
 * walks have given a character different roles. The roles matter because two templates may share a
 * text harmlessly, if both read it as the same counter and serial. */
#include "format/overlap/automaton.h"

#include "base/digits.h"

#define ANY_VISIBLE G_MAXUINT32

typedef struct character_set {
    uint64_t ascii[2]; /* in upper case */
    gunichar other;    /* 0, one character, or ANY_VISIBLE */
} character_set;

/* What a character means to the counter. Each digit of each date part has a role of its own. */
enum { ROLE_NAME, ROLE_IGNORED, ROLE_SERIAL, ROLE_DATE };

typedef struct edge {
    character_set characters;
    unsigned from;
    unsigned to;
    unsigned role;
} edge;

typedef struct node_facts {
    unsigned first_edge;
    unsigned nearest_end; /* in characters */
    unsigned farthest_end;
} node_facts;

/* Node 0 is the start and the last node is the end. Edges are in the order of `from`. */
struct bz_automaton {
    GArray *edges;
    unsigned nodes;
    node_facts *at; /* one more than `nodes`, where the last one's edges end */
};

static void include(character_set *set, unsigned character)
{
    set->ascii[character / 64] |= UINT64_C(1) << character % 64;
}

static bool includes(const character_set *set, unsigned character)
{
    return set->ascii[character / 64] >> character % 64 & 1;
}

static character_set digit_set(unsigned radix, unsigned least, unsigned most)
{
    character_set set = {0};
    for (unsigned digit = least; digit <= most; digit++) {
        include(&set, (unsigned char)bz_alphabet(radix)[digit]);
    }
    return set;
}

static void add_edge(bz_automaton *automaton, unsigned from, unsigned to, character_set characters,
                     unsigned role)
{
    edge added = {characters, from, to, role};
    g_array_append_val(automaton->edges, added);
}

/* Each of these adds a field from node `start` on, and returns the node at which it ends. */

static unsigned add_literal(bz_automaton *automaton, unsigned start, const bz_field *field)
{
    const char *at = field->text.text;
    for (unsigned i = 0; i < field->longest; i++, at = g_utf8_next_char(at)) {
        character_set set = {0};
        gunichar character = g_utf8_get_char(at);
        if (character < 0x80) {
            include(&set, (unsigned char)bz_upper(*at));
        } else {
            set.other = character;
        }
        add_edge(automaton, start + i, start + i + 1, set, ROLE_NAME);
    }
    return start + field->longest;
}

/* `first` is what a text of more than one character may begin with. */
static unsigned add_run(bz_automaton *automaton, unsigned start, const bz_field *field,
                        character_set first, character_set any, unsigned role)
{
    unsigned end = start + field->longest;
    for (unsigned node = start; node < end; node++) {
        if (node + 1 - start >= field->shortest) {
            add_edge(automaton, node, end, any, role);
        }
        if (node + 1 < end) {
            add_edge(automaton, node, node + 1, node == start ? first : any, role);
        }
    }
    return end;
}

/* Each digit has four nodes, for whether the digits so far are those of the least value, of the
 * greatest, of both or of neither. */
static unsigned add_range(bz_automaton *automaton, unsigned start, const bz_field *field)
{
    enum { OFF_LEAST = 1, OFF_MOST = 2, STATES = 4, WIDEST = 8 };
    char least[WIDEST] = "";
    char most[WIDEST] = "";
    unsigned width = field->longest;
    bz_put_decimal(least, width, field->least);
    bz_put_decimal(most, width, field->most);
    for (unsigned node = 0; node < width * STATES; node++) {
        unsigned place = node / STATES;
        unsigned state = node % STATES;
        unsigned role = field->kind == BZ_FIELD_DATE    ? ROLE_DATE + field->which * WIDEST + place
                        : field->kind == BZ_FIELD_CHECK ? ROLE_IGNORED
                                                        : ROLE_NAME;
        unsigned low = state & OFF_LEAST ? '0' : (unsigned char)least[place];
        unsigned high = state & OFF_MOST ? '9' : (unsigned char)most[place];
        character_set leading_to[STATES] = {0};
        for (unsigned digit = low; digit <= high; digit++) {
            unsigned next = state | (digit > low ? OFF_LEAST : 0) | (digit < high ? OFF_MOST : 0);
            include(&leading_to[place + 1 < width ? next : 0], digit);
        }
        for (unsigned next = STATES; next-- > 0;) {
            if (leading_to[next].ascii[0]) {
                add_edge(automaton, start + node, start + (place + 1) * STATES + next,
                         leading_to[next], role);
            }
        }
    }
    return start + width * STATES;
}

static unsigned add_field(bz_automaton *automaton, unsigned start, const bz_field *field)
{
    if (field->kind == BZ_FIELD_LITERAL) {
        return add_literal(automaton, start, field);
    }
    if (bz_field_is_range(field)) {
        return add_range(automaton, start, field);
    }
    if (field->kind == BZ_FIELD_SERIAL) {
        unsigned radix = field->which;
        bool unpadded = field->shortest != field->longest;
        return add_run(automaton, start, field, digit_set(radix, unpadded, radix - 1),
                       digit_set(radix, 0, radix - 1), ROLE_SERIAL);
    }
    const character_set visible = {{UINT64_MAX << '!', UINT64_MAX >> 1}, ANY_VISIBLE};
    return add_run(automaton, start, field, visible, visible,
                   field->kind == BZ_FIELD_TAIL ? ROLE_IGNORED : ROLE_NAME);
}

static void index_nodes(bz_automaton *automaton)
{
    node_facts *at = automaton->at = g_new0(node_facts, automaton->nodes + 1);
    unsigned i = at[automaton->nodes].first_edge = automaton->edges->len;
    for (unsigned node = automaton->nodes; node-- > 0;) {
        at[node].nearest_end = node + 1 < automaton->nodes ? G_MAXINT : 0;
        for (; i > 0 && g_array_index(automaton->edges, edge, i - 1).from == node; i--) {
            const node_facts *next = &at[g_array_index(automaton->edges, edge, i - 1).to];
            at[node].nearest_end = MIN(at[node].nearest_end, next->nearest_end + 1);
            at[node].farthest_end = MAX(at[node].farthest_end, next->farthest_end + 1);
        }
        at[node].first_edge = i;
    }
}

bz_automaton *bz_automaton_new(bz_fields fields)
{
    bz_automaton *automaton = g_new0(bz_automaton, 1);
    automaton->edges = g_array_sized_new(FALSE, FALSE, sizeof(edge), 64);
    unsigned end = 0;
    for (size_t i = 0; i < fields.count; i++) {
        end = add_field(automaton, end, &fields.at[i]);
    }
    automaton->nodes = end + 1;
    index_nodes(automaton);
    return automaton;
}

void bz_automaton_free(bz_automaton *automaton)
{
    g_array_unref(automaton->edges);
    g_free(automaton->at);
    g_free(automaton);
}

/* A character of both sets, or 0. "A" and "1" make examples that read well, and dates that exist.
 */
static gunichar common_character(const character_set *a, const character_set *b)
{
    character_set both = {{a->ascii[0] & b->ascii[0], a->ascii[1] & b->ascii[1]}, 0};
    if (includes(&both, 'A') || includes(&both, '1')) {
        return includes(&both, 'A') ? 'A' : '1';
    }
    if (both.ascii[0] || both.ascii[1]) {
        return (gunichar)(both.ascii[0] ? __builtin_ctzll(both.ascii[0])
                                        : 64 + __builtin_ctzll(both.ascii[1]));
    }
    return a->other == b->other || MAX(a->other, b->other) == ANY_VISIBLE ? MIN(a->other, b->other)
                                                                          : 0;
}

/* Where both automata stand after one text, and how that text goes on from an earlier step's. */
typedef struct step {
    unsigned a;
    unsigned b;
    bool differs;
    unsigned earlier;
    gunichar character;
} step;

typedef struct search {
    const bz_automaton *a;
    const bz_automaton *b;
    GArray *steps;
    uint8_t *seen;
} search;

static void add_step(search *state, step next)
{
    size_t bit = ((size_t)next.a * state->b->nodes + next.b) * 2 + next.differs;
    if (!(state->seen[bit / 8] & 1U << bit % 8)) {
        state->seen[bit / 8] |= (uint8_t)(1U << bit % 8);
        g_array_append_val(state->steps, next);
    }
}

static void follow_edges(search *state, unsigned index)
{
    step here = g_array_index(state->steps, step, index);
    for (unsigned i = state->a->at[here.a].first_edge; i < state->a->at[here.a + 1].first_edge;
         i++) {
        const edge *a = &g_array_index(state->a->edges, edge, i);
        for (unsigned j = state->b->at[here.b].first_edge; j < state->b->at[here.b + 1].first_edge;
             j++) {
            const edge *b = &g_array_index(state->b->edges, edge, j);
            bool can_end_together =
                state->a->at[a->to].nearest_end <= state->b->at[b->to].farthest_end &&
                state->b->at[b->to].nearest_end <= state->a->at[a->to].farthest_end;
            gunichar character =
                can_end_together ? common_character(&a->characters, &b->characters) : 0;
            if (character) {
                add_step(state, (step){a->to, b->to, here.differs || a->role != b->role, index,
                                       character});
            }
        }
    }
}

static void spell_example(const GArray *steps, unsigned index, char example[BIZID_NUMBER_MAX + 1])
{
    g_autoptr(GString) text = g_string_new("");
    for (; index > 0; index = g_array_index(steps, step, index).earlier) {
        g_string_prepend_unichar(text, g_array_index(steps, step, index).character);
    }
    g_strlcpy(example, text->str, BIZID_NUMBER_MAX + 1);
}

bool bz_automata_meet(const bz_automaton *a, const bz_automaton *b, bz_meeting wanted,
                      char example[BIZID_NUMBER_MAX + 1])
{
    g_autoptr(GArray) steps = g_array_sized_new(FALSE, FALSE, sizeof(step), 64);
    g_autoptr(GArray) seen = g_array_new(FALSE, TRUE, 1);
    g_array_set_size(seen, a->nodes * b->nodes / 4 + 1);
    search state = {a, b, steps, (uint8_t *)seen->data};
    add_step(&state, (step){.differs = wanted == BZ_ANY_TEXT});
    for (unsigned index = 0; index < steps->len; index++) {
        const step *here = &g_array_index(steps, step, index);
        if (here->differs && here->a == a->nodes - 1 && here->b == b->nodes - 1) {
            if (example) {
                spell_example(steps, index, example);
            }
            return true;
        }
        follow_edges(&state, index);
    }
    return false;
}
