/* gzip streams through zlib. */
#include <zlib.h>

#include "io/bytes/gzip.h"

enum { GZIP_WINDOW_BITS = MAX_WBITS + 16 };

ice_error *ice__gzip_step(ice__decompressor *self, ice__flow *in, ice__flow *out) {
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
    ice__flow_advance(in, in->left - stream->avail_in);
    ice__flow_advance(out, out->left - stream->avail_out);
    self->midway = status != Z_STREAM_END;
    if (status == Z_OK || status == Z_STREAM_END || status == Z_BUF_ERROR) return NULL;
    if (status == Z_MEM_ERROR) return ice__out_of_memory();
    return ice__fail(ICE_MALFORMED, "the gzip data is damaged (%s)",
                     stream->msg ? stream->msg : zError(status));
}

void ice__gzip_free(void *library) {
    if (library) inflateEnd(library);
    ice__free(library);
}
