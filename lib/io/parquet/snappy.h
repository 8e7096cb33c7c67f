/* Snappy is Parquet's usual codec, and libsnappy's decoder would be half of a usual scan. */
#pragma once

#include "base/common.h"
#include "base/isa.h"

typedef struct ice__snappy_kernels {
    /* False unless the input is sound and expands to exactly `length` bytes. It may read four
     * bytes past the input. */
    bool (*expand)(const uint8_t *input, size_t input_length, uint8_t *out, size_t length);
} ice__snappy_kernels;

ICE__DECLARE_FOR_ISAS(ice__snappy_kernels, ice__snappy);
