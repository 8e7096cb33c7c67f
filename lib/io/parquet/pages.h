/* Walks the pages of a column chunk, reading the body only of those that are wanted. */
#pragma once

#include "io/parquet/codec.h"
#include "io/parquet/footer.h"

typedef struct ice__pq_page {
    ice__pq_page_header header; /* its sizes are sound */
    uint64_t offset, body_offset;
} ice__pq_page;

/* Start with {.window.memory = account}; it may then serve one chunk after another. */
typedef struct ice__pq_pages {
    const ice__pq_file *file;
    int64_t codec;
    uint64_t next, end;
    ice__buffer window; /* bytes read ahead */
    uint64_t window_offset;
    size_t read_ahead;
    uint64_t bytes_read;
} ice__pq_pages;

void ice__pq_pages_start(ice__pq_pages *self, const ice__pq_file *file,
                         const ice__pq_chunk_details *chunk);
/* Reads the next header. `out->offset` is set even on failure. */
ICE__MUST_USE ice_error *ice__pq_pages_next(ice__pq_pages *self, ice__pq_page *out);
/* Checks and decompresses a page's body into `out`, which has room for its uncompressed bytes. */
ICE__MUST_USE ice_error *ice__pq_pages_load(ice__pq_pages *self, const ice__pq_page *page,
                                            ice__pq_codecs *codecs, ice__arena *scratch,
                                            uint8_t *out);
