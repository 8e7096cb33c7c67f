/* A tree of inner joins as a product of tables. Columns that the joins make equal are one variable,
 * which is numbered like one of them among the columns of all the tables. */
#pragma once

#include "plan/node.h"

#define ICE__MOST_FACTORS 32

typedef uint32_t ice__factor_set;

typedef struct ice__product {
    const ice__node *factors[ICE__MOST_FACTORS];
    size_t first_columns[ICE__MOST_FACTORS + 1], factor_count;
    ice__factor_set joins[ICE__MOST_FACTORS]
                         [2]; /* the tree's, from the bottom up: their two sides */
    size_t join_count;
    size_t *variable_of;       /* each column */
    ice__term_list conditions; /* over variables; none just equates two */
    ice__terms outputs;        /* the tree's columns, over those of the tables */
} ice__product;

/* A tree that cannot be taken apart is one factor. */
ICE__MUST_USE ice_error *ice__product_of(const ice__planner *planner, const ice__node *root,
                                         ice__product *out);

static inline size_t ice__product_width(const ice__product *product) {
    return product->first_columns[product->factor_count];
}
