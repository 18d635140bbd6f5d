/* The fields that a template is made of. */
#ifndef BZ_FORMAT_TEMPLATE_FIELD_H
#define BZ_FORMAT_TEMPLATE_FIELD_H

#include "format/template/characters.h"
#include "format/template/date_part.h"

enum { BZ_FIELDS_MAX = 64 };

typedef enum bz_field_kind {
    BZ_FIELD_LITERAL,
    BZ_FIELD_SERIAL,
    BZ_FIELD_DATE,
    BZ_FIELD_PARAM,
    BZ_FIELD_TAIL,
    BZ_FIELD_SHARD,
    BZ_FIELD_CHECK
} bz_field_kind;

typedef struct bz_field {
    bz_field_kind kind;
    unsigned place;    /* among the template's fields, also in a list that is derived from them */
    unsigned which;    /* the parameter, date part, check scheme or radix */
    unsigned shortest; /* in characters */
    unsigned longest;
    unsigned least; /* the values that a date part, shard or check can have */
    unsigned most;
    bz_slice text;      /* of a literal */
    bz_slice name_text; /* what a literal, date part or serial adds to a counter's name */
    bz_slice source;    /* where the template spells it */
} bz_field;

typedef struct bz_fields {
    bz_field *at;
    size_t count;
} bz_fields;

static inline bool bz_field_is_range(const bz_field *field)
{
    return field->kind == BZ_FIELD_DATE || field->kind == BZ_FIELD_SHARD ||
           field->kind == BZ_FIELD_CHECK;
}

static inline bool bz_field_takes_parameter(const bz_field *field)
{
    return field->kind == BZ_FIELD_PARAM || field->kind == BZ_FIELD_TAIL ||
           field->kind == BZ_FIELD_SHARD;
}

static inline bool bz_field_is_decimal(const bz_field *field)
{
    return bz_field_is_range(field) || (field->kind == BZ_FIELD_SERIAL && field->which == 10);
}

static inline bz_field bz_date_field(bz_date_part part)
{
    const bz_date_part_facts *facts = &bz_date_parts[part];
    return (bz_field){
        .kind = BZ_FIELD_DATE,
        .which = part,
        .shortest = facts->width,
        .longest = facts->width,
        .least = facts->least,
        .most = facts->most,
        .name_text = {facts->marker, strlen(facts->marker)},
    };
}

/* A counter's name is matched as a skeleton: its text, with one control character, which no
 * literal or parameter can hold, for each date part and for the serial. */
static inline char bz_skeleton_placeholder(bz_date_part part)
{
    return (char)(1 + part);
}

#define BZ_SKELETON_SERIAL '\x1f'

#endif
