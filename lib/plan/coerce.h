/* Conversions between types, which the checker inserts so that kernels see one type. */
#pragma once

#include "plan/function.h"

/* Casts a term, unless it has that type already. With `or_null`, a value that does not convert
 * gives NULL and not an error. */
ICE__MUST_USE ice_error *ice__term_cast(const ice__planner *planner, const ice__term *term,
                                        const ice__type *type, bool or_null, const ice__term **out);

/* The type that values of both types convert to without being asked, or an ICE_TYPE error. */
ICE__MUST_USE ice_error *ice__common_type(const ice__planner *planner, const ice__type *a,
                                          const ice__type *b, const ice__type **out);

/* Casts terms, in place, to their common type. A constant takes the others' type if it fits, so
 * comparing an int32 column with 5, or a date with "2026-01-31", leaves the column alone. */
ICE__MUST_USE ice_error *ice__terms_unify(const ice__planner *planner, const ice__term **terms,
                                          size_t count);

/* The same exact number as a decimal with no more digits than it needs: an integer, or a constant
 * float such as 0.05. Any other term stays as it is. */
ICE__MUST_USE ice_error *ice__term_as_decimal(const ice__planner *planner, const ice__term *term,
                                              const ice__term **out);

/* A constant in another type. No value of that type lies between the two. */
typedef struct ice__nearest {
    bool comparable; /* false if the types do not allow the search */
    bool found;
    int order;         /* of `value` against the constant */
    ice__vector value; /* one row */
} ice__nearest;

/* For a constant that is not NULL. Text that is not a date or time of `type` is an error. */
ICE__MUST_USE ice_error *ice__constant_nearest(const ice__planner *planner,
                                               const ice__term *constant, const ice__type *type,
                                               ice__nearest *out);

/* A constant list of the first rows of some vectors of `item_type`. */
ICE__MUST_USE ice_error *ice__constant_list(const ice__planner *planner, const ice__type *item_type,
                                            const ice__vector *items, size_t count,
                                            const ice__term **out);
/* The items of a constant list, as a flat vector. */
ICE__MUST_USE ice_error *ice__constant_items(const ice__planner *planner, const ice__term *list,
                                             ice__vector *items, size_t *count);

/* For binds: casts an argument in place, and makes the call short for another. */
static inline ice_error *ice__cast_argument(ice__signature *call, size_t arg,
                                            const ice__type *type) {
    ICE__NEED(type);
    return ice__term_cast(call->planner, call->args[arg], type, false, &call->args[arg]);
}
static inline ice_error *ice__rewrite_as(ice__signature *call, const char *function,
                                         ice__terms args) {
    return ice__term_call(call->planner, function, args, &call->rewritten);
}
