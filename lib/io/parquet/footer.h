/* A Parquet file's checked metadata. */
#pragma once

#include "io/file.h"
#include "io/parquet/schema.h"

typedef struct ice__pq_file {
    ice__file *file;
    bool is_remote;        /* each read costs a round trip */
    uint64_t data_end;     /* where the footer begins */
    ice__pq_footer footer; /* every row group has a sound chunk for each leaf */
    ice__pq_schema schema;
    uint64_t rows;
} ice__pq_file;

ICE__MUST_USE ice_error *ice__pq_file_open(ice__arena *arena, ice__file *file, ice__pq_file *out);

/* Where a chunk's first page lies. */
uint64_t ice__pq_chunk_start(const ice__pq_chunk_details *chunk);

/* Reads and decodes a struct that the footer points to, such as an index. `used` is 0 if it is
 * damaged or lies outside the file. */
ICE__MUST_USE ice_error *ice__pq_read_struct(const ice__pq_file *file, ice__arena *arena,
                                             const ice__thrift_layout *layout, int64_t offset,
                                             int64_t length, void *out, size_t *used);

/* Whether an error is about a file's contents, and so should be told where in the file it arose. */
static inline bool ice__pq_is_about_contents(const ice_error *error) {
    return error && (error->status == ICE_MALFORMED || error->status == ICE_UNSUPPORTED);
}
