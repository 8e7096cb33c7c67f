/* A scan whose rows go into a stored state: it reads what the state lacks, numbers the segments of
 * that, and afterwards says where each lay. */
#pragma once

#include "cache/columns.h"

typedef struct ice__feed {
    ice__stand_in stand_in;
    ice__scanned scanned;
    ice__tagged_stretches held; /* what the stored state has, tagged by segment */
    ice__stretch *missing;
    size_t missing_count;
    uint64_t missing_bytes;

    /* Set before the scan. Its segments are numbered from `first_segment`, and do not pass the next
     * feed's. */
    size_t first_segment, most_segments;
    bool samples; /* read only the first morsel */

    ice__stretch_stream *stream;
    size_t *segments; /* for each morsel */
    atomic_size_t morsels_read, rows_read;
} ice__feed;

void ice__feed_init(ice__feed *feed, ice__reuse *reuse, const ice__node *scan);
/* A scan of the missing stretches. With `segmented`, it has the segment in one more column. */
ICE__MUST_USE ice_error *ice__feed_scan(ice__feed *feed, const ice__planner *planner,
                                        bool segmented, const ice__node **out);
/* Adds the stretches that were read to `held`. Clears `*complete` if the scan stopped early. */
ICE__MUST_USE ice_error *ice__feed_settle(ice__feed *feed, ice__arena *arena, bool *complete);
