/* gzip streams through ISA-L. */
#include <isa-l/igzip_lib.h>

#include "io/bytes/gzip.h"

typedef struct inflater {
    struct inflate_state state;
    /* isal_inflate can read the header too, but forgets what it had of one that the input cuts. */
    struct isal_gzip_header header;
    bool in_header;
} inflater;

ice_error *ice__gzip_step(ice__decompressor *self, ice__flow *in, ice__flow *out) {
    if (!self->library) ICE__NEED(self->library = ice__alloc(NULL, 1, sizeof(inflater)));
    inflater *own = self->library;
    struct inflate_state *state = &own->state;
    if (!self->midway) {
        isal_inflate_init(state);
        state->crc_flag = ISAL_GZIP_NO_HDR_VER;
        own->header = (struct isal_gzip_header){0};
        own->in_header = true;
    }
    state->next_in = (uint8_t *)in->next;
    state->avail_in = (uint32_t)in->left;
    state->next_out = (uint8_t *)out->next;
    state->avail_out = (uint32_t)out->left;
    int status = own->in_header ? isal_read_gzip_header(state, &own->header) : isal_inflate(state);
    own->in_header = status == ISAL_END_INPUT;
    ice__flow_advance(in, in->left - state->avail_in);
    ice__flow_advance(out, out->left - state->avail_out);
    self->midway = state->block_state != ISAL_BLOCK_FINISH;
    if (status == ISAL_DECOMP_OK || status == ISAL_END_INPUT) return NULL;
    return ice__fail(ICE_MALFORMED, "the gzip data is damaged (%s)",
                     status == ISAL_INCORRECT_CHECKSUM ? "wrong checksum"
                     : status == ISAL_INVALID_WRAPPER  ? "no gzip header"
                                                       : "invalid code");
}

void ice__gzip_free(void *library) { ice__free(library); }
