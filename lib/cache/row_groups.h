/* Finding the row groups that a columnar file had in the one that was written over it. */
#pragma once

#include "cache/relocate.h"
#include "io/stretches.h"

typedef struct ice__moved_groups {
    ice__row_groups old, now;
    uint64_t size;  /* of the file now */
    size_t *places; /* of each old group among the new, or ICE__NONE; NULL until they are found */
} ice__moved_groups;

/* A group is the same if the footer says the same of it, and all that was read of it is there.
 * Vouches for that. */
ICE__MUST_USE ice_error *ice__relocate_groups(ice__witness *witness, const ice__relocation *old,
                                              ice__file *file, ice__moved_groups *groups);

/* Whether a stretch's groups are all there, one after another. If so, moves the stretch. */
bool ice__groups_moved_whole(const ice__moved_groups *groups, ice__stretch *stretch);
