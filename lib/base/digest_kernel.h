/* XXH3 over long inputs, built for each instruction set. All give the same digest. */
#pragma once

#include "base/digest.h"
#include "base/isa.h"

typedef struct ice__digest_kernels {
    ice__digest (*of)(const void *bytes, size_t length);
} ice__digest_kernels;

ICE__DECLARE_FOR_ISAS(ice__digest_kernels, ice__digests);
