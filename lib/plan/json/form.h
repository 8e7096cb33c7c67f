/* The two JSON forms of a plan, which docs/plans.md describes. Both are flat lists in which a step
 * names earlier ones by position, so a shared part is written once and nothing nests. */
#pragma once

#include "plan/table.h"

#define ICE__PLAN_VERSION 1
#define ICE__MAX_PLAN_BYTES ((size_t)64 << 20)

/* These add text to `out`, and the leaves that it numbers to `leaves`, as borrowed pointers. */

/* The verbs and expressions as they were written. */
ICE__MUST_USE ice_error *ice__write_chain(const ice_table *table, ice__buffer *leaves,
                                          ice__buffer *out);
/* The nodes and terms of `root`, which has the rows of `relation`. */
ICE__MUST_USE ice_error *ice__write_checked(const ice__planner *planner,
                                            const ice__relation *relation, const ice__node *root,
                                            ice__buffer *leaves, ice__buffer *out);

/* Names a fold by its starts and steps, whatever its input is. */
ice__digest ice__fold_digest(const ice__node *fold);

struct cJSON;

/* What reading a chain needs from the layers above. */
typedef struct ice__plan_host {
    /* Gives the table for an item of "sources". Never NULL. */
    ice_table *(*open)(const struct ice__plan_host *self, size_t position,
                       const struct cJSON *source);
    const ice__verb *(*find_verb)(const char *name);
} ice__plan_host;

ice_table *ice__read_chain(const ice__plan_host *host, const char *text, size_t length);
