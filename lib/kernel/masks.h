/* Loops over flags and integers that many operators share. */
#pragma once

#include "base/isa.h"
#include "column/vector.h"

/* The values of an integer vector lie in low..high. Without values, low is above high. */
typedef struct ice__range {
    int64_t low, high;
} ice__range;

typedef struct ice__mask_kernels {
    /* Lists the rows where `flags` is 1 and so is `valid`, unless that is NULL. Returns how many.
     * `picks` needs room for rows + 64. */
    size_t (*select)(const uint8_t *flags, const uint8_t *valid, size_t rows, uint32_t *picks);
    /* out[i] = a[i] & b[i]; `out` may be `a`. */
    void (*both)(uint8_t *out, const uint8_t *a, const uint8_t *b, size_t rows);
    /* How many of the flags are 1. */
    size_t (*count)(const uint8_t *flags, size_t rows);
    /* Gives a flat vector that is stored as integers as int64: its own values if they have 64 bits
     * (so large unsigned ones look negative), and otherwise `room`, filled. */
    const int64_t *(*widen)(const ice__vector *vector, size_t rows, int64_t *room);
    /* Skips the rows where `valid` is 0. */
    ice__range (*range)(const int64_t *values, const uint8_t *valid, size_t rows);
} ice__mask_kernels;

ICE__DECLARE_FOR_ISAS(ice__mask_kernels, ice__masks);
