/* Literal text that a pattern cannot match without, which is much quicker to look for. */
#pragma once

#include "kernel/regex/syntax.h"

#define ICE__MAX_LITERALS 3
#define ICE__MAX_LITERAL_BYTES 32

/* Every match has at least one of these. Without any, nothing is known. */
typedef struct ice__literals {
    size_t count;
    struct ice__literal {
        char bytes[ICE__MAX_LITERAL_BYTES];
        size_t length;
    } items[ICE__MAX_LITERALS];
    bool is_whole; /* the pattern matches its one literal and nothing else */
} ice__literals;

ice__literals ice__required_literals(const ice__pattern *pattern);
