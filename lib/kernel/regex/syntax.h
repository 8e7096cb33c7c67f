/* Patterns in RE2's syntax. Parsing gives a tree, and the same pattern spelled so that PCRE2 gives
 * it RE2's meaning. */
#pragma once

#include "base/arena.h"

/* Characters, by their first byte of UTF-8. */
typedef struct ice__character_set {
    uint64_t ascii[2];
    bool has_others; /* all beyond ASCII, or none... */
    uint64_t unsure; /* ...but for those that start with the byte 0xC0 + i, for each bit i */
    bool is_opaque;  /* it has a Unicode class, and the above is not all */
} ice__character_set;

typedef enum ice__anchor {
    ICE__TEXT_START,
    ICE__TEXT_END,
    ICE__LINE_START,
    ICE__LINE_END,
    ICE__WORD_EDGE,
    ICE__NO_WORD_EDGE
} ice__anchor;

typedef enum ice__pattern_kind {
    ICE__PATTERN_SET,
    ICE__PATTERN_ANCHOR,
    ICE__PATTERN_SEQUENCE,
    ICE__PATTERN_CHOICE,
    ICE__PATTERN_REPEAT
} ice__pattern_kind;

#define ICE__UNBOUNDED (-1)

typedef struct ice__pattern {
    ice__pattern_kind kind;
    struct ice__pattern *first, *next; /* its first part, and its parent's next */
    ice__character_set set;
    int32_t literal; /* a set's only character, or -1 */
    ice__anchor anchor;
    int32_t least, most;
} ice__pattern;

typedef struct ice__parsed_pattern {
    const ice__pattern *tree;
    const char *for_pcre2;
    size_t group_count;
} ice__parsed_pattern;

ICE__MUST_USE ice_error *ice__pattern_parse(ice__arena *arena, const char *text, size_t length,
                                            ice__parsed_pattern *out);

static inline bool ice__is_word_byte(unsigned byte) {
    return (byte | 0x20) - 'a' < 26 || byte - '0' < 10 || byte == '_';
}
