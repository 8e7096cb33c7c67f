/* gzip and zstd, through their libraries. */
#include "io/bytes/compression.h"

#include <libdeflate.h>
#include <zstd.h>
#include <zstd_errors.h>

#include "base/ascii.h"
#include "io/bytes/gzip.h"

enum { GZIP_LEVEL = 4 };

ice__compression ice__compression_of(const char *path, size_t *stem_length) {
    static const struct {
        const char *ending;
        ice__compression compression;
    } known[] = {
        {".gz", ICE__GZIP}, {".gzip", ICE__GZIP}, {".zst", ICE__ZSTD}, {".zstd", ICE__ZSTD}};
    const char *ending = strrchr(path, '.');
    for (size_t i = 0; ending && i < ICE__COUNT(known); i++) {
        if (ice__casecmp(ending, known[i].ending) != 0) continue;
        *stem_length = (size_t)(ending - path);
        return known[i].compression;
    }
    *stem_length = strlen(path);
    return ICE__UNCOMPRESSED;
}

static ice_error *zstd_step(ice__decompressor *self, ice__flow *in, ice__flow *out) {
    if (!self->library) ICE__NEED(self->library = ZSTD_createDCtx());
    ZSTD_inBuffer input = {in->next, in->left, 0};
    ZSTD_outBuffer output = {out->next, out->left, 0};
    size_t result = ZSTD_decompressStream(self->library, &output, &input);
    ice__flow_advance(in, input.pos);
    ice__flow_advance(out, output.pos);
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
        ICE__TRY((self->compression == ICE__GZIP ? ice__gzip_step : zstd_step)(self, in, out));
    } while (in->left && out->left);
    return NULL;
}

void ice__decompressor_free(ice__decompressor *self) {
    if (self->compression == ICE__GZIP)
        ice__gzip_free(self->library);
    else
        ZSTD_freeDCtx(self->library);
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
