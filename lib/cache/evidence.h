/* What a result depends on: which files its plan reads, and the bytes that were read from each. */
#pragma once

#include "cache/witness.h"
#include "plan/node.h"

/* How evidence about one file begins. Its records follow. */
typedef struct ice__file_evidence {
    ice__stamp stamp;
    uint64_t settled, record_count;
} ice__file_evidence;

/* Appends that, for views of one path. Clears `*sound` if the file changed while it was read. */
ICE__MUST_USE ice_error *ice__file_evidence_write(ice__witness *witness, ice__file *const *files,
                                                  size_t file_count, ice__buffer *out, bool *sound);
/* Reads it, and moves the cursor past its records. */
const ice__file_evidence *ice__file_evidence_read(const char **cursor,
                                                  const ice__read_record **records);
/* Whether the bytes are known to be the same without a look at them. */
bool ice__file_evidence_stands(const ice__file_evidence *evidence, const ice__file *file,
                               bool append_only);

/* Appends the evidence for nodes that have just been computed, and clears `*sound` likewise. */
ICE__MUST_USE ice_error *ice__evidence_write(ice__witness *witness, const ice__node *const *nodes,
                                             size_t count, ice__buffer *out, bool *sound);

typedef enum ice__verdict {
    ICE__CHANGED,
    ICE__UNCHANGED,
    ICE__NEWLY_SETTLED /* unchanged, and evidence written now would save hashing next time */
} ice__verdict;

/* Compares stored evidence with the nodes' files: by stamp where that had settled, and otherwise by
 * hashing the same ranges again. Unless they have changed, the cursor moves past it. */
ICE__MUST_USE ice_error *ice__evidence_check(ice__witness *witness, const ice__node *const *nodes,
                                             size_t count, const char **cursor, ice__verdict *out);
