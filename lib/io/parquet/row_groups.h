/* Row groups as stretches of a file (io/stretches.h), so that those that are unchanged can be known
 * again in a file that was written anew. */
#pragma once

#include "io/fileset.h"
#include "io/parquet/footer.h"

/* Where the first page of a group lies. */
uint64_t ice__pq_group_start(const ice__pq_file *file, size_t group);
/* Whether the groups that have rows lie one after another, as all known writers put them. */
bool ice__pq_divides(const ice__pq_file *file);
/* Whether a group is in the scan's stretch. */
bool ice__pq_group_is_wanted(const ice__part_scan *scan, size_t group);

/* The `row_groups` of ice__format. */
ICE__MUST_USE ice_error *ice__pq_row_groups(const ice__part_scan *scan, ice__arena *arena,
                                            ice__row_groups *out);
