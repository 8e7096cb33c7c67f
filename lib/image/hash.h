/* The hashes that name images and tables: SHA-256 of a list of texts. */
#pragma once

#include <sha2.h>

#include "base/digest.h"

#define ICE__HASH_DIGITS 64
/* As many as messages show. */
#define ICE__SHORT_HASH "%.12s"

/* Lower-case hex digits. Zeros, the empty text, stand for none. */
typedef struct ice__hash {
    char text[ICE__HASH_DIGITS + 1];
} ice__hash;

static inline bool ice__hash_equal(const ice__hash *a, const ice__hash *b) {
    return strcmp(a->text, b->text) == 0;
}

/* Whether `text` is just so many lower-case hex digits. */
bool ice__is_hex(const char *text, size_t digits);
/* False unless `text`, which may be NULL, is a whole hash or digest. */
bool ice__hash_parse(const char *text, ice__hash *out);
bool ice__digest_parse(const char *text, ice__digest *out);

/* A digest's 32 digits, which name an object. */
ice__hash ice__digest_digits(ice__digest digest);

typedef struct ice__hasher {
    SHA2_CTX context;
} ice__hasher;

/* The first text says what kind of thing is hashed. */
ice__hasher ice__hash_begin(const char *kind);
void ice__hash_text(ice__hasher *hasher, const char *text);
void ice__hash_number(ice__hasher *hasher, uint64_t number);
ice__hash ice__hash_end(ice__hasher *hasher);
