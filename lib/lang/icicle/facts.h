/* Reading a table as the facts of an input. */
#pragma once

#include "lang/icicle/dictionary.h"

/* One part of a fact: a field of a record, or the whole of any other value. */
typedef struct icicle__column {
    const char *name;  /* in the table; NULL if it has no such column */
    const char *field; /* of that column, if the record is one struct; or NULL */
    const icicle__type *type;
    bool is_used;
    const icicle__type
        *needed; /* while it is tentative: a type that a query took it for, or NULL */
} icicle__column;

typedef struct icicle__reading {
    const char *name;           /* qualified */
    const icicle__facts *facts; /* or NULL */
    const icicle__type *type;
    icicle__column *columns; /* in the order of the record's fields */
    size_t column_count;
    bool is_declared;
    bool is_tentative; /* the input is not declared, and its parts' types are not known yet */
} icicle__reading;

/* Finds a query's input. It reads no rows. */
ICE__MUST_USE ice_error *icicle__read_as(icicle__work *work, const icicle__contents *contents,
                                         const icicle__query *query, icicle__reading *out);
/* Checks a query on this input, and marks the columns that it uses. */
ICE__MUST_USE ice_error *icicle__check_reading(icicle__work *work, icicle__reading *reading,
                                               const icicle__name *functions,
                                               const icicle__node *body, icicle__checked *out);
/* Settles a tentative type. It reads the used columns, since a NULL makes one an Option. */
ICE__MUST_USE ice_error *icicle__survey(icicle__work *work, icicle__reading *reading);
/* Takes over a type error, and adds which cell made a column of numbers a String, if one did. */
ICE__MUST_USE ice_error *icicle__explain_strings(icicle__work *work, const icicle__reading *reading,
                                                 ice_error *error);
/* Where the facts are a CSV file, and its reader would guess that a name or a declared String is a
 * number or a date, reads them as text: 1.10 is not 1.1. */
ICE__MUST_USE ice_error *icicle__keep_spellings(icicle__work *work, icicle__reading *reading);

/* The names of the columns that these give. */
#define ICICLE__ENTITY_COLUMN "entity"
#define ICICLE__TIME_COLUMN "time"
#define ICICLE__TOMBSTONE_COLUMN "tombstone"
/* NULL when memory runs out. */
const char *icicle__column_name(ice__arena *arena, size_t index);

/* The facts' entity, time and tombstone flag, and their used columns as they are. */
ice_table *icicle__select_facts(icicle__work *work, const icicle__reading *reading,
                                bool entity_as_text);
/* Over those: the used columns in plain form. They fail on a missing value, but for an Option. */
ice_expr *icicle__convert_columns(icicle__work *work, const icicle__reading *reading);

/* Fails for a column of numbers, which could count days, seconds or milliseconds. */
ICE__MUST_USE ice_error *icicle__check_times(ice__field column, const char *what);
/* Whether facts can hold values of a type. */
bool icicle__has_plain_form(const icicle__type *type);
/* Copies a table's schema. */
ICE__MUST_USE ice_error *icicle__schema_of(icicle__work *work, const ice_table *table,
                                           ice__schema *out);
