/* What other binds use of those for lists and maps. */
#pragma once

#include "plan/function.h"

/* Casts the second argument, and the first one's items or keys, to their common type. */
ICE__MUST_USE ice_error *ice__unify_with_items(ice__signature *call);

/* Makes the call give `found`, or where that is NULL `otherwise`, but NULL for a NULL map. */
ICE__MUST_USE ice_error *ice__rewrite_as_lookup(ice__signature *call, const ice__term *found,
                                                const ice__term *otherwise);
