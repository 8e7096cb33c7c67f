/* Run-time choice of instruction set.
 *
 * A file in meson's `isa_sources` is compiled once for each set. It keeps its functions static and
 * exports one table of them:
 *
 *     ICE__DECLARE_FOR_ISAS(ice__sum_kernels, ice__sums);                  in the header
 *     const ice__sum_kernels ICE__FOR_THIS_ISA(ice__sums) = {...};         in the file
 *     ICE__FOR_ISA(ice__sums, run->isa)->add(...);                         in a caller */
#pragma once

#include "base/error.h"

typedef enum ice__isa { ICE__PORTABLE, ICE__AVX2, ICE__AVX512 } ice__isa;

/* The set called `name`, or for NULL the widest that this processor has. */
ICE__MUST_USE ice_error *ice__isa_choose(const char *name, ice__isa *out);
ice__isa ice__isa_widest(void);
const char *ice__isa_name(ice__isa isa);

#define ICE__PASTE_EXPANDED(a, b) a##_##b
#define ICE__PASTE(a, b) ICE__PASTE_EXPANDED(a, b)
#define ICE__FOR_THIS_ISA(table) ICE__PASTE(table, ICE__THIS_ISA)

#if defined(__x86_64__)
#define ICE__DECLARE_FOR_ISAS(type, table)                                                         \
    extern const type table##_portable, table##_avx2, table##_avx512
#define ICE__FOR_ISA(table, isa)                                                                   \
    ((isa) == ICE__AVX512 ? &table##_avx512                                                        \
     : (isa) == ICE__AVX2 ? &table##_avx2                                                          \
                          : &table##_portable)
#else
#define ICE__DECLARE_FOR_ISAS(type, table) extern const type table##_portable
#define ICE__FOR_ISA(table, isa) ((void)(isa), &table##_portable)
#endif
