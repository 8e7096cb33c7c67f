/* Kernels that take each row from one of their arguments. They all see NULLs. */
#pragma once

#include "kernel/call.h"

/* Takes `chosen` where `flags` is 1 and `others` where it is 0. The vectors are flat and of one
 * type, and `out` may be either. */
ICE__MUST_USE ice_error *ice__blend(ice__arena *arena, ice__isa isa, const uint8_t *flags,
                                    const ice__vector *chosen, const ice__vector *others,
                                    size_t rows, ice__vector *out);

/* (condition, value, ..., otherwise). The options are NULL or, if all the values are constants, a
 * vector of them with a `dictionary_id`, which the result then picks from. */
ICE__MUST_USE ice_error *ice__cases_kernel(const ice__call *call);
ICE__MUST_USE ice_error *ice__coalesce_kernel(const ice__call *call);
/* The least or greatest argument that is not NULL. The options are the ice__comparison by which one
 * argument displaces an earlier one. */
ICE__MUST_USE ice_error *ice__extreme_kernel(const ice__call *call);
