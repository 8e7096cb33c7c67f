/* The Arrow schema that writers keep among a footer's properties, as a flatbuffer in base 64. It
 * carries two things that Parquet's own types lack: durations, and the names of time zones. */
#pragma once

#include "column/type.h"
#include "io/parquet/thrift.h"

#define ICE__PQ_ARROW_SCHEMA_KEY "ARROW:schema"

/* What that schema says of one field. All zeros says nothing, and so does a damaged one. */
typedef struct ice__pq_hint {
    ice__thrift_bytes buffer;
    size_t field, children; /* positions of a table and of a vector of tables, or 0 */
} ice__pq_hint;

/* Gives the hint whose children are the columns. */
ICE__MUST_USE ice_error *ice__pq_hints_read(ice__arena *arena, ice__thrift_bytes property,
                                            ice__pq_hint *out);
ice__pq_hint ice__pq_hint_child(ice__pq_hint parent, size_t index);
/* A leaf's type, with what the hint adds. NULL when memory runs out. */
const ice__type *ice__pq_hinted_type(ice__arena *arena, ice__pq_hint hint, const ice__type *type);

/* Makes the property's value, or leaves `out` empty if Parquet's types say it all. */
ICE__MUST_USE ice_error *ice__pq_hints_write(ice__arena *arena, ice__schema schema,
                                             ice__thrift_bytes *out);
