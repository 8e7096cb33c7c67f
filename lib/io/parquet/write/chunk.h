/* Encodes one leaf of one row group. */
#pragma once

#include "base/run.h"

#include "io/parquet/codec.h"
#include "io/parquet/write/layout.h"
#include "io/parquet/write/slab.h"

/* Consecutive rows, which may run on into later slabs. */
typedef struct ice__pq_stretch {
    const ice__pq_slab *slab;
    size_t start, rows;
} ice__pq_stretch;

/* One thread's tools. */
typedef struct ice__pq_encoder {
    const ice__pq_layout *layout;
    ice__pq_codec codec;
    ice__pq_codecs codecs;
    ice__buffer page, compressed;
} ice__pq_encoder;

void ice__pq_encoder_free(ice__pq_encoder *self);

/* Start with zeros. Offsets are left for whoever knows where the chunk will lie. */
typedef struct ice__pq_encoded_chunk {
    ice__arena arena;
    ice__buffer dictionary, pages;
    ice__pq_chunk_details details;
    ice__pq_offset_index places; /* counted from the start of `pages` */
    ice__buffer column_index;    /* empty if some page has no range */
} ice__pq_encoded_chunk;

ICE__MUST_USE ice_error *ice__pq_encode_chunk(ice__pq_encoder *encoder, ice__worker *worker,
                                              size_t leaf, ice__pq_stretch rows,
                                              ice__pq_encoded_chunk *out);
void ice__pq_encoded_chunk_free(ice__pq_encoded_chunk *self);
