/* Aggregating when some aggregate, such as a median, needs all of a group's rows at once. */
#pragma once

#include "exec/group/table.h"

/* `rows` is flat and holds every row of its groups. Fills the empty table, and gives in `whole`,
 * in the worker's scratch, the results of the aggregates that have no state. */
ICE__MUST_USE ice_error *ice__aggregate_whole_groups(ice__group_table *table, ice__worker *worker,
                                                     const ice__lane *lane, const ice__batch *rows,
                                                     ice__vector *whole);

/* Sorts by sort-key terms whose values are `values`, as ice__sort_rows does. */
ICE__MUST_USE ice_error *ice__order_by_terms(ice__worker *worker, ice__terms keys,
                                             const ice__vector *values, size_t rows,
                                             uint32_t **order);

/* A stable counting sort of rows (all of 0..count-1 for NULL) by group. Gives where each group
 * starts, and the end, and the rows in their new order. */
ICE__MUST_USE ice_error *ice__arrange_by_group(ice__arena *arena, const uint32_t *groups,
                                               size_t group_count, const uint32_t *rows,
                                               size_t count, uint32_t **starts,
                                               uint32_t **arranged);
