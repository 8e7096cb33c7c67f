/* A plan that is run on its own result until that is empty: a recursive CTE.
 *
 * It needs no kind of node of its own. Whatever the step reads, other than the last round, is
 * gathered into lists; one call takes those lists and runs the rounds; and its result is unnested.
 * So the passes, the cache and live views see only operators that they know. */
#pragma once

#include "plan/node.h"

#define ICE__MOST_ROUNDS 1000000

/* A scan that stands for the rows of the last round. Nested recursions need different numbers. */
ICE__MUST_USE ice_error *ice__last_round(const ice__planner *planner, ice__schema schema,
                                         size_t number, const ice__node **out);

typedef struct ice__recursion {
    const ice__node *first, *last_round, *step; /* with columns of the same types */
    bool distinct;                              /* a row that any round has given is dropped */
    const ice__settings *settings;              /* outlives the plan */
} ice__recursion;

/* The rows of all rounds, in order. */
ICE__MUST_USE ice_error *ice__recurse(const ice__planner *planner, const ice__recursion *recursion,
                                      const ice__node **out);

/* The step that a term repeats, if it is the call that runs the rounds; else NULL. */
const ice__node *ice__repeated_step(const ice__term *term);
