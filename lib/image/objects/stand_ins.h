/* Types that Parquet cannot hold exactly are stored as others. An interval becomes a struct of
 * `months`, `days` and `nanoseconds`, and a struct without fields a boolean that is always true. */
#pragma once

#include "column/vector.h"

/* Gives the schema's own fields if no type needs a stand-in. */
ICE__MUST_USE ice_error *ice__stored_schema(ice__arena *arena, ice__schema schema,
                                            ice__schema *out);

/* Converts a batch to a schema's stored form, or back. */
ICE__MUST_USE ice_error *ice__batch_restate(ice__arena *arena, const ice__batch *batch,
                                            const ice__field *fields, ice__batch *out);
