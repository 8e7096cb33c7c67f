/* Turns a stream of rows into objects. */
#pragma once

#include "column/stream.h"
#include "image/objects/object.h"

typedef struct ice__writing {
    ice__store *store;
    ice__schema schema;
    ice__digest columns;  /* a digest of the schema */
    ice__objects earlier; /* an earlier version's, whose cuts are followed where the rows agree */
    bool is_ordered;
    uint64_t first_row; /* the position in its table of the stream's first row */

    /* The outcome, in the store's arena. A stream without rows gives one object without rows. */
    ice__objects objects;
    size_t *drafts; /* for ice__objects_publish; 0 where the store has the object already */
    uint64_t rows;
    ice__digest sum; /* of the rows' digests, which are placed if `is_ordered` */
} ice__writing;

ICE__MUST_USE ice_error *ice__objects_write(ice__run *run, ice__stream *rows, ice__writing *work);
