/* SQL: text in, lazy tables out. A statement becomes one table, which is checked again, like any
 * other, when the types under it change. Nothing here computes on rows. */
#pragma once

#include "plan/table.h"

#define ICE__SQL_MAX_BYTES (16 << 20)

/* A table as a statement spells it, without quotes: "shop/raw:v1".orders has a schema. */
typedef struct ice__sql_name {
    const char *schema; /* NULL for a bare name */
    const char *table;
} ice__sql_name;

/* Where the names in a statement lead. */
typedef struct ice__sql_catalog {
    ice__context *context;
    /* Sets `*out` to a table that the caller owns, or leaves it NULL if there is none. */
    ice_error *(*find)(void *data, ice__sql_name name, ice_table **out);
    /* Opens files for read_csv, read_json or read_parquet, which is `function`. `arguments` lists
     * the paths and the options, as literals. Without this, those functions are refused. */
    ice_table *(*read)(void *data, const char *function, const ice_expr *arguments);
    void *data;
    /* Refuses the functions that read the clock or draw random numbers. */
    bool repeatable;
} ice__sql_catalog;

/* The table of one SELECT. `parameters`, which may be NULL, lists the values of $1 or ?, and as
 * options those of $name. Takes it over, and gives a checked table or a failed one. */
ice_table *ice__sql_query(const ice__sql_catalog *catalog, const char *text, ice_expr *parameters);

/* Names a table for the queries on its chain, and finds the nearest with a name, or else NULL. */
ice_table *ice__sql_alias(ice_table *input, const char *name);
ICE__MUST_USE ice_error *ice__sql_find_alias(const ice_table *table, const char *name,
                                             ice_table **out);

/* Icefold's spelling of a type that SQL names, such as "int64" for BIGINT. NULL without memory. */
const char *ice__sql_type_spelling(ice__arena *arena, const char *name);

extern const ice__verb ice__sql_statement_verb, ice__sql_alias_verb;
/* What a context's `sql` points to. */
extern const struct ice__form ice__sql_form;

/* An expression over the columns of whichever verb it is given to. Takes over `parameters`. */
ice_expr *ice__sql_expression(const char *text, ice_expr *parameters);

/* ---- Scripts --------------------------------------------------------------------------------- */

typedef enum ice__sql_effect {
    ICE__SQL_QUERY,  /* SELECT: no target */
    ICE__SQL_CREATE, /* CREATE TABLE [AS]: the target must not exist yet */
    ICE__SQL_CHANGE, /* INSERT, UPDATE, DELETE, ALTER TABLE: the target is read, and replaced */
    ICE__SQL_DROP    /* DROP TABLE a, b is two statements */
} ice__sql_effect;

typedef struct ice__sql_statement {
    ice__sql_effect effect;
    const char *target;
    const char *new_name; /* ALTER TABLE ... RENAME TO: the target's name afterwards; else NULL */
    /* The tables that it reads, each once, in the order of the text. A CHANGE reads its target. */
    const ice__sql_name *reads;
    size_t read_count;
    const struct ice__sql_syntax *syntax;
} ice__sql_statement;

typedef struct ice__sql_script {
    const ice__sql_statement *statements;
    size_t count;
} ice__sql_script;

/* Parses statements between semicolons, into the arena. Any other kind than the above is refused
 * by name and position. */
ICE__MUST_USE ice_error *ice__sql_parse(ice__arena *arena, const char *text, ice__sql_script *out);

/* Sets `*out` to the text that is to stand for a schema's name, such as "shop/raw:<hash>". */
typedef ice_error *ice__sql_pin(void *data, const char *schema, const char **out);

/* Appends a statement without its comments, its layout and the case of its keywords. The text
 * parses to the same statement, and does not depend on the parser's version. `pin` may be NULL. */
ICE__MUST_USE ice_error *ice__sql_canonical(const ice__sql_statement *statement, ice__sql_pin *pin,
                                            void *data, ice__buffer *out);

/* Tables by name, which statements transform. Start with {0}. */
typedef struct ice__sql_tables {
    struct ice__sql_entry {
        char *name;
        ice_table *table;
    } * entries;
    size_t count, capacity;
} ice__sql_tables;

/* The entry that SQL means by a name: the one spelled so, else the only one that differs just in
 * case. ICE__NONE if there is none. */
size_t ice__sql_tables_find(const ice__sql_tables *tables, const char *name);
/* Adds or replaces the entry with exactly this name. Takes over `table`. */
ICE__MUST_USE ice_error *ice__sql_tables_put(ice__sql_tables *tables, const char *name,
                                             ice_table *table);
void ice__sql_tables_free(ice__sql_tables *tables);

/* Applies a statement to `tables`, where its bare names are looked up before the catalog is asked.
 * Only the target's entry changes, to another lazy table. IF [NOT] EXISTS may change nothing, and
 * a SELECT is only checked. After an error `tables` is as it was. */
ICE__MUST_USE ice_error *ice__sql_apply(const ice__sql_catalog *catalog,
                                        const ice__sql_statement *statement,
                                        ice__sql_tables *tables);
