/* Turns a row's join keys into one 64-bit code. Integers and very short text are packed by their
 * ranges, so that equal codes mean equal keys. Others are hashed, and a match must then be
 * confirmed. */
#pragma once

#include "kernel/masks.h"

typedef struct ice__key_coder {
    size_t key_count;
    const bool *null_safe;    /* for each key: whether NULL matches NULL */
    const ice__range *ranges; /* of the build side's keys; NULL unless they all are numbers */
    ice__isa isa;

    /* Set by ice__key_coder_settle. */
    bool is_exact;
    uint64_t first_code, code_count; /* the build side's codes; the count is 0 if not known */
} ice__key_coder;

void ice__key_coder_settle(ice__key_coder *coder);

typedef struct ice__key_codes {
    const uint64_t *codes;
    const uint8_t *usable; /* 0 for a row that can match nothing; NULL if there is none */
} ice__key_codes;

/* `keys` are flat. */
ICE__MUST_USE ice_error *ice__key_coder_run(const ice__key_coder *coder, ice__arena *arena,
                                            const ice__vector *keys, size_t rows,
                                            ice__key_codes *out);

/* Gives a flat vector that is stored as integers, or as text, as int64. Text of up to seven bytes
 * has a number of its own, and all longer text is -1. NULL when memory runs out. */
const int64_t *ice__widen_keys(ice__isa isa, ice__arena *arena, const ice__vector *key,
                               size_t rows);
