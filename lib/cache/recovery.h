/* Reading again the rows that an edit replaced, so that they can be taken out of a state. */
#pragma once

#include "cache/parity.h"

/* Whether all the stretches that do not hold can be read as they were. `parity` may be NULL, which
 * will do for a last line that has grown. */
bool ice__can_recover(const ice__parity *parity, ice__tagged_stretches stretches);

/* Gives a view of the source with the files as they were, and those stretches within it. Fails
 * unless their bytes hash as they did. */
ICE__MUST_USE ice_error *ice__recover(ice__witness *witness, ice__parity *parity,
                                      const ice__source *source, ice__matched_stretches matched,
                                      ice__source **view, ice__gaps *lost);
