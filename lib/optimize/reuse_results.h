/* Prunes a checked plan against the cache, before any pass has made a node depend on its readers.
 */
#pragma once

#include "cache/results.h"

/* Replaces the highest nodes whose results are stored by scans of those, and counts the nodes that
 * they stand for. With `below_root`, the root has been looked for already. */
ICE__MUST_USE ice_error *ice__reuse_results(const ice__planner *planner, ice__reuse *reuse,
                                            const ice__node *root, bool below_root,
                                            const ice__node **out);
/* A scan of stored rows that stands for `node`. */
ICE__MUST_USE ice_error *ice__scan_of_result(const ice__planner *planner, ice__reuse *reuse,
                                             const ice__node *node, ice__source *rows,
                                             const ice__node **out);
