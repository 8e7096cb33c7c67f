/* A join's conditions, sorted by what an index can do for them. */
#pragma once

#include "base/run.h"
#include "plan/conditions.h"

typedef struct ice__join_keys {
    /* Each side's halves of the equalities, and then of the bounds, over its own columns. */
    ice__term_list sides[2];
    size_t key_count;
    bool *rejects_null;
    /* Up to two inequalities. The first of an as-of join is the one that says what is nearest. */
    ice__condition bounds[2];
    size_t bound_count;
    ice__term_list rest; /* all that the equalities do not settle, the bounds too */
} ice__join_keys;

ICE__MUST_USE ice_error *ice__join_keys_of(const ice__planner *planner, const ice__node *join,
                                           ice__join_keys *out);

/* Whether a term can fail by more than an overflow of arithmetic. One that cannot is computed
 * early, even on rows that a join would have dropped. */
ICE__MUST_USE ice_error *ice__may_reject_values(const ice__planner *planner, const ice__term *term,
                                                bool *out);
