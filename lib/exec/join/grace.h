/* A join whose build side outgrew memory. Both sides are divided by the hash of their keys, and
 * each part is joined on its own. A part that no hash divides, such as one huge key, goes in
 * chunks. */
#pragma once

#include "exec/join/output.h"

typedef struct ice__grace ice__grace;

/* Lives in the run's arena, and holds next to nothing until rows are added. */
ICE__MUST_USE ice_error *ice__grace_create(ice__run *run, const ice__node *node,
                                           const ice__join_shape *shape,
                                           const ice__right_facts *facts, ice__grace **out);

/* Workers add laid out rows at once, each those of a morsel in order. */
ICE__MUST_USE ice_error *ice__grace_add(ice__grace *grace, bool is_build, ice__worker *worker,
                                        size_t morsel, const ice__batch *batch);
/* Call this on the calling thread after each side's last add. */
ICE__MUST_USE ice_error *ice__grace_seal(ice__grace *grace, bool is_build);

/* Frees the rows that were added. */
void ice__grace_discard(ice__grace *grace);

ICE__MUST_USE ice_error *ice__grace_open(ice__grace *grace, ice__stream **out);
