/* Checking that bytes are UTF-8. */
#pragma once

#include "base/common.h"
#include "base/isa.h"

typedef struct ice__utf8_kernels {
    size_t (*valid_length)(const char *text, size_t length);
} ice__utf8_kernels;
ICE__DECLARE_FOR_ISAS(ice__utf8_kernels, ice__utf8);

/* How many leading bytes are whole, valid characters: `length` if all are. Reads only `length`. */
static inline size_t ice__utf8_valid_length(ice__isa isa, const char *text, size_t length) {
    return ICE__FOR_ISA(ice__utf8, isa)->valid_length(text, length);
}
