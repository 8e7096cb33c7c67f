/* A query's life: look at the sources again, check, prune against the cache, optimise, run; and if
 * a guessed type turns out to be wrong, all of that once more. */
#pragma once

#include "api/connection.h"
#include "cache/results.h"
#include "exec/operator.h"

typedef enum ice__query_purpose {
    ICE__TO_COLLECT,
    ICE__TO_STREAM, /* its rows need not fit in memory */
    ICE__TO_EXPLAIN
} ice__query_purpose;

typedef struct ice__query {
    ice_table *table;
    ice__query_purpose purpose;
    ice_run_stats stats; /* of the attempts that have ended */
    uint64_t started;
    /* Names the chain as it was written, over the types as they were first guessed. A result stored
     * under it is found without learning again that a guess was wrong. */
    ice__digest first_key;
    bool revised;
    bool is_plain; /* stored states and columns are not to be used */

    ice__relation *relation;
    const ice__node *plan;      /* with stored results in place of their nodes */
    const ice__node *optimized; /* NULL until it is needed */
    uint64_t nodes_run;
    ice__schema schema;  /* of the result */
    ice__source *answer; /* the whole result, if it was stored */
    ice__run run;
    ice__reuse reuse;
    ice__executor executor;
} ice__query;

/* Plans a query over the files as they are now. Call ice__query_end even if this fails. */
ICE__MUST_USE ice_error *ice__query_begin(ice__query *query, const ice_table *table,
                                          ice__query_purpose purpose);
/* Makes it the connection's last run. */
void ice__query_report(const ice__query *self);
/* Frees it and, if it ran, reports it. */
void ice__query_end(ice__query *self, bool ran);

/* Confirms every guess that the result rests on, for rows that cannot be taken back. */
ICE__MUST_USE ice_error *ice__query_settle(ice__query *query);
/* Gives the plan to run, having brought the stored states below it up to date. */
ICE__MUST_USE ice_error *ice__query_refresh(ice__query *query, const ice__node **out);
ICE__MUST_USE ice_error *ice__query_open(ice__query *query, ice__stream **out);

/* Calls `attempt` until it has succeeded, or failed, for the columns' true types. */
typedef ice_error *(*ice__attempt)(ice__query *query, void *context);
ICE__MUST_USE ice_error *ice__query_run(ice__query *query, ice__attempt attempt, void *context);

/* Offers the cache a result that was computed. */
ICE__MUST_USE ice_error *ice__query_keep(ice__query *query, ice__source *result);
