/* Vectors into Arrow arrays, in the layout of ice__layout_of_type. */
#pragma once

#include "column/arrow/chunk.h"
#include "column/stream.h"

/* One thread's chunk in the making. */
typedef struct ice__chunk_builder ice__chunk_builder;

ICE__MUST_USE ice_error *ice__chunk_builder_create(ice__memory *memory, ice__isa isa,
                                                   ice__schema schema, ice__chunk_builder **out);
void ice__chunk_builder_destroy(ice__chunk_builder *self); /* NULL is fine */

/* Appends rows. A chunk that nears the reach of Arrow's 32-bit offsets is sealed into `out`. */
ICE__MUST_USE ice_error *ice__chunk_builder_append(ice__chunk_builder *self, ice__arena *scratch,
                                                   const ice__batch *batch, ice__chunks *out);
/* The size of the rows so far. */
size_t ice__chunk_builder_bytes(const ice__chunk_builder *self);
/* Adds the rows so far, if there are any, to `out` as a chunk. */
ICE__MUST_USE ice_error *ice__chunk_builder_seal(ice__chunk_builder *self, ice__chunks *out);

/* Reads the morsels on all threads, and adds their rows to `out` in order. */
ICE__MUST_USE ice_error *ice__chunks_collect(ice__run *run, ice__schema schema, ice__stream *stream,
                                             ice__chunks *out);
/* The same, but a text column that arrives as codes may stay so: see ice__owned_dictionary. */
ICE__MUST_USE ice_error *ice__chunks_collect_coded(ice__run *run, ice__schema schema,
                                                   ice__stream *stream, ice__chunks *out);
