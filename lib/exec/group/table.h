/* One thread's groups and the states of their aggregates. */
#pragma once

#include "column/stream.h"
#include "exec/group/grouper.h"
#include "plan/term.h"

/* An aggregate, and where its inputs are among the columns of a batch. */
typedef struct ice__aggregate_use {
    const ice__term *term;
    size_t index;  /* among the node's aggregates */
    size_t offset; /* of its state, within a group's */
    const size_t *args;
    size_t arg_count;
    size_t where;       /* or ICE__NONE */
    bool borrows_state; /* from an earlier one, which steps and merges it */
} ice__aggregate_use;

/* One kind of batch that feeds a table: its keys come first. Ordinary aggregates share a lane, and
 * one over distinct values has its own, which brings it each value once. */
typedef struct ice__lane {
    ice__schema schema;
    const ice__aggregate_use *uses;
    size_t use_count;
} ice__lane;

typedef struct ice__group_layout {
    ice__schema keys;
    const ice__aggregate_use *aggregates;
    size_t aggregate_count;
    size_t stride; /* the bytes of one group's states, which share a cache line where they can */
} ice__group_layout;

typedef struct ice__group_table {
    const ice__group_layout *layout;
    ice__grouper *grouper;
    char *states;
    size_t count, capacity;
    ice__arena heap;
} ice__group_table;

/* Makes a zeroed table, or a used one, empty and ready for about `expected` groups. */
ICE__MUST_USE ice_error *ice__group_table_start(ice__group_table *table, const ice__run *run,
                                                const ice__group_layout *layout, size_t expected);
void ice__group_table_free(ice__group_table *table);
size_t ice__group_table_bytes(const ice__group_table *table);

/* Gives each row's group, in `scratch`, and makes empty states for the new ones. */
ICE__MUST_USE ice_error *ice__group_table_assign(ice__group_table *table, ice__arena *scratch,
                                                 const ice__batch *batch, uint32_t **groups);
/* Steps one aggregate that has a state. The batch is flat but for its keys. */
ICE__MUST_USE ice_error *ice__group_table_step(ice__group_table *table, ice__arena *scratch,
                                               const ice__aggregate_use *use,
                                               const ice__batch *batch, const uint32_t *groups);
/* Assigns, and steps all the lane's aggregates. */
ICE__MUST_USE ice_error *ice__group_table_add(ice__group_table *table, ice__arena *scratch,
                                              const ice__lane *lane, const ice__batch *batch);
/* Merges these groups of another table, or for NULL its first `count`. */
ICE__MUST_USE ice_error *ice__group_table_merge(ice__group_table *table, ice__arena *scratch,
                                                const ice__group_table *from,
                                                const uint32_t *groups, size_t count);
/* Gives the keys and results of `count` groups from `first`. For an aggregate without a state,
 * `whole` has the results of all groups. */
ICE__MUST_USE ice_error *ice__group_table_results(const ice__group_table *table,
                                                  ice__arena *scratch, const ice__vector *whole,
                                                  size_t first, size_t count, ice__batch *out);

/* Pushes those of the groups first..end-1, a batch at a time. */
ICE__MUST_USE ice_error *ice__group_table_push(const ice__group_table *table, ice__worker *worker,
                                               const ice__vector *whole, size_t first, size_t end,
                                               ice__consumer *out);

/* A vector as an aggregator's `finish` expects it. */
ICE__MUST_USE ice_error *ice__aggregate_output(ice__arena *arena, const ice__type *type,
                                               size_t count, ice__vector *out);
