/* JSON's strings and numbers, found by masks over 32 bytes. For the parser's kernel, whose text is
 * padded on both sides and ends with a zero. */
#pragma once

#include "column/parse_quick.h"

#if defined(__AVX2__)

ICE__INLINE __m256i load_32(const char *at) { return _mm256_loadu_si256((const __m256i *)at); }
ICE__INLINE uint32_t mask_of(__m256i bytes) { return (uint32_t)_mm256_movemask_epi8(bytes); }

ICE__INLINE uint32_t equal_bytes(const char *a, const char *b) {
    return mask_of(_mm256_cmpeq_epi8(load_32(a), load_32(b)));
}

/* Quotes, backslashes and control characters. */
ICE__INLINE uint32_t string_stops(const char *at) {
    __m256i bytes = load_32(at);
    /* Flipping one bit takes the quote to 0x20, next to the control characters. */
    __m256i flipped = _mm256_xor_si256(bytes, _mm256_set1_epi8((char)0x82));
    return mask_of(_mm256_or_si256(_mm256_cmpgt_epi8(_mm256_set1_epi8((char)0xA1), flipped),
                                   _mm256_cmpeq_epi8(bytes, _mm256_set1_epi8('\\'))));
}

ICE__INLINE uint32_t non_digits(const char *at) {
    __m256i moved = _mm256_add_epi8(load_32(at), _mm256_set1_epi8((char)(0x80 - '0')));
    return mask_of(_mm256_cmpgt_epi8(moved, _mm256_set1_epi8((char)(0x80 + 9))));
}

#else

#define EACH_BYTE(value) (0x0101010101010101U * (uint8_t)(value))

/* A bit for each of 32 bytes that is below `bound` once it is xored with `flip`'s. */
ICE__INLINE uint32_t bytes_below(const char *at, const char *flips, char flip, uint8_t bound) {
    uint32_t mask = 0;
    for (unsigned i = 0; i < 32; i += 8) {
        uint64_t word =
            ice__load_u64(at + i) ^ (flips ? ice__load_u64(flips + i) : EACH_BYTE(flip));
        uint64_t high = (word | ((word | EACH_BYTE(0x80)) - EACH_BYTE(bound))) & EACH_BYTE(0x80);
        mask |= (uint32_t)(((high ^ EACH_BYTE(0x80)) >> 7) * 0x0102040810204080 >> 56) << i;
    }
    return mask;
}

ICE__INLINE uint32_t equal_bytes(const char *a, const char *b) { return bytes_below(a, b, 0, 1); }

ICE__INLINE uint32_t string_stops(const char *at) {
    return bytes_below(at, NULL, 2, 0x21) | bytes_below(at, NULL, '\\', 1);
}

ICE__INLINE uint32_t non_digits(const char *at) { return ~bytes_below(at, NULL, '0', 10); }

#endif

/* 32 if there is none. */
ICE__INLINE size_t first_bit(uint32_t mask) { return mask ? (size_t)__builtin_ctz(mask) : 32; }

ICE__INLINE const char *skip_space(const char *at) {
    const uint64_t spaces = 1ULL << ' ' | 1 << '\n' | 1 << '\r' | 1 << '\t';
    while ((unsigned char)*at <= ' ' && spaces >> *at & 1) at++;
    return at;
}

/* ---- Strings --------------------------------------------------------------------------------- */

/* The end of the bytes that stand for themselves. */
ICE__INLINE const char *plain_end(const char *at) {
    uint32_t stops;
    while (!(stops = string_stops(at))) at += 32;
    return at + first_bit(stops);
}

/* The value of four hex digits, or a negative number. */
ICE__INLINE int32_t hex_value(const char *at) {
    int32_t value = 0;
    for (size_t i = 0; i < 4; i++) {
        int32_t digit = at[i] - '0', letter = (at[i] | 0x20) - 'a';
        value = value * 16 | ((uint32_t)digit < 10   ? digit
                              : (uint32_t)letter < 6 ? letter + 10
                                                     : -1);
    }
    return value;
}

ICE__INLINE char *put_character(char *out, int32_t code) {
    static const uint8_t leads[] = {0, 0xC0, 0xE0, 0xF0};
    int more = (code >= 0x80) + (code >= 0x800) + (code >= 0x10000);
    *out++ = (char)(leads[more] | code >> 6 * more);
    while (more--) *out++ = (char)(0x80 | (code >> 6 * more & 0x3F));
    return out;
}

/* Undoes the escape at `*at`, and moves both pointers on. Gives what is wrong with it, or NULL. */
ICE__INLINE const char *unescape_one(const char **at, char **out) {
    static const char meanings[256] = {['"'] = '"',  ['\\'] = '\\', ['/'] = '/',  ['b'] = '\b',
                                       ['f'] = '\f', ['n'] = '\n',  ['r'] = '\r', ['t'] = '\t'};
    const char *escape = *at;
    if (escape[1] != 'u') {
        char meaning = *(*out)++ = meanings[(unsigned char)escape[1]];
        *at += 2;
        return meaning ? NULL : "a string has an unknown escape";
    }
    int32_t code = hex_value(escape + 2);
    if (code < 0) return "\\u needs four hex digits";
    *at += 6;
    if (code >= 0xD800 && code < 0xE000) {
        int32_t low = escape[6] == '\\' && escape[7] == 'u' ? hex_value(escape + 8) : -1;
        if (code >= 0xDC00 || low < 0xDC00 || low >= 0xE000)
            return "a string has half of a surrogate pair, which is no character";
        code = 0x10000 + ((code - 0xD800) << 10) + (low - 0xDC00);
        *at += 6;
    }
    *out = put_character(*out, code);
    return NULL;
}

/* ---- Numbers --------------------------------------------------------------------------------- */

/* A number without an exponent and with at most 19 digits, as offsets from its start. */
typedef struct plain_number {
    size_t sign, point, end; /* the digits start at `sign`; `point` is `end` in an integer */
} plain_number;

enum { MAX_PLAIN_DIGITS = 19, ALWAYS_EXACT_DIGITS = 15 };

/* False for anything else, be it a number or not. */
ICE__INLINE bool find_number(const char *at, bool may_have_point, plain_number *out) {
    size_t sign = *at == '-';
    uint32_t others = non_digits(at) & ~(uint32_t)sign;
    size_t point = first_bit(others), end = point, digits = point - sign;
    if (digits - 1 >= MAX_PLAIN_DIGITS || (at[sign] == '0') > (digits == 1)) return false;
    if (at[point] == '.') {
        end = first_bit(others & (others - 1));
        if (!may_have_point || end == point + 1 || end - sign > MAX_PLAIN_DIGITS + 1) return false;
    }
    *out = (plain_number){sign, point, end};
    return (at[end] | 0x20) != 'e';
}

ICE__INLINE uint64_t digits_between(const char *start, const char *end) {
    size_t count = (size_t)(end - start);
    if (ICE__LIKELY(count <= 16)) return ice__digits_before(end, count);
    return ice__digits_before(end - 16, count - 16) * 10000000000000000 +
           ice__digits_before(end, 16);
}

ICE__INLINE bool plain_integer(const char *at, plain_number number, int64_t *out) {
    uint64_t digits = digits_between(at + number.sign, at + number.end);
    *out = (int64_t)((digits ^ -number.sign) + number.sign);
    return digits <= INT64_MAX;
}

/* False for an integer that a float would change. */
ICE__INLINE bool plain_float(const char *at, plain_number number, double *out) {
    static const int64_t powers[] = {1,
                                     10,
                                     100,
                                     1000,
                                     10000,
                                     100000,
                                     1000000,
                                     10000000,
                                     100000000,
                                     1000000000,
                                     10000000000,
                                     100000000000,
                                     1000000000000,
                                     10000000000000,
                                     100000000000000,
                                     1000000000000000,
                                     10000000000000000,
                                     100000000000000000,
                                     1000000000000000000};
    size_t places = number.end - number.point - (number.end > number.point);
    const char *end = at + number.end;
    uint64_t digits =
        digits_between(at + number.sign, at + number.point) * (uint64_t)powers[places] +
        digits_between(end - places, end);
    double size;
    if (ICE__LIKELY(digits <= (uint64_t)1 << 53))
        size = (double)(int64_t)digits / (double)powers[places]; /* both are exact */
    else if (places)
        size = ice__scale_by_ten(digits, -(int64_t)places);
    else
        return false;
    uint64_t bits = ice__load_u64(&size) | (uint64_t)number.sign << 63;
    memcpy(out, &bits, sizeof bits);
    return true;
}
