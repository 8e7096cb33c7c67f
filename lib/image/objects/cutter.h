/* Decides where objects end, from the digests of the rows as they go by.
 *
 * An object ends after a row whose digest has enough zeros, so an edit moves no distant cut. It
 * also ends where it has become equal to the object that came next in an earlier version of the
 * table. So a table that has only grown keeps every object, even the short one at its end. */
#pragma once

#define XXH_STATIC_LINKING_ONLY
#include <xxhash.h>

#include "base/memo.h"
#include "image/objects/object.h"

typedef struct ice__cutter {
    XXH3_state_t state;  /* of the object in hand */
    uint64_t rows;       /* of that object */
    ice__digest columns; /* the names and types, with which every object's name starts */
    ice__objects earlier;
    ice__memo places; /* of those, by name */
    const ice__object *expected;
} ice__cutter;

ICE__MUST_USE ice_error *ice__cutter_begin(ice__cutter *self, ice__arena *arena,
                                           ice__digest columns, ice__objects earlier);
/* Takes rows until the object is complete, and says how many it took. */
size_t ice__cutter_take(ice__cutter *self, const ice__digest *rows, size_t count,
                        bool *is_complete);
/* Ends the object in hand, complete or not. */
ice__object ice__cutter_cut(ice__cutter *self);

/* Whether so many small objects have gathered at the end that they should be written as one. */
bool ice__ends_in_crumbs(ice__objects objects);
