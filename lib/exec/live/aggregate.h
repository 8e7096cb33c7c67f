/* One aggregate of a live group operator, and how it follows rows that come and go. */
#pragma once

#include "exec/live/heap.h"
#include "exec/live/operator.h"
#include "kernel/aggregate/signed.h"

typedef enum ice__upkeep {
    ICE__BY_STATE,    /* a signed aggregator */
    ICE__BY_DISTINCT, /* the same, stepped when a value first comes to a group or last leaves it */
    ICE__BY_HEAP,     /* the value of the best row: min, max, first, last, argmin and argmax */
    ICE__NO_UPKEEP
} ice__upkeep;

ice__upkeep ice__upkeep_of(const ice__term *aggregate);

/* The groups are the slots of a bag, whose journalled bytes are the states. */
typedef struct ice__live_aggregate {
    const ice__term *term;
    ice__upkeep upkeep;
    ice__signed_aggregator twin;
    ice__worker *worker;
    ice__bag *groups;
    size_t state_offset, root_offset; /* among a group's journalled bytes, and its plain ones */
    /* The one that keeps the state current: this, or an earlier one with the same state. */
    struct ice__live_aggregate *keeper;

    ice__term_list reads; /* of a keeper */
    ice__terms order;     /* by heap: the best row comes first, or with `takes_last` last */
    bool takes_last;
    size_t value_column; /* by heap: among the keeper's `reads` */

    /* Places among the columns that the operator evaluates. */
    size_t *columns;        /* of `reads` */
    size_t where, required; /* rows count if the one is true and the other not NULL; or ICE__NONE */

    ice__ranking values; /* unless by state alone: the distinct rows of `reads` and the group */
} ice__live_aggregate;

/* What the aggregates of one operator share while they are planned. */
typedef struct ice__aggregate_planner {
    ice__run *run;
    ice__terms arrival; /* the sort keys that give the input's order */
    ice__term_list evaluated;
    ice__bag *groups;
} ice__aggregate_planner;

/* `out` has a zeroed aggregate for each term. */
ICE__MUST_USE ice_error *ice__live_aggregates_plan(ice__aggregate_planner *planner,
                                                   ice__terms terms, ice__live_aggregate *out);
/* `change` has the evaluated columns, flat. The groups have been touched. */
ICE__MUST_USE ice_error *ice__live_aggregate_push(ice__live_aggregate *self,
                                                  const ice__delta *change, const uint32_t *groups);
/* Brings the states up to date, after the last push. */
ICE__MUST_USE ice_error *ice__live_aggregate_settle(ice__live_aggregate *self);
/* Gives the results of groups whose journalled bytes, old or new, lie one after another. */
ICE__MUST_USE ice_error *ice__live_aggregate_results(const ice__live_aggregate *self, char *groups,
                                                     size_t count, ice__vector *out);
/* These come before the same is done to the groups. */
void ice__live_aggregate_end(ice__live_aggregate *self, bool commit);
void ice__live_aggregate_free(ice__live_aggregate *self);
void ice__live_aggregate_measure(const ice__live_aggregate *self, ice__live_size *size);
