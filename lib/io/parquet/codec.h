/* Page compression, through the codecs' own libraries. */
#pragma once

#include "io/parquet/format.h"

/* One thread's library contexts, made on first use. Start with zeros. */
typedef struct ice__pq_codecs {
    void *zstd_reader, *zstd_writer, *gzip_reader, *gzip_writer;
    int zstd_level; /* 0 for the usual one */
} ice__pq_codecs;

void ice__pq_codecs_free(ice__pq_codecs *codecs);

/* The codec that a writer's `compression` option names; NULL is the default. */
ICE__MUST_USE ice_error *ice__pq_codec_named(const char *name, ice__pq_codec *out);

/* Fails unless the input expands to exactly `length` bytes. */
ICE__MUST_USE ice_error *ice__pq_decompress(ice__pq_codecs *codecs, int64_t codec,
                                            ice__thrift_bytes input, uint8_t *out, size_t length);
/* Appends to `out`. The codec came from ice__pq_codec_named. */
ICE__MUST_USE ice_error *ice__pq_compress(ice__pq_codecs *codecs, ice__pq_codec codec,
                                          ice__thrift_bytes input, ice__buffer *out);

uint32_t ice__pq_checksum(ice__thrift_bytes page);
