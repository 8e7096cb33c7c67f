/* A source over one batch of any length, which its owner keeps, and may replace between runs. */
#pragma once

#include "io/source.h"

/* It starts with no rows. The arena holds its reference, and `schema` outlives it. */
ICE__MUST_USE ice_error *ice__batch_source_create(ice__arena *arena, ice__schema schema,
                                                  ice__source **out);
/* A batch without rows needs no columns. */
void ice__batch_source_show(ice__source *source, ice__batch batch);
