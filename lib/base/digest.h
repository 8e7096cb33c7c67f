/* 128-bit hashes that identify plans and contents, the same in every process. */
#pragma once

#include "base/common.h"

typedef struct ice__digest {
    uint64_t low, high;
} ice__digest;

ice__digest ice__digest_of(const void *bytes, size_t length);

/* Fold more into a digest, which starts as {0}. Order and boundaries matter. */
void ice__digest_bytes(ice__digest *digest, const void *bytes, size_t length);
void ice__digest_text(ice__digest *digest, const char *text); /* NULL differs from "" */
void ice__digest_number(ice__digest *digest, uint64_t number);
void ice__digest_add(ice__digest *digest, ice__digest other);

static inline bool ice__digest_equal(ice__digest a, ice__digest b) {
    return a.low == b.low && a.high == b.high;
}

#define ICE__DIGEST_TEXT_SIZE 33
void ice__digest_format(ice__digest digest, char text[ICE__DIGEST_TEXT_SIZE]);
