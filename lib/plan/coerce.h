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
