/* What a result depends on: which files its plan reads, and the bytes that were read from each. */
#pragma once

#include "base/buffer.h"
#include "plan/node.h"

/* One query's knowledge of its files. Start with {run, {.arena = &run->arena}}. */
typedef struct ice__witness {
    ice__run *run;
    ice__memo files; /* by path: what has been proved of each, or taken on its stamp */
} ice__witness;

/* Appends the evidence for a node that has just been computed. Sets `*sound` to false if there is
 * none, because a file changed while it was read. */
ICE__MUST_USE ice_error *ice__evidence_write(ice__witness *witness, const ice__node *node,
                                             ice__buffer *out, bool *sound);

typedef enum ice__verdict {
    ICE__CHANGED,
    ICE__UNCHANGED,
    ICE__NEWLY_SETTLED /* unchanged, and evidence written now would save hashing next time */
} ice__verdict;

/* Compares stored evidence with the node's files: by stamp where that had settled, and otherwise
 * by hashing the same ranges again. */
ICE__MUST_USE ice_error *ice__evidence_check(ice__witness *witness, const ice__node *node,
                                             const char *evidence, size_t length,
                                             ice__verdict *out);
