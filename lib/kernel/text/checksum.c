/* MD5 and SHA digests of strings, through libmd. */
#include <md5.h>
#include <sha1.h>
#include <sha2.h>

#include "kernel/text/kernels.h"

struct ice__checksum {
    const char *name;
    size_t length;
    void (*compute)(ice__view text, uint8_t *out);
};

#define DEFINE_CHECKSUM(NAME, CONTEXT)                                                             \
    static void compute_##NAME(ice__view text, uint8_t *out) {                                     \
        CONTEXT context;                                                                           \
        NAME##Init(&context);                                                                      \
        NAME##Update(&context, (const uint8_t *)text.bytes, text.length);                          \
        NAME##Final(out, &context);                                                                \
    }
DEFINE_CHECKSUM(MD5, MD5_CTX)
DEFINE_CHECKSUM(SHA1, SHA1_CTX)
DEFINE_CHECKSUM(SHA256, SHA2_CTX)
DEFINE_CHECKSUM(SHA512, SHA2_CTX)

const ice__checksum *ice__checksum_find(const char *name) {
    static const ice__checksum all[] = {
        {"md5", MD5_DIGEST_LENGTH, compute_MD5},
        {"sha1", SHA1_DIGEST_LENGTH, compute_SHA1},
        {"sha256", SHA256_DIGEST_LENGTH, compute_SHA256},
        {"sha512", SHA512_DIGEST_LENGTH, compute_SHA512},
    };
    for (size_t i = 0; i < ICE__COUNT(all); i++)
        if (strcmp(all[i].name, name) == 0) return &all[i];
    return NULL;
}

ice_error *ice__checksum_text(const ice__call *call) {
    const ice__checksum *checksum = call->options;
    bool as_hex = call->out->type->kind == ICE__STRING;
    ice__views texts;
    ICE__TRY(ice__argument_views(call, 0, &texts));
    ice__writer writer;
    ICE__TRY(ice__writer_begin(&writer, call, 2 * checksum->length * call->rows));
    for (size_t row = 0; row < call->rows; row++) {
        uint8_t digest[SHA512_DIGEST_LENGTH];
        checksum->compute(ice__view_at(texts, row), digest);
        for (size_t i = 0; i < checksum->length; i++) {
            if (as_hex) *writer.next++ = "0123456789abcdef"[digest[i] >> 4];
            *writer.next++ = (char)(as_hex ? "0123456789abcdef"[digest[i] & 15] : digest[i]);
        }
        ice__writer_end_row(&writer, row);
    }
    return ice__writer_finish(writer, call);
}
