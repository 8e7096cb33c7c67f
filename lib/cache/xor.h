/* The inner loop of parity, built for each instruction set. */
#pragma once

#include "base/isa.h"

typedef struct ice__xor_kernels {
    void (*onto)(char *into, const char *bytes, size_t length);
} ice__xor_kernels;

ICE__DECLARE_FOR_ISAS(ice__xor_kernels, ice__xors);
