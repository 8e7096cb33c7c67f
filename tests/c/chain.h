/* The language of golden cases: a thin spelling of ice_verb and ice_call. See
 * tests/golden/README.md. */
#pragma once

#include <icefold.h>

enum { MOST_TABLES = 32, LONGEST_WORD = 64 };

typedef struct named_tables {
    char names[MOST_TABLES][LONGEST_WORD];
    ice_table *tables[MOST_TABLES];
    size_t count;
} named_tables;

/* Takes over the table. */
void name_table(named_tables *known, const char *name, ice_table *table);

/* Builds the table that `text` describes. Bad syntax fails the running test. */
ice_table *build_chain(const named_tables *known, const char *text);
