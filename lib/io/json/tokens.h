/* JSON's strings and numbers, for the parser's kernel, whose text is padded on both sides and ends
 * with a zero. */
#pragma once

#include "column/parse_quick.h"
#include "io/json/marks.h"
#include "io/json/parser.h"

ICE__INLINE const char *skip_space(const char *at) {
    const uint64_t spaces = 1ULL << ' ' | 1 << '\n' | 1 << '\r' | 1 << '\t';
    while ((unsigned char)*at <= ' ' && spaces >> *at & 1) at++;
    return at;
}

/* ---- Strings --------------------------------------------------------------------------------- */

/* The end of the bytes that stand for themselves. */
ICE__INLINE const char *plain_end(const ice__json_parser *parser, const char *at) {
    uint64_t stops;
    while (ICE__UNLIKELY(!(stops = bits_from(parser->stops, at)))) at += BITS_AHEAD;
    return at + first_bit(stops);
}

/* The value of four hex digits, or -1. Digits and letters come in no order that a branch could
 * predict, so all four are taken at once. */
ICE__INLINE int32_t hex_value(const char *at) {
    const uint32_t each = 0x01010101, tops = 0x80 * each;
    uint32_t word = __builtin_bswap32(ice__load_u32(at)), lower = word | 0x20 * each;
    uint32_t digits = (word + (0x80 - '0') * each) & ~(word + (0x7F - '9') * each);
    uint32_t letters = (lower + (0x80 - 'a') * each) & ~(lower + (0x7F - 'f') * each) & tops;
    if (ICE__UNLIKELY(((digits | letters) & ~word & tops) != tops)) return -1;
    uint32_t nibbles = (word & 0x0F * each) + (letters >> 7) * 9;
    uint32_t pairs = (nibbles | nibbles >> 4) & 0x00FF00FF;
    return (int32_t)((pairs | pairs >> 8) & 0xFFFF);
}

/* Writes four bytes, whatever the character's length. */
ICE__INLINE char *put_character(char *out, int32_t code) {
    static const uint32_t marks_of[] = {0, 0xC080, 0xE08080, 0xF0808080};
    uint32_t bits = (uint32_t)code, more = (bits >= 0x80) + (bits >= 0x800) + (bits >= 0x10000);
    uint32_t spread =
        (bits & 0x3F) | (bits << 2 & 0x3F00) | (bits << 4 & 0x3F0000) | (bits << 6 & 0x07000000);
    uint32_t bytes = __builtin_bswap32(((more ? spread : bits) | marks_of[more]) << 8 * (3 - more));
    memcpy(out, &bytes, sizeof bytes);
    return out + more + 1;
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
    if (ICE__UNLIKELY(code >> 11 == 0xD800 >> 11)) {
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

/* A number without an exponent and with at most 19 digits besides a leading zero, as offsets from
 * its start. */
typedef struct plain_number {
    size_t sign, point, end; /* the digits start at `sign`; `point` is `end` in an integer */
} plain_number;

enum { MAX_PLAIN_DIGITS = 19, ALWAYS_EXACT_DIGITS = 15 };

/* False for anything else, be it a number or not. */
ICE__INLINE bool find_number(const ice__json_parser *parser, const char *at, bool may_have_point,
                             plain_number *out) {
    size_t sign = *at == '-';
    uint64_t others = bits_from(parser->non_digits, at) & ~sign;
    size_t point = first_bit(others), end = point, digits = point - sign;
    if (digits - 1 >= MAX_PLAIN_DIGITS || (at[sign] == '0') > (digits == 1)) return false;
    if (at[point] == '.') {
        end = first_bit(others & (others - 1));
        if (!may_have_point || end == point + 1 ||
            end - sign - (at[sign] == '0') > MAX_PLAIN_DIGITS + 1)
            return false;
    }
    *out = (plain_number){sign, point, end};
    return (at[end] | 0x20) != 'e';
}

ICE__INLINE uint64_t digits_between(const char *start, const char *end) {
    size_t count = (size_t)(end - start);
    if (ICE__LIKELY(count <= 8)) return ice__few_digits_before(end, count);
    if (count <= 13) return ice__digits_before(end, count);
    /* Floats at full precision have about 16 digits, so a branch there would be a toss-up. */
    return ice__few_digits_before(end - 13, count - 13) * 10000000000000 +
           ice__digits_before(end, 13);
}

ICE__INLINE bool plain_integer(const char *at, plain_number number, int64_t *out) {
    uint64_t digits = digits_between(at + number.sign, at + number.end);
    *out = (int64_t)((digits ^ -number.sign) + number.sign);
    return digits <= INT64_MAX;
}

/* False for an integer that a float would change. */
ICE__INLINE bool plain_float(const char *at, plain_number number, double *out) {
    static const uint64_t powers[] = {
        (uint64_t)1e0,  (uint64_t)1e1,  (uint64_t)1e2,  (uint64_t)1e3,  (uint64_t)1e4,
        (uint64_t)1e5,  (uint64_t)1e6,  (uint64_t)1e7,  (uint64_t)1e8,  (uint64_t)1e9,
        (uint64_t)1e10, (uint64_t)1e11, (uint64_t)1e12, (uint64_t)1e13, (uint64_t)1e14,
        (uint64_t)1e15, (uint64_t)1e16, (uint64_t)1e17, (uint64_t)1e18, (uint64_t)1e19};
    size_t places = number.end - number.point - (number.end > number.point);
    const char *end = at + number.end;
    uint64_t digits = digits_between(at + number.sign, at + number.point) * powers[places] +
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
