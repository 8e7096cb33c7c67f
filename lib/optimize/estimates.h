/* Guesses at how many rows a plan gives. Sources often know no more than their number of rows, so
 * the guesses lean on what is usual: a join follows a foreign key into its smaller table. */
#pragma once

#include "plan/node.h"

/* Where a column's values come from. Its statistics are only asked for when they matter. */
typedef struct ice__lineage {
    ice__source *source; /* NULL if it is computed */
    size_t column;
    double rows; /* of the node that first had it, before any filter */
} ice__lineage;

typedef struct ice__estimate {
    double rows; /* at least 1 */
    const ice__lineage *columns;
} ice__estimate;

/* Start with {planner, {.arena = planner->arena}}. */
typedef struct ice__estimator {
    const ice__planner *planner;
    ice__memo known;
} ice__estimator;

ICE__MUST_USE ice_error *ice__estimate_of(ice__estimator *estimator, const ice__node *node,
                                          ice__estimate *out);

/* That of a term over a node of so many `rows`. */
ice__lineage ice__lineage_of(const ice__term *term, const ice__lineage *columns, double rows);

double ice__most_distinct(ice__lineage column);

/* The share of rows on which all the predicates hold. */
double ice__selectivity(ice__terms predicates, const ice__lineage *columns);

/* How many values two columns that are joined draw from. */
double ice__shared_domain(ice__lineage a, ice__lineage b);
/* The same for several columns of one table that are joined with as many of another, given the
 * product and the greatest of their domains: together they usually are one key. */
static inline double ice__compound_domain(double product, double greatest, ice__lineage a,
                                          ice__lineage b) {
    return ICE__MIN(product, ICE__MAX(greatest, ICE__MIN(a.rows, b.rows)));
}

/* What a join pays to hold a row with these columns, in bytes; indexing it counts as some more. */
#define ICE__INDEXING_BYTES 32
double ice__held_bytes(ice__schema columns);

/* The share of its left rows that a semi or anti join keeps, if each has so many matches. */
static inline double ice__share_kept(ice__join_kind kind, double matches) {
    return kind == ICE__JOIN_SEMI ? ICE__MIN(matches, 1) : ICE__MAX(1 - matches, 0.25);
}
