/* Names and keywords by ASCII alone. <ctype.h> and strcasecmp go by the host's locale, and in a
 * Turkish one "INT" is not "int". */
#pragma once

#include "base/common.h"

static inline char ice__ascii_lower(char c) { return c >= 'A' && c <= 'Z' ? (char)(c + 32) : c; }
static inline char ice__ascii_upper(char c) { return c >= 'a' && c <= 'z' ? (char)(c - 32) : c; }
static inline bool ice__ascii_letter(char c) { return (c | 32) >= 'a' && (c | 32) <= 'z'; }
static inline bool ice__ascii_digit(char c) { return c >= '0' && c <= '9'; }

/* As strncasecmp and strcasecmp. */
static inline int ice__ncasecmp(const char *a, const char *b, size_t most) {
    for (size_t i = 0; i < most; i++) {
        int order = (unsigned char)ice__ascii_lower(a[i]) - (unsigned char)ice__ascii_lower(b[i]);
        if (order || !a[i]) return order;
    }
    return 0;
}
static inline int ice__casecmp(const char *a, const char *b) {
    return ice__ncasecmp(a, b, SIZE_MAX);
}
