/* The compressions of whole text files. */
#pragma once

#include "base/buffer.h"

typedef enum ice__compression { ICE__UNCOMPRESSED, ICE__GZIP, ICE__ZSTD } ice__compression;

/* Goes by the ending, in any case. `stem_length` gets the length of the path without it. */
ice__compression ice__compression_of(const char *path, size_t *stem_length);

/* Decompresses any number of gzip members or zstd frames, as their bytes come. */
typedef struct ice__decompressor {
    ice__compression compression;
    void *library;
    bool midway; /* the input so far ends inside a member */
} ice__decompressor;

typedef struct ice__flow {
    char *next;
    size_t left; /* bytes of input, or of room for output */
} ice__flow;

static inline void ice__flow_advance(ice__flow *flow, size_t bytes) {
    flow->next += bytes;
    flow->left -= bytes;
}

/* Goes on until the input is used up or the output is full. The error does not name the file. */
ICE__MUST_USE ice_error *ice__decompress(ice__decompressor *self, ice__flow *in, ice__flow *out);
void ice__decompressor_free(ice__decompressor *self);

/* Makes members or frames that stand alone, so that threads can each compress part of a file. */
typedef struct ice__compressor {
    ice__compression compression;
    void *library;
} ice__compressor;

/* Appends one. */
ICE__MUST_USE ice_error *ice__compress(ice__compressor *self, const char *bytes, size_t length,
                                       ice__buffer *out);
void ice__compressor_free(ice__compressor *self);
