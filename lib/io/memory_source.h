/* A source whose rows are in memory: a collected result, or Arrow data from outside. */
#pragma once

#include "column/arrow/chunk.h"
#include "column/arrow/read.h"
#include "io/source.h"

typedef struct ice__memory_source {
    ice__source source;
    ice__layout layout; /* of the chunks' struct arrays */
    ice__chunks chunks;

} ice__memory_source;

/* Takes over chunks that Icefold built. Many small ones are merged. */
ICE__MUST_USE ice_error *ice__memory_source_from_chunks(ice__run *run, ice__schema schema,
                                                        ice__chunks *chunks, ice__source **out);

/* Starts an empty source for arrays from outside, then moves each into it or releases it. */
ICE__MUST_USE ice_error *ice__memory_source_for_arrow(const struct ArrowSchema *schema,
                                                      ice__source **out);
ICE__MUST_USE ice_error *ice__memory_source_add(ice__source *source, struct ArrowArray *array);

/* NULL for any other kind of source. */
ice__memory_source *ice__as_memory_source(ice__source *source);

/* One row of one column, as a vector in the arena. */
ICE__MUST_USE ice_error *ice__memory_source_cell(const ice__memory_source *source,
                                                 ice__arena *arena, uint64_t row, size_t column,
                                                 ice__vector *out);

/* A stream of chunks with this layout, in the run's arena. `columns` is
 * NULL for all of them. */
ICE__MUST_USE ice_error *ice__chunks_stream(ice__run *run, const ice__chunks *chunks,
                                            const ice__layout *layout, const size_t *columns,
                                            size_t column_count, ice__stream **out);
