/* A statement of SQL as a formula. */
#pragma once

#include "image/builds/formula.h"
#include "lang/sql/sql.h"

typedef struct ice__statement {
    ice__formula formula;
    ice__builder *builder;
    const ice__sql_statement *sql;
    const char *query; /* for an import's, its text; else NULL */
    /* The operands that are tables of other images come first. Several names may lead to one. */
    size_t foreign_count;
    ice__memo foreign;  /* their places, by schema and name */
    const char *pinned; /* the statement with whole hashes in its images' names */
} ice__statement;

/* Sets the recipe, which leaves out the names of other images, and has as operands the tables that
 * it reads of those. */
ICE__MUST_USE ice_error *ice__statement_begin(ice__builder *builder, const ice__sql_statement *sql,
                                              ice__statement *out);
/* Adds an operand that the statement knows by a bare name, unless it has that one. */
ICE__MUST_USE ice_error *ice__statement_add(ice__statement *self, ice__operand operand);

/* The table that SQL means by a name, in which case matters only if it has to. NULL if none. */
ICE__MUST_USE ice_error *ice__image_entry_for_sql(ice__arena *arena, const ice__image *image,
                                                  const char *name, const ice__image_entry **out);
