/* Joins one part of two spilled inputs, on one thread. As many build rows as fit make a table,
 * which all the probe rows then pass; usually that happens just once. */
#pragma once

#include "exec/join/output.h"
#include "exec/partitions.h"

typedef struct ice__spilled_part {
    ice__partitions *probe, *build;
    size_t index;
    size_t budget; /* the bytes that a table may take */
} ice__spilled_part;

ICE__MUST_USE ice_error *ice__join_in_chunks(const ice__join_shape *shape,
                                             const ice__right_facts *facts, ice__worker *worker,
                                             ice__spilled_part part, ice__consumer *out);
