/* How a scalar function's kernel is called. */
#pragma once

#include "base/isa.h"
#include "column/vector.h"

typedef struct ice__call ice__call;

struct ice__call {
    const ice__vector *args; /* flat, and of the types that the function's bind asked for */
    size_t arg_count;
    size_t rows; /* at least 1; inside a list's lambda, possibly more than a batch */
    /* Has the result's type and room for its values. Unless the function sees NULLs, `valid`
     * already marks the rows where an argument is NULL; those rows must not fail, and `valid` may
     * be an argument's, so call ice__vector_own_validity before changing it. A kernel may also
     * replace the whole vector, by one with picks too. */
    ice__vector *out;
    ice__arena *arena;   /* for text and temporaries; lasts as long as the batch */
    const void *options; /* what the function's bind prepared; shared by all threads */
    ice__isa isa;
    int64_t now; /* microseconds since 1970 when the query began, for volatile functions */

    /* For a function with a lambda, which is not among `args`: evaluates its body on `count` items.
     * `parameters` has a vector for each parameter, and item i belongs to row owners[i]. */
    ice_error *(*apply)(const ice__call *call, const ice__vector *parameters,
                        const uint32_t *owners, size_t count, ice__vector *out);
    void *apply_context;
    bool lambda_is_closed; /* it reads only its parameters, and so needs no owners */
};

typedef ice_error *(*ice__kernel)(const ice__call *call);

/* Flattens `args` in place, sets up call->out with `type` as described above, and runs a kernel. */
ICE__MUST_USE ice_error *ice__kernel_run(ice__kernel kernel, ice__call *call, ice__vector *args,
                                         const ice__type *type, bool sees_nulls);
