/* Pieces of text, for the casts that take it apart. */
#pragma once

#include "column/vector.h"

typedef struct ice__excerpt {
    const char *start;
    size_t length;
} ice__excerpt;

static inline bool ice__is_blank(char byte) {
    return byte == ' ' || (byte >= '\t' && byte <= '\r');
}

ICE__INLINE ice__excerpt ice__trimmed(ice__excerpt text) {
    while (text.length && ice__is_blank(*text.start)) text.start++, text.length--;
    while (text.length && ice__is_blank(text.start[text.length - 1])) text.length--;
    return text;
}

static inline ice__excerpt ice__after(ice__excerpt text, size_t count) {
    return (ice__excerpt){text.start + count, text.length - count};
}

/* Whether the text, in any case, is one of some lower-case words that each end with a space. */
static inline bool ice__is_among(ice__excerpt text, const char *words) {
    for (; *words; words = strchr(words, ' ') + 1) {
        size_t same = 0;
        while (same < text.length && words[same] != ' ' &&
               (text.start[same] | 0x20) == words[same] && text.start[same] >= '0')
            same++;
        if (same == text.length && words[same] == ' ') return true;
    }
    return false;
}

ICE__INLINE ice__excerpt ice__trimmed_cell(const ice__vector *texts, size_t row) {
    const ice__string *string = (const ice__string *)texts->values + row;
    return ice__trimmed((ice__excerpt){ice__string_bytes(string), string->length});
}
