/* The optimiser's passes. Each gives a plan with the same columns and rows as the one it takes. */
#pragma once

#include "plan/node.h"

typedef ice_error *ice__pass(const ice__planner *planner, const ice__node *root,
                             const ice__node **out);

/* In the order in which they run: */
ice__pass ice__share_subplans; /* makes equal subplans one node, and marks it if it is costly */
ice__pass ice__push_filters;   /* towards the scans, into joins and through them */
ice__pass ice__order_joins;    /* join order and build sides, from estimated sizes */
ice__pass ice__push_limits;    /* below projections, and into sorts */
ice__pass ice__prune_columns;  /* so that what nothing reads is never computed or converted */
ice__pass ice__fuse_projections;
ice__pass ice__count_modes;   /* finds a mode from counts of its values */
ice__pass ice__limit_ranks;   /* turns a filter on a rank into a top-k for each group */
ice__pass ice__merge_windows; /* joins the window functions of successive verbs */
ice__pass ice__relax_order;   /* marks `any_order`, and drops sorts that nothing depends on */

/* Whether running a node again costs less than keeping its rows. */
bool ice__cheap_to_repeat(const ice__node *node);

/* Runs those whose results do not depend on sizes, so that a plan's shape stays as files grow. */
ice__pass ice__normalize;
/* Runs them all. */
ice__pass ice__optimize;
