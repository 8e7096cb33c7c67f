/* Kernels of logic. */
#include "kernel/scalar/logic.h"

ice_error *ice__validity_flags(ice__arena *arena, const ice__vector *vector, size_t rows,
                               const uint8_t **out) {
    uint8_t *flags = vector->valid;
    if (!flags) {
        ICE__NEW(flags, arena, rows);
        memset(flags, 1, rows);
    }
    *out = flags;
    return NULL;
}

ice_error *ice__bitwise_kernel(const ice__call *call) {
    ICE__FOR_ISA(ice__logic_loops, call->isa)
        ->combine(*(const ice__connective *)call->options, call->args[0].values,
                  call->args[1].values, call->rows * call->out->type->width, call->out->values);
    return NULL;
}

ice_error *ice__connective_kernel(const ice__call *call) {
    /* A value that settles the answer does so whatever lies under the other side's NULL. */
    ICE__TRY(ice__bitwise_kernel(call));
    const ice__vector *a = &call->args[0], *b = &call->args[1];
    if (!a->valid && !b->valid) return NULL;

    const uint8_t *a_valid, *b_valid;
    ICE__TRY(ice__validity_flags(call->arena, a, call->rows, &a_valid));
    ICE__TRY(ice__validity_flags(call->arena, b, call->rows, &b_valid));
    ICE__NEW(call->out->valid, call->arena, call->rows);
    ICE__FOR_ISA(ice__logic_loops, call->isa)
        ->settled(*(const ice__connective *)call->options == ICE__OR, a->values, a_valid, b->values,
                  b_valid, call->rows, call->out->valid);
    return NULL;
}

ice_error *ice__not_kernel(const ice__call *call) {
    const ice__type *type = call->out->type;
    ICE__FOR_ISA(ice__logic_loops, call->isa)
        ->flip(call->args[0].values, type->kind == ICE__BOOL ? 1 : UINT8_MAX,
               call->rows * type->width, call->out->values);
    return NULL;
}

static ice_error *test_validity(const ice__call *call, uint8_t flip) {
    const uint8_t *valid = call->args[0].valid;
    if (valid)
        ICE__FOR_ISA(ice__logic_loops, call->isa)->flip(valid, flip, call->rows, call->out->values);
    else
        memset(call->out->values, !flip, call->rows);
    return NULL;
}

ice_error *ice__isnull_kernel(const ice__call *call) { return test_validity(call, 1); }
ice_error *ice__notnull_kernel(const ice__call *call) { return test_validity(call, 0); }
