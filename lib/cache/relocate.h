/* Finding where the ranges that were once read from a file are now. */
#pragma once

#include "cache/witness.h"

typedef struct ice__relocation {
    ice__file *file; /* NULL if there is nothing to look for */
    uint64_t old_size;
    const ice__read_record *records; /* rising in both their starts and their ends */
    size_t count;
    bool is_trusted; /* to have them all in place */
    bool may_move;   /* otherwise only all of them in place are of use */

    ice__claim *found;   /* for each record, once looked for */
    atomic_bool refuted; /* some record is not in place */
} ice__relocation;

/* Tries records in place from the start, then as far from the end as they were, and searches for
 * the rest by their landmarks. So an edit or an inserted or removed row loses only the records
 * around it. Vouches for those that are found. */
ICE__MUST_USE ice_error *ice__relocate(ice__witness *witness, ice__relocation *files, size_t count);

/* The first record that ends after `offset`. */
size_t ice__first_record_past(const ice__relocation *self, uint64_t offset);

/* Whether the old bytes start..end-1 are all there, in one piece; and if so, how far they moved. */
bool ice__moved_whole(const ice__relocation *self, uint64_t start, uint64_t end, uint64_t *shift);
