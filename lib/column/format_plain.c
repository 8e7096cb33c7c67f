#include "column/format_plain.h"

enum { LEAST_PLAIN_EXPONENT = -6, MOST_PLAIN_EXPONENT = 20, MOST_DIGITS = 17 };

static char *put_zeros(char *out, size_t count) { return (char *)memset(out, '0', count) + count; }

/* Respells what ice__format_f64 gives, which has an exponent below 1e-4 and from 1e16. */
char *ice__format_f64_plainly(char *out, double value) {
    char *end = ice__format_f64(out, value == 0 ? 0 : value);
    char *mark = memchr(out, 'e', (size_t)(end - out));
    if (!mark) return end;
    int exponent = 0;
    for (const char *at = mark + 2; at < end; at++) exponent = exponent * 10 + (*at - '0');
    if (mark[1] == '-') exponent = -exponent;
    if (exponent < LEAST_PLAIN_EXPONENT || exponent > MOST_PLAIN_EXPONENT)
        return ice__format_i64(mark + 1, exponent);

    char digits[MOST_DIGITS];
    size_t count = 0;
    out += value < 0;
    for (const char *at = out; at < mark; at++)
        if (*at != '.') digits[count++] = *at;
    if (exponent < 0)
        return mempcpy(put_zeros(mempcpy(out, "0.", 2), (size_t)(-exponent - 1)), digits, count);
    return mempcpy(put_zeros(mempcpy(out, digits, count), (size_t)exponent + 1 - count), ".0", 2);
}
