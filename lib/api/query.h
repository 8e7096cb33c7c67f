/* A query's life: look at the sources again, check, optimise, run; and if a guessed type turns out
 * to be wrong, all of that once more. */
#pragma once

#include "api/connection.h"
#include "exec/operator.h"

typedef struct ice__query {
    ice_table *table;
    ice_run_stats stats;     /* of the attempts that have ended */
    ice__relation *relation; /* its node has the result's schema */
    const ice__node *plan;   /* optimised */
    ice__run run;
    ice__executor executor;
} ice__query;

/* Plans a query over the files as they are now. Call ice__query_end even if this fails. */
ICE__MUST_USE ice_error *ice__query_begin(ice__query *query, const ice_table *table);
/* Makes it the connection's last run. */
void ice__query_report(const ice__query *query);
/* Frees it and, if it ran, reports it. */
void ice__query_end(ice__query *query, bool ran);

/* Confirms every guess that the result rests on, for rows that cannot be taken back. */
ICE__MUST_USE ice_error *ice__query_settle(ice__query *query);
ICE__MUST_USE ice_error *ice__query_open(ice__query *query, ice__stream **out);

/* Calls `attempt` until it has succeeded, or failed, for the columns' true types. */
typedef ice_error *(*ice__attempt)(ice__query *query, void *context);
ICE__MUST_USE ice_error *ice__query_run(ice__query *query, ice__attempt attempt, void *context);
