/* What a plan promises of the order of its rows, and of how they grow. */
#pragma once

#include "plan/table.h"

/* Whether the rows come in a promised order, which groups and joins do not give. */
ICE__MUST_USE ice_error *ice__is_ordered(const ice__planner *planner, const ice__node *node,
                                         bool *out);

/* The table, with the values breaking ties wherever it depends on the order of rows that have none:
 * in a sort, a limit, a window, or an aggregate such as `first`. So it has the same rows each time.
 */
ice_table *ice__without_ties(ice_table *table);

/* Whether rows appended to `source` only ever add rows to the node's, and at their end if it is
 * ordered: those that the node gives for the appended rows alone. */
ICE__MUST_USE ice_error *ice__only_grows_with(const ice__planner *planner, const ice__node *node,
                                              const ice__source *source, bool *out);
