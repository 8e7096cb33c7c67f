/* A join node, taken apart and compiled: what is decided before any row is seen. */
#pragma once

#include "exec/operator.h"
#include "plan/conditions.h"

/* The join holds and spills each side's rows *laid out*: the keys, and then the other columns. */
typedef struct ice__join_side {
    const ice__node *input;
    ice__terms laid_out; /* over the input's columns */
    ice__schema schema;
    ice__program *lay_out;
    const size_t *positions; /* where each of the input's columns went */
    bool is_kept;            /* whether its rows matter to the result even without a match */
    ice__program *bounds;    /* over laid out rows: this side of each of the shape's bounds */
} ice__join_side;

typedef enum ice__join_origin { ICE__FROM_PROBE, ICE__FROM_BUILD, ICE__FROM_MARK } ice__join_origin;

typedef struct ice__join_column {
    ice__join_origin from;
    size_t column; /* as laid out */
} ice__join_column;

/* Columns that are put together for pairs of rows. */
typedef struct ice__join_columns {
    ice__join_column *items;
    size_t count;
    bool *build_wanted;
} ice__join_columns;

/* Conditions that are tested on each candidate pair. */
typedef struct ice__join_test {
    ice__predicate *predicate; /* NULL if there are none */
    ice__join_columns input;
} ice__join_test;

/* The build side's value must be above, or below, the probe side's. */
typedef struct ice__join_bound {
    const ice__type *type;
    bool build_above, is_strict;
} ice__join_bound;

/* Inequalities that sorted lists can answer. The first bound says what to sort by, a `far` one
 * limits the same value from the other end, and a `second` one is on another value. */
typedef struct ice__join_bounds {
    ice__join_bound items[3];
    size_t count, far, second; /* positions in `items`, or 0 */
    bool *build_wanted;
} ice__join_bounds;

typedef struct ice__join_shape {
    ice__join_kind kind;
    bool build_left;
    ice__join_side probe, build;
    size_t key_count;
    bool *null_safe;
    bool *key_columns; /* marks the keys among the build side's columns */
    bool has_integer_keys;
    ice__join_bounds bounds;
    ice__join_test beyond_keys, beyond_bounds, everything;
    ice__join_columns output;
} ice__join_shape;

ICE__MUST_USE ice_error *ice__join_shape_of(ice__executor *executor, const ice__node *node,
                                            ice__join_shape *out);

/* Gives the left side one more column, an int64 that its caller fills, and the output too. */
ICE__MUST_USE ice_error *ice__join_shape_add_position(ice__run *run, ice__join_shape *shape);

/* Whether a probe row needs no more than its first match. */
static inline bool ice__join_takes_one_match(const ice__join_shape *shape) {
    return shape->kind == ICE__JOIN_ASOF ||
           (!ice__join_gives_pairs(shape->kind) && !shape->build_left);
}
