/* A scan whose rows go into a stored state: it reads what the state lacks, numbers the segments of
 * that, and afterwards says where each lay. */
#pragma once

#include "cache/parity.h"
#include "exec/refresh/stand_in.h"

/* A fold's cutoff (optimize/resumable.h) as a feed applies it. A stretch's `mark` says whether the
 * cutoff hid any of its rows. Once the bound has risen those stretches are read again, for the rows
 * that now pass. */
typedef struct ice__moving_cutoff {
    int64_t old_bound, bound;
    bool *is_repeated;       /* for each gap, if any is read again */
    bool *repeats;           /* for each morsel */
    atomic_bool *has_hidden; /* likewise */
} ice__moving_cutoff;

typedef struct ice__feed {
    ice__stand_in stand_in;
    ice__scanned scanned;
    bool is_shared;
    ice__matched_stretches matched;
    ice__tagged_stretches held; /* what the stored state has, tagged by segment */
    ice__gaps missing;
    /* For a state that can retract rows. Otherwise NULL, as is `cutoff` where there is none. */
    ice__parity *parity;
    bool needs_parity; /* even if that means reading a file whose columns are stored */
    ice__moving_cutoff *cutoff;

    /* Set before the scan. Its segments are numbered from `first_segment`, and do not pass the next
     * feed's. */
    size_t first_segment, most_segments;
    size_t samples; /* unless 0, only this many morsels are read */

    ice__stretch_stream *stream;
    size_t *segments; /* for each morsel */
    atomic_size_t morsels_read, rows_read;
} ice__feed;

void ice__feed_init(ice__feed *feed, ice__reuse *reuse, const ice__node *scan, bool is_shared);
/* A scan of the missing stretches. With `segmented`, it has the segment in one more column, or
 * under a cutoff the morsel. */
ICE__MUST_USE ice_error *ice__feed_scan(ice__feed *feed, const ice__planner *planner,
                                        bool segmented, const ice__node **out);
/* A draft of the call that applies the cutoff to a value and that column. */
ice__term ice__feed_cutoff_call(const ice__feed *feed);
/* Moves the stretches that hid rows from `held` to `missing`. */
ICE__MUST_USE ice_error *ice__feed_repeat_hiding(ice__feed *feed, ice__arena *arena);
/* Adds the stretches that were read to `held`. Clears `*complete` if the scan stopped early. */
ICE__MUST_USE ice_error *ice__feed_settle(ice__feed *feed, ice__arena *arena, bool *complete);
