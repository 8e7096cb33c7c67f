/* Makes a plan pay only for what has changed in its files: by resuming the stored states of its
 * aggregates, top-ks and folds, and by reading stored columns in place of text. */
#pragma once

#include "cache/results.h"
#include "exec/operator.h"

/* Takes a checked plan, and gives an optimised one with the same rows. That runs the resumed nodes,
 * unless reuse->only_looks, and adds them to `stats`. */
ICE__MUST_USE ice_error *ice__refresh(ice__executor *executor, ice__reuse *reuse,
                                      const ice__node *root, ice_run_stats *stats,
                                      const ice__node **out);
