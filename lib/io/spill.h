/* Private temporary files. They have no name, so they vanish even if the process is killed. */
#pragma once

#include "base/run.h"
#include "column/vector.h"

/* Opens one in the run's temporary folder. */
ICE__MUST_USE ice_error *ice__temporary_file(const ice__run *run, int *descriptor);

/* Batches on disk. Any thread may write or read at any time. */
typedef struct ice__spill ice__spill;

typedef struct ice__extent {
    uint64_t offset, length;
} ice__extent;

/* Makes no file until the first write. */
ICE__MUST_USE ice_error *ice__spill_create(ice__run *run, ice__spill **out);
void ice__spill_destroy(ice__spill *spill); /* NULL is fine */

/* A batch of any length. */
ICE__MUST_USE ice_error *ice__spill_write(ice__spill *spill, ice__worker *worker,
                                          const ice__batch *batch, ice__extent *out);
ICE__MUST_USE ice_error *ice__spill_read(ice__spill *spill, ice__extent extent, ice__schema schema,
                                         ice__arena *arena, ice__batch *out);
