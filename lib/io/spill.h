/* Private temporary files. They have no name, so they vanish even if the process is killed. */
#pragma once

#include "base/run.h"
#include "column/vector.h"

/* Opens one in the run's temporary folder. */
ICE__MUST_USE ice_error *ice__temporary_file(const ice__run *run, int *descriptor);

/* pwrite and pread, until all is done. They give 0 or an errno value: ENODATA at an early end. */
ICE__MUST_USE int ice__write_fully(int descriptor, const void *bytes, size_t length,
                                   uint64_t offset);
ICE__MUST_USE int ice__read_fully(int descriptor, void *bytes, size_t length, uint64_t offset);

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
/* Several batches that ice__batch_encode appended. Each can be read by its own part of `out`. */
ICE__MUST_USE ice_error *ice__spill_write_encoded(ice__spill *spill, const ice__buffer *bytes,
                                                  ice__extent *out);
ICE__MUST_USE ice_error *ice__spill_read(ice__spill *spill, ice__extent extent, ice__schema schema,
                                         ice__arena *arena, ice__batch *out);
