/* One small adapter for each compression library. */
#include "io/parquet/codec.h"

#include <libdeflate.h>
#include <zstd.h>

#include "base/ascii.h"

/* In both, `length` starts as the room in `out` and ends as the bytes written. */
typedef ice_error *transform(ice__pq_codecs *codecs, ice__thrift_bytes input, uint8_t *out,
                             size_t *length);

/* What a decompressor reports when its library rejects the input. */
#define REJECTED SIZE_MAX

static ice_error *copy(ice__pq_codecs *codecs, ice__thrift_bytes input, uint8_t *out,
                       size_t *length) {
    (void)codecs;
    *length = input.length <= *length ? input.length : REJECTED;
    if (*length != REJECTED) memcpy(out, input.bytes, input.length);
    return NULL;
}

#ifdef ICE__WITH_SNAPPY
#include <snappy-c.h>

static ice_error *from_snappy(ice__pq_codecs *codecs, ice__thrift_bytes input, uint8_t *out,
                              size_t *length) {
    (void)codecs;
    if (snappy_uncompress((const char *)input.bytes, input.length, (char *)out, length) !=
        SNAPPY_OK)
        *length = REJECTED;
    return NULL;
}

static ice_error *to_snappy(ice__pq_codecs *codecs, ice__thrift_bytes input, uint8_t *out,
                            size_t *length) {
    (void)codecs;
    if (snappy_compress((const char *)input.bytes, input.length, (char *)out, length) != SNAPPY_OK)
        *length = REJECTED;
    return NULL;
}
#else
#define from_snappy NULL
#define to_snappy NULL
#endif

#define GZIP_LEVEL 3

/* A page may hold several members. */
static ice_error *from_gzip(ice__pq_codecs *codecs, ice__thrift_bytes input, uint8_t *out,
                            size_t *length) {
    if (!codecs->gzip_reader) ICE__NEED(codecs->gzip_reader = libdeflate_alloc_decompressor());
    size_t room = *length;
    *length = 0;
    for (size_t done = 0, used, written; done < input.length; done += used, *length += written) {
        if (libdeflate_gzip_decompress_ex(codecs->gzip_reader, input.bytes + done,
                                          input.length - done, out + *length, room - *length, &used,
                                          &written) != LIBDEFLATE_SUCCESS) {
            *length = REJECTED;
            break;
        }
    }
    return NULL;
}

static ice_error *to_gzip(ice__pq_codecs *codecs, ice__thrift_bytes input, uint8_t *out,
                          size_t *length) {
    if (!codecs->gzip_writer)
        ICE__NEED(codecs->gzip_writer = libdeflate_alloc_compressor(GZIP_LEVEL));
    *length =
        libdeflate_gzip_compress(codecs->gzip_writer, input.bytes, input.length, out, *length);
    return NULL;
}

#ifdef ICE__WITH_BROTLI
#include <brotli/decode.h>
#include <brotli/encode.h>

#define BROTLI_QUALITY 2

static ice_error *from_brotli(ice__pq_codecs *codecs, ice__thrift_bytes input, uint8_t *out,
                              size_t *length) {
    (void)codecs;
    if (BrotliDecoderDecompress(input.length, input.bytes, length, out) !=
        BROTLI_DECODER_RESULT_SUCCESS)
        *length = REJECTED;
    return NULL;
}

static ice_error *to_brotli(ice__pq_codecs *codecs, ice__thrift_bytes input, uint8_t *out,
                            size_t *length) {
    (void)codecs;
    if (!BrotliEncoderCompress(BROTLI_QUALITY, BROTLI_DEFAULT_WINDOW, BROTLI_MODE_GENERIC,
                               input.length, input.bytes, length, out))
        *length = REJECTED;
    return NULL;
}
#else
#define from_brotli NULL
#define to_brotli NULL
#endif

#define ZSTD_LEVEL 1

static ice_error *from_zstd(ice__pq_codecs *codecs, ice__thrift_bytes input, uint8_t *out,
                            size_t *length) {
    if (!codecs->zstd_reader) ICE__NEED(codecs->zstd_reader = ZSTD_createDCtx());
    *length = ZSTD_decompressDCtx(codecs->zstd_reader, out, *length, input.bytes, input.length);
    if (ZSTD_isError(*length)) *length = REJECTED;
    return NULL;
}

static ice_error *to_zstd(ice__pq_codecs *codecs, ice__thrift_bytes input, uint8_t *out,
                          size_t *length) {
    if (!codecs->zstd_writer) ICE__NEED(codecs->zstd_writer = ZSTD_createCCtx());
    *length = ZSTD_compressCCtx(codecs->zstd_writer, out, *length, input.bytes, input.length,
                                codecs->zstd_level ? codecs->zstd_level : ZSTD_LEVEL);
    if (ZSTD_isError(*length)) *length = REJECTED;
    return NULL;
}

#ifdef ICE__WITH_LZ4
#include <lz4.h>

static ice_error *from_lz4(ice__pq_codecs *codecs, ice__thrift_bytes input, uint8_t *out,
                           size_t *length) {
    (void)codecs;
    int written = LZ4_decompress_safe((const char *)input.bytes, (char *)out, (int)input.length,
                                      (int)*length);
    *length = written < 0 ? REJECTED : (size_t)written;
    return NULL;
}

static ice_error *to_lz4(ice__pq_codecs *codecs, ice__thrift_bytes input, uint8_t *out,
                         size_t *length) {
    (void)codecs;
    *length = (size_t)LZ4_compress_default((const char *)input.bytes, (char *)out,
                                           (int)input.length, (int)ICE__MIN(*length, INT32_MAX));
    return NULL;
}

/* Hadoop puts two big-endian sizes before each block. Other writers used this codec's number for a
 * bare block, and nothing in the file says which it is. */
static ice_error *from_hadoop_lz4(ice__pq_codecs *codecs, ice__thrift_bytes input, uint8_t *out,
                                  size_t *length) {
    size_t done = 0, written = 0;
    while (input.length - done >= 8) {
        size_t expected = __builtin_bswap32(ice__load_u32(input.bytes + done)), found = expected;
        size_t stored = __builtin_bswap32(ice__load_u32(input.bytes + done + 4));
        if (stored > input.length - done - 8 || expected > *length - written) break;
        ICE__TRY(from_lz4(codecs, (ice__thrift_bytes){input.bytes + done + 8, stored},
                          out + written, &found));
        if (found != expected) break;
        done += 8 + stored;
        written += found;
    }
    return done == input.length && written == *length ? NULL : from_lz4(codecs, input, out, length);
}
#else
#define from_lz4 NULL
#define to_lz4 NULL
#define from_hadoop_lz4 NULL
#endif

static const struct {
    const char *name;
    transform *decompress, *compress;
} codec_table[ICE__PQ_CODEC_COUNT] = {
    [ICE__PQ_UNCOMPRESSED] = {"none", copy, copy},
    [ICE__PQ_SNAPPY] = {"snappy", from_snappy, to_snappy},
    [ICE__PQ_GZIP] = {"gzip", from_gzip, to_gzip},
    [ICE__PQ_LZO] = {"lzo"},
    [ICE__PQ_BROTLI] = {"brotli", from_brotli, to_brotli},
    [ICE__PQ_LZ4_HADOOP] = {"lz4", from_hadoop_lz4},
    [ICE__PQ_ZSTD] = {"zstd", from_zstd, to_zstd},
    [ICE__PQ_LZ4_RAW] = {"lz4", from_lz4, to_lz4},
};

void ice__pq_codecs_free(ice__pq_codecs *codecs) {
    ZSTD_freeDCtx(codecs->zstd_reader);
    ZSTD_freeCCtx(codecs->zstd_writer);
    libdeflate_free_decompressor(codecs->gzip_reader);
    libdeflate_free_compressor(codecs->gzip_writer);
    *codecs = (ice__pq_codecs){0};
}

ice_error *ice__pq_codec_named(const char *name, ice__pq_codec *out) {
    if (!name) name = codec_table[ICE__PQ_SNAPPY].compress ? "snappy" : "none";
    if (ice__casecmp(name, "uncompressed") == 0) name = "none";
    for (*out = 0; *out < ICE__PQ_CODEC_COUNT; ++*out)
        if (codec_table[*out].compress && ice__casecmp(name, codec_table[*out].name) == 0)
            return NULL;
    return ice__fail(ICE_INVALID,
                     "compression=\"%s\" is not in this build; Parquet's codecs are snappy, zstd, "
                     "gzip, lz4, brotli and none",
                     name);
}

ice_error *ice__pq_decompress(ice__pq_codecs *codecs, int64_t codec, ice__thrift_bytes input,
                              uint8_t *out, size_t length) {
    if (codec < 0 || codec >= ICE__PQ_CODEC_COUNT)
        return ice__fail(ICE_UNSUPPORTED, "compression codec %d is unknown", (int)codec);
    const char *name = codec_table[codec].name;
    if (!codec_table[codec].decompress)
        return ice__fail(ICE_UNSUPPORTED, "this build cannot read %s compression", name);
    /* An empty page need not be a valid stream of its codec. */
    if (!length) return NULL;
    size_t written = length;
    ICE__TRY(codec_table[codec].decompress(codecs, input, out, &written));
    if (written == length) return NULL;
    return ice__fail(ICE_MALFORMED, "the %s data are damaged", codec ? name : "stored");
}

ice_error *ice__pq_compress(ice__pq_codecs *codecs, ice__pq_codec codec, ice__thrift_bytes input,
                            ice__buffer *out) {
    size_t length = input.length + input.length / 5 + 1024; /* above every codec's worst case */
    char *room = ice__buffer_room(out, length);
    ICE__NEED(room);
    ICE__TRY(codec_table[codec].compress(codecs, input, (uint8_t *)room, &length));
    /* With this much room, only a lack of memory stops a compressor. */
    if (length == REJECTED || (input.length && !length)) return ice__out_of_memory();
    out->length += length;
    return NULL;
}

uint32_t ice__pq_checksum(ice__thrift_bytes page) {
    return libdeflate_crc32(0, page.bytes, page.length);
}
