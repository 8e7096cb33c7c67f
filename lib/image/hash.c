#include "image/hash.h"

#include <inttypes.h>
#include <stdio.h>

#define NUMBER_ROOM 24

bool ice__is_hex(const char *text, size_t digits) {
    return text && strspn(text, "0123456789abcdef") == digits && !text[digits];
}

bool ice__hash_parse(const char *text, ice__hash *out) {
    if (!ice__is_hex(text, ICE__HASH_DIGITS)) return false;
    memcpy(out->text, text, sizeof out->text);
    return true;
}

bool ice__digest_parse(const char *text, ice__digest *out) {
    if (!ice__is_hex(text, ICE__DIGEST_TEXT_SIZE - 1)) return false;
    ice__u128 value = 0;
    for (; *text; text++) value = value << 4 | (unsigned)(*text - (*text > '9' ? 'a' - 10 : '0'));
    *out = (ice__digest){(uint64_t)value, (uint64_t)(value >> 64)};
    return true;
}

ice__hash ice__digest_digits(ice__digest digest) {
    ice__hash digits = {0};
    ice__digest_format(digest, digits.text);
    return digits;
}

ice__hasher ice__hash_begin(const char *kind) {
    ice__hasher hasher;
    SHA256Init(&hasher.context);
    ice__hash_text(&hasher, kind);
    return hasher;
}

/* No text holds a NUL, so one marks where each ends. */
void ice__hash_text(ice__hasher *hasher, const char *text) {
    SHA256Update(&hasher->context, (const uint8_t *)text, strlen(text) + 1);
}

void ice__hash_number(ice__hasher *hasher, uint64_t number) {
    char text[NUMBER_ROOM];
    (void)snprintf(text, sizeof text, "%" PRIu64, number);
    ice__hash_text(hasher, text);
}

ice__hash ice__hash_end(ice__hasher *hasher) {
    ice__hash hash = {0};
    SHA256End(&hasher->context, hash.text);
    return hash;
}
