/* A fixed set of values, in which whole vectors are looked up. */
#pragma once

#include "kernel/call.h"

typedef struct ice__value_set ice__value_set;

/* `values` is flat, has no NULLs, may repeat itself, and lasts as long as the arena. */
ICE__MUST_USE ice_error *ice__value_set_make(ice__arena *arena, const ice__vector *values,
                                             size_t count, const ice__value_set **out);

/* The options of both are a set. The first says whether its first argument is in the set. */
ICE__MUST_USE ice_error *ice__isin_kernel(const ice__call *call);
/* This sees NULLs. Its third argument is a constant list with an item for each of the set's values,
 * and one more. It gives the item of the first equal value, or else its fourth argument or,
 * without one, the last item. */
ICE__MUST_USE ice_error *ice__lookup_kernel(const ice__call *call);
