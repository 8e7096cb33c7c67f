/* Functions that users write. Each is a row like any other, whose kernel passes a batch to the
 * user's code as Arrow arrays. */
#pragma once

#include <stdatomic.h>

#include "plan/function.h"

struct ice_function {
    atomic_size_t references;
    ice__arena arena;
    ice__function row;
    uint64_t variant; /* of the version and the types; without a version, of this handle alone */
    ice__schema arguments;
    const ice__type *result_type;
    ice_compute *compute;
    void *context;
    void (*release)(void *context);
};

/* Takes over the options' context, even on failure. */
ICE__MUST_USE ice_error *ice__function_create(const ice_function_options *options,
                                              ice_function **out);
