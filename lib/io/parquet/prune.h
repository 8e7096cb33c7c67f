/* What a file's statistics and indexes say about its rows. They may only ever save work, so one
 * that cannot be understood is passed over. */
#pragma once

#include "io/fileset.h"
#include "io/parquet/footer.h"

typedef struct ice__pq_row_range {
    uint64_t start, end;
} ice__pq_row_range;

/* Whether a row group can have a row within the scan's bounds, going by the footer alone. */
bool ice__pq_group_may_match(const ice__part_scan *scan, size_t group, ice__arena *scratch);

/* The ranges of a row group that its page indexes and Bloom filters rule out. They are sorted by
 * their starts, and may overlap. */
ICE__MUST_USE ice_error *ice__pq_rows_ruled_out(const ice__part_scan *scan, size_t group,
                                                ice__arena *arena, ice__pq_row_range **ranges,
                                                size_t *count);

void ice__pq_column_statistics(const ice__part *part, size_t index, ice__column_statistics *out);
