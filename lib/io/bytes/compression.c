/* gzip and zstd, through their libraries. */
#include "io/bytes/compression.h"

#include <libdeflate.h>
#include <strings.h>
#include <zlib.h>
#include <zstd.h>
#include <zstd_errors.h>

enum { GZIP_WINDOW_BITS = MAX_WBITS + 16, GZIP_LEVEL = 4 };

ice__compression ice__compression_of(const char *path, size_t *stem_length) {
    static const struct {
        const char *ending;
        ice__compression compression;
    } known[] = {
        {".gz", ICE__GZIP}, {".gzip", ICE__GZIP}, {".zst", ICE__ZSTD}, {".zstd", ICE__ZSTD}};
    const char *ending = strrchr(path, '.');
    for (size_t i = 0; ending && i < ICE__COUNT(known); i++) {
        if (strcasecmp(ending, known[i].ending) != 0) continue;
        *stem_length = (size_t)(ending - path);
        return known[i].compression;
    }
    *stem_length = strlen(path);
    return ICE__UNCOMPRESSED;
}

static void advance(ice__flow *flow, size_t bytes) {
    flow->next += bytes;
    flow->left -= bytes;
}

static ice_error *gzip_step(ice__decompressor *self, ice__flow *in, ice__flow *out) {
    z_stream *stream = self->library;
    if (!stream) {
        ICE__NEED(self->library = stream = ice__alloc_zeroed(NULL, 1, sizeof *stream));
        if (inflateInit2(stream, GZIP_WINDOW_BITS) != Z_OK) return ice__out_of_memory();
    }
    if (!self->midway) inflateReset(stream);
    stream->next_in = (Bytef *)in->next;
    stream->avail_in = (uInt)in->left;
    stream->next_out = (Bytef *)out->next;
    stream->avail_out = (uInt)out->left;
    int status = inflate(stream, Z_NO_FLUSH);
    advance(in, in->left - stream->avail_in);
    advance(out, out->left - stream->avail_out);
    self->midway = status != Z_STREAM_END;
    if (status == Z_OK || status == Z_STREAM_END || status == Z_BUF_ERROR) return NULL;
    if (status == Z_MEM_ERROR) return ice__out_of_memory();
    return ice__fail(ICE_MALFORMED, "the gzip data is damaged (%s)",
                     stream->msg ? stream->msg : zError(status));
}

static ice_error *zstd_step(ice__decompressor *self, ice__flow *in, ice__flow *out) {
    if (!self->library) ICE__NEED(self->library = ZSTD_createDCtx());
    ZSTD_inBuffer input = {in->next, in->left, 0};
    ZSTD_outBuffer output = {out->next, out->left, 0};
    size_t result = ZSTD_decompressStream(self->library, &output, &input);
    advance(in, input.pos);
    advance(out, output.pos);
    self->midway = result != 0;
    switch (ZSTD_getErrorCode(result)) {
    case ZSTD_error_no_error: return NULL;
    case ZSTD_error_memory_allocation: return ice__out_of_memory();
    case ZSTD_error_frameParameter_windowTooLarge:
        return ice__fail(ICE_UNSUPPORTED, "the zstd window is larger than 128 MiB");
    default:
        return ice__fail(ICE_MALFORMED, "the zstd data is damaged (%s)", ZSTD_getErrorName(result));
    }
}

ice_error *ice__decompress(ice__decompressor *self, ice__flow *in, ice__flow *out) {
    /* Without input, a library may still hold output that did not fit the last time. */
    if (!in->left && !self->midway) return NULL;
    do {
        ICE__TRY((self->compression == ICE__GZIP ? gzip_step : zstd_step)(self, in, out));
    } while (in->left && out->left);
    return NULL;
}

void ice__decompressor_free(ice__decompressor *self) {
    if (self->compression == ICE__ZSTD) {
        ZSTD_freeDCtx(self->library);
    } else if (self->library) {
        inflateEnd(self->library);
        ice__free(self->library);
    }
}

ice_error *ice__compress(ice__compressor *self, const char *bytes, size_t length,
                         ice__buffer *out) {
    bool gzip = self->compression == ICE__GZIP;
    if (!self->library)
        self->library = gzip ? (void *)libdeflate_alloc_compressor(GZIP_LEVEL) : ZSTD_createCCtx();
    ICE__NEED(self->library);
    size_t bound =
        gzip ? libdeflate_gzip_compress_bound(self->library, length) : ZSTD_compressBound(length);
    char *room = ice__buffer_room(out, bound);
    ICE__NEED(room);
    if (gzip) {
        out->length += libdeflate_gzip_compress(self->library, bytes, length, room, bound);
        return NULL;
    }
    ZSTD_CCtx_setParameter(self->library, ZSTD_c_checksumFlag, 1);
    size_t written = ZSTD_compress2(self->library, room, bound, bytes, length);
    if (ZSTD_isError(written)) return ice__out_of_memory(); /* there was room for any input */
    out->length += written;
    return NULL;
}

void ice__compressor_free(ice__compressor *self) {
    if (self->compression == ICE__GZIP)
        libdeflate_free_compressor(self->library);
    else
        ZSTD_freeCCtx(self->library);
}
