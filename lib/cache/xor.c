#include "cache/xor.h"

static void xor_onto(char *restrict into, const char *restrict bytes, size_t length) {
#pragma GCC unroll 4
    for (size_t i = 0; i < length; i++) into[i] = (char)(into[i] ^ bytes[i]);
}

const ice__xor_kernels ICE__FOR_THIS_ISA(ice__xors) = {xor_onto};
