/* Getting back the bytes that an edit replaced, without keeping a copy of the files.
 *
 * Each byte that stored work rests on has a *position*, which stays with it if it moves. Positions
 * are divided into a few *frames*, and a frame's bytes are folded by XOR onto a couple of blocks'
 * worth, as an array of disks keeps parity. When a block is lost, folding the rest of its frame
 * onto that again leaves the lost bytes. A stretch's `mark` is the position of its first byte. */
#pragma once

#include "cache/results.h"
#include "cache/stretches.h"

typedef struct ice__parity ice__parity;

/* These live in the run's arena. Reading gives NULL if none was written. `owner` keeps the files of
 * one state apart from those of others. */
ICE__MUST_USE ice_error *ice__parity_create(ice__reuse *reuse, ice__digest owner,
                                            ice__parity **out);
ICE__MUST_USE ice_error *ice__parity_read(ice__reuse *reuse, ice__digest owner, ice__cursor *cursor,
                                          ice__parity **out);

/* Gives positions to the bytes of the gaps, and a view of the source that folds them in as a scan
 * reads them. Call ice__parity_begin once that scan is open. */
ICE__MUST_USE ice_error *ice__parity_watch(ice__parity *self, const ice__source *source,
                                           ice__gaps gaps, ice__source **view);
ICE__MUST_USE ice_error *ice__parity_begin(ice__parity *self, size_t morsel_count);
/* Of a stretch within those gaps. */
uint64_t ice__parity_position(const ice__parity *self, ice__stretch stretch);
/* The most bytes that two neighbouring stretches should have if they are to be joined. */
uint64_t ice__parity_grain(const ice__parity *self);

/* Folds in what the scan did not read, stores the frames that changed, and appends the list of all.
 * `self` may be NULL. */
ICE__MUST_USE ice_error *ice__parity_write(ice__parity *self, ice__buffer *out);
/* Removes the files that `old` was read with and `now` does not have. Either may be NULL. */
void ice__parity_remove(const ice__parity *old, const ice__parity *now);

/* Whether the stretches that do not hold are few and small enough to be got back. */
bool ice__parity_covers(const ice__parity *self, ice__tagged_stretches stretches);
/* Sets bytes[i] for each of those, and takes them out of the frames. The caller checks them. */
ICE__MUST_USE ice_error *ice__parity_recover(ice__parity *self, const ice__source *source,
                                             ice__tagged_stretches stretches, char **bytes);
