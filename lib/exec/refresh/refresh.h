/* Makes a plan pay only for what has changed in its files: by resuming the stored states of its
 * aggregates, top-ks, folds and filters, and by reading stored columns in place of text. */
#pragma once

#include "cache/results.h"
#include "exec/operator.h"

/* Takes a checked plan, and gives an optimised one with the same rows. That runs the resumed nodes,
 * unless reuse->only_looks, and adds them to its counts. */
ICE__MUST_USE ice_error *ice__refresh(ice__executor *executor, ice__reuse *reuse,
                                      const ice__node *root, const ice__node **out);
