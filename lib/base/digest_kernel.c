#include "base/digest_kernel.h"

#define XXH_INLINE_ALL
#include <xxhash.h>

static ice__digest digest_of(const void *bytes, size_t length) {
    XXH128_hash_t hash = XXH3_128bits(bytes, length);
    return (ice__digest){hash.low64, hash.high64};
}

const ice__digest_kernels ICE__FOR_THIS_ISA(ice__digests) = {digest_of};
