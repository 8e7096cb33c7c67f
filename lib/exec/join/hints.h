/* The hints that a join hands to its inputs: those from above, and those that its own keys give. */
#pragma once

#include "exec/join/table.h"

/* Those of `hints`, which are on the join's columns, that one side may act on. */
ICE__MUST_USE ice_error *ice__join_pass_hints(ice__run *run, const ice__join_shape *shape,
                                              const ice__join_side *side, const ice__hint *hints,
                                              const ice__hint **out);

/* Adds to the probe side's hints the range and the set of each key in a built table. */
ICE__MUST_USE ice_error *ice__join_add_key_hints(const ice__join_table *table,
                                                 const ice__hint **hints);
