#include "base/isa.h"

#include "base/common.h"

static const char *const names[] = {"portable", "avx2", "avx512"};

ice__isa ice__isa_widest(void) {
#if defined(__x86_64__)
    if (!(__builtin_cpu_supports("avx2") && __builtin_cpu_supports("bmi") &&
          __builtin_cpu_supports("bmi2") && __builtin_cpu_supports("fma") &&
          __builtin_cpu_supports("pclmul")))
        return ICE__PORTABLE;
    if (__builtin_cpu_supports("avx512f") && __builtin_cpu_supports("avx512bw") &&
        __builtin_cpu_supports("avx512cd") && __builtin_cpu_supports("avx512dq") &&
        __builtin_cpu_supports("avx512vl"))
        return ICE__AVX512;
    return ICE__AVX2;
#else
    return ICE__PORTABLE;
#endif
}

ice_error *ice__isa_choose(const char *name, ice__isa *out) {
    *out = ice__isa_widest();
    if (!name) return NULL;
    for (size_t isa = 0; isa < ICE__COUNT(names); isa++) {
        if (strcmp(name, names[isa]) != 0) continue;
        if (isa > *out) return ice__fail(ICE_UNSUPPORTED, "this processor does not have %s", name);
        *out = (ice__isa)isa;
        return NULL;
    }
    return ice__fail(ICE_INVALID, "unknown instruction set \"%s\": use avx512, avx2 or portable",
                     name);
}

const char *ice__isa_name(ice__isa isa) { return names[isa]; }
