/* What a result depends on: which files its plan reads, and the bytes that were read from each. */
#pragma once

#include "cache/cursor.h"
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
ICE__MUST_USE ice_error *ice__file_evidence_read(ice__cursor *cursor,
                                                 const ice__file_evidence **out,
                                                 const ice__read_record **records);
/* Whether the bytes are known to be the same without a look at them. */
bool ice__file_evidence_stands(const ice__file_evidence *evidence, ice__file *file,
                               bool append_only);

/* Call this when all its records hold in place. If the file's stamp has settled since, the evidence
 * is changed to say so, which spares later queries the hashing. */
void ice__file_evidence_renew(ice__witness *witness, const ice__file_evidence *evidence,
                              ice__file *file);

/* Appends the evidence for nodes that have just been computed, and clears `*sound` likewise. */
ICE__MUST_USE ice_error *ice__evidence_write(ice__witness *witness, const ice__node *const *nodes,
                                             size_t count, ice__buffer *out, bool *sound);

typedef struct ice__finding {
    bool holds;
    const ice__file *changed; /* if it does not hold; NULL if the list of files is another */
} ice__finding;

/* Compares stored evidence with the nodes' files: by stamp where that had settled, and otherwise by
 * hashing the same ranges again. If it holds, the cursor moves past it. */
ICE__MUST_USE ice_error *ice__evidence_check(ice__witness *witness, const ice__node *const *nodes,
                                             size_t count, ice__cursor *cursor, ice__finding *out);
/* Says why evidence does not hold. NULL when memory runs out. */
const char *ice__finding_text(ice__arena *arena, ice__finding finding);

/* A file that grows during a query may have been edited too, and no stamp would tell. So this
 * hashes again all that the node's rows rest on in such files, and fails if any of it has changed.
 */
ICE__MUST_USE ice_error *ice__check_grown_files(ice__witness *witness, const ice__node *node);

/* Makes rows that were computed from a node depend on that node's files. */
ICE__MUST_USE ice_error *ice__inherit_files(ice__run *run, const ice__node *node,
                                            ice__source *rows);
