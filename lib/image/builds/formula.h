/* A table that a build is to make, and the cheapest way to come by it. */
#pragma once

#include "image/builds/builder.h"

/* Part of every recipe. Raise it when some statement or reader comes to give other rows, so that
 * one hash never stands for two tables. Stored images stay readable, and builds compute afresh. */
#define ICE__RECIPE_EDITION 1

typedef struct ice__operand {
    const char *name;
    ice__hash hash;
    ice_table *lazy; /* NULL for a table of the store */
} ice__operand;

typedef struct ice__formula {
    ice__hash recipe;
    ice__operand *operands;
    size_t operand_count;
    /* Gives a table that the caller owns, or NULL for none, from one for each operand. */
    ice_error *(*apply)(const struct ice__formula *self, ice_table *const *operands,
                        ice_table **out);
    const char *origin; /* tells apart the histories of tables that have one recipe; may be NULL */

    /* Set by ice__formula_lower. */
    size_t number;
    ice_table **tables, *result;
} ice__formula;

ice__hash ice__formula_hash(const ice__formula *self);

/* Opens the operands and applies the formula, which computes nothing. */
ICE__MUST_USE ice_error *ice__formula_lower(ice__builder *builder, ice__formula *formula);

/* Sees to it that the store has the table, and reports how under this name. */
ICE__MUST_USE ice_error *ice__formula_store(ice__builder *builder, ice__formula *formula,
                                            const char *name);
