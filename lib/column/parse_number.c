/* Text to booleans, integers, floats and decimals. */
#include <float.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>

#include "column/cell.h"
#include "column/parse.h"

#define MAX_DIGITS 19           /* that always fit in 64 bits */
#define MAX_DECIDING_DIGITS 768 /* a point halfway between two doubles has no more */
#define HUGE_EXPONENT ((int64_t)1 << 40)

static bool is_word(const char *text, size_t length, const char *lower_case) {
    if (length != strlen(lower_case)) return false;
    for (size_t i = 0; i < length; i++)
        if ((text[i] | 0x20) != lower_case[i]) return false;
    return true;
}

bool ice__parse_bool(const char *text, size_t length, bool *out) {
    *out = is_word(text, length, "true");
    return *out || is_word(text, length, "false");
}

/* ---- Numerals -------------------------------------------------------------------------------- */

static const char *scan_sign(const char *at, const char *end, bool *negative) {
    *negative = at < end && *at == '-';
    return at + (at < end && (*at == '-' || *at == '+'));
}

/* Appends digits to `value`, which wraps around if there are too many. */
ICE__INLINE const char *scan_digits(const char *at, const char *end, uint64_t *value) {
    for (; end - at >= 8; at += 8) {
        uint64_t word = ice__load_u64(at) ^ 0x3030303030303030;
        if ((word | (word + 0x7676767676767676)) & 0x8080808080808080) break;
        word = (word * 10 + (word >> 8)) & 0x00FF00FF00FF00FF;
        word = (word * 100 + (word >> 16)) & 0x0000FFFF0000FFFF;
        *value = *value * 100000000 + (uint32_t)(word * 10000 + (word >> 32));
    }
    for (; at < end && ice__is_digit(*at); at++) *value = *value * 10 + (uint64_t)(*at - '0');
    return at;
}

static const char *scan_exponent(const char *start, const char *end, int64_t *exponent) {
    if (start == end || (*start | 0x20) != 'e') return start;
    bool negative;
    const char *digits = scan_sign(start + 1, end, &negative), *at = digits;
    int64_t value = 0;
    for (; at < end && ice__is_digit(*at); at++)
        value = ICE__MIN(value * 10 + (*at - '0'), HUGE_EXPONENT);
    *exponent += negative ? -value : value;
    return at == digits ? start : at;
}

static void keep_leading_digits(ice__numeral *numeral) {
    size_t kept = 0;
    numeral->digits = 0;
    for (const char *at = numeral->start; at < numeral->end; at++) {
        if (*at == '.') continue;
        if (kept == MAX_DIGITS) {
            numeral->exponent++;
            numeral->truncated = true;
        } else {
            numeral->digits = numeral->digits * 10 + (uint64_t)(*at - '0');
            kept += numeral->digits != 0;
        }
    }
}

const char *ice__scan_numeral(const char *text, const char *end, ice__numeral *out) {
    uint64_t digits = 0;
    const char *start = scan_sign(text, end, &out->negative);
    const char *whole_end = scan_digits(start, end, &digits), *at = whole_end;
    bool has_point = at < end && *at == '.';
    if (has_point) at = scan_digits(at + 1, end, &digits);
    ptrdiff_t count = at - start - has_point;
    if (count == 0) return NULL;

    out->start = start;
    out->end = at;
    out->digits = digits;
    out->exponent = whole_end + has_point - at;
    out->truncated = false;
    if (ICE__UNLIKELY(count > MAX_DIGITS)) keep_leading_digits(out);
    at = scan_exponent(at, end, &out->exponent);
    out->is_integer = at == whole_end;
    return at;
}

static bool parse_numeral(const char *text, size_t length, ice__numeral *out) {
    return length && ice__scan_numeral(text, text + length, out) == text + length;
}

/* The significant digits from `start` to `end`, less the point, and the exponent of the last. */
static size_t significant_digits(const ice__numeral *numeral, const char **first,
                                 int64_t *exponent) {
    const char *at = numeral->start;
    while (at < numeral->end && (*at == '0' || *at == '.')) at++;
    size_t count = 0;
    for (const char *digit = at; digit < numeral->end; digit++) count += *digit != '.';
    *first = at;
    *exponent = numeral->exponent - (numeral->truncated ? (int64_t)count - MAX_DIGITS : 0);
    return count;
}

/* ---- Integers and decimals ------------------------------------------------------------------- */

bool ice__numeral_to_int64(const ice__numeral *numeral, int64_t *out) {
    *out = (int64_t)(numeral->negative ? 0 - numeral->digits : numeral->digits);
    return numeral->is_integer && !numeral->truncated &&
           numeral->digits <= (uint64_t)INT64_MAX + numeral->negative;
}

bool ice__parse_int64(const char *text, size_t length, int64_t *out) {
    ice__numeral numeral;
    return parse_numeral(text, length, &numeral) && ice__numeral_to_int64(&numeral, out);
}

bool ice__parse_decimal(const char *text, size_t length, unsigned precision, unsigned scale,
                        ice__i128 *out, bool *rounded) {
    ice__numeral numeral;
    if (!parse_numeral(text, length, &numeral)) return false;
    const char *at;
    int64_t exponent, count = (int64_t)significant_digits(&numeral, &at, &exponent);
    int64_t places = count ? count + exponent + scale : 0; /* digits left to put in the result */
    if (places > precision) return false;

    ice__i128 value = 0;
    *rounded = false;
    for (; at < numeral.end; at++) {
        if (*at == '.') continue;
        if (places > 0) value = value * 10 + (*at - '0');
        if (places == 0) value += *at >= '5';
        if (places-- <= 0) *rounded |= *at != '0';
    }
    if (places > 0) value *= ice__power_of_ten((unsigned)places);
    *out = numeral.negative ? -value : value;
    return value < ice__power_of_ten(precision);
}

/* ---- Floats ---------------------------------------------------------------------------------- */

/* Eisel and Lemire's method. It declines when the product lies too near the middle of two doubles
 * for 128 bits to decide, or outside the normal range. */
static bool scale_by_table(uint64_t digits, int64_t exponent, double *out) {
    if (exponent < ICE__LEAST_POWER_OF_TEN || exponent > ICE__GREATEST_POWER_OF_TEN) return false;
    const uint64_t *power = ice__power_of_ten_bits[exponent - ICE__LEAST_POWER_OF_TEN];
    int zeros = __builtin_clzll(digits);
    ice__u128 normal = digits << zeros;
    ice__u128 product = normal * power[0] + (normal * power[1] >> 64); /* too low by under 2 */
    int top = (int)(product >> 127);
    product <<= 1 - top;

    const ice__u128 half = (ice__u128)1 << 74;
    if (half - (product & (2 * half - 1)) <= 4) return false;
    uint64_t mantissa = ((uint64_t)(product >> 74) + 1) >> 1;
    int64_t binary_exponent = (exponent * 217706 >> 16) + 63 + top - zeros; /* log2(10) * 2^16 */
    if (binary_exponent < -1022 || binary_exponent > 1022) return false;
    /* The mantissa's leading bit, and a carry out of it, add to the exponent. */
    uint64_t bits = ((uint64_t)(binary_exponent + 1022) << 52) + mantissa;
    memcpy(out, &bits, sizeof bits);
    return true;
}

double ice__scale_by_ten(uint64_t digits, int64_t exponent) {
    static const double exact[] = {1e0,  1e1,  1e2,  1e3,  1e4,  1e5,  1e6,  1e7,
                                   1e8,  1e9,  1e10, 1e11, 1e12, 1e13, 1e14, 1e15,
                                   1e16, 1e17, 1e18, 1e19, 1e20, 1e21, 1e22};
    if (digits <= (uint64_t)1 << 53 && exponent >= -22 && exponent <= 22)
        return exponent < 0 ? (double)digits / exact[-exponent] : (double)digits * exact[exponent];
    double value = 0;
    if (!digits || scale_by_table(digits, exponent, &value)) return value;
    char text[48];
    (void)snprintf(text, sizeof text, "%llue%lld", (unsigned long long)digits, (long long)exponent);
    return strtod(text, NULL);
}

/* Asks the C library, in a spelling without a point, on which the locale has no effect. */
static double round_slowly(const ice__numeral *numeral, bool to_float) {
    char text[MAX_DECIDING_DIGITS + 32];
    const char *at;
    int64_t exponent;
    size_t count = significant_digits(numeral, &at, &exponent), length = 0;
    char last = '0'; /* stands for all the digits that are left out */
    for (; at < numeral->end; at++) {
        if (*at == '.') continue;
        if (length < MAX_DECIDING_DIGITS)
            text[length++] = *at;
        else if (*at != '0')
            last = '1';
    }
    exponent += (int64_t)(count - length) - 1;
    (void)snprintf(text + length, sizeof text - length, "%ce%lld", last, (long long)exponent);
    return to_float ? strtof(text, NULL) : strtod(text, NULL);
}

double ice__numeral_to_double(const ice__numeral *numeral) {
    double value = ice__scale_by_ten(numeral->digits, numeral->exponent);
    if (numeral->truncated && value != ice__scale_by_ten(numeral->digits + 1, numeral->exponent))
        value = round_slowly(numeral, false);
    return numeral->negative ? -value : value;
}

static bool parse_not_finite(const char *text, size_t length, double *out) {
    bool negative;
    const char *word = scan_sign(text, text + length, &negative);
    length -= (size_t)(word - text);
    if (is_word(word, length, "nan")) {
        *out = NAN;
        return true;
    }
    *out = negative ? -INFINITY : INFINITY;
    return is_word(word, length, "inf") || is_word(word, length, "infinity");
}

bool ice__parse_double(const char *text, size_t length, double *out) {
    ice__numeral numeral;
    if (!parse_numeral(text, length, &numeral)) return parse_not_finite(text, length, out);
    *out = ice__numeral_to_double(&numeral);
    return !isinf(*out);
}

bool ice__parse_float(const char *text, size_t length, float *out) {
    ice__numeral numeral;
    double wide;
    if (!parse_numeral(text, length, &numeral)) {
        bool parsed = parse_not_finite(text, length, &wide);
        *out = (float)wide;
        return parsed;
    }
    wide = fabs(ice__numeral_to_double(&numeral));
    /* Rounding twice goes wrong where the first lands halfway between two floats. */
    const uint64_t half = (uint64_t)1 << (DBL_MANT_DIG - FLT_MANT_DIG - 1);
    bool halfway = (ice__load_u64(&wide) & (2 * half - 1)) == half;
    if (halfway || (wide != 0 && wide < FLT_MIN)) wide = round_slowly(&numeral, true);
    *out = (float)(numeral.negative ? -wide : wide);
    return !isinf(*out);
}
