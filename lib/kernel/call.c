#include "kernel/call.h"

#include "kernel/masks.h"

/* A row is NULL where any argument is. With one such argument its validity is shared. */
static ice_error *propagate_nulls(const ice__call *call) {
    uint8_t *own = NULL;
    for (size_t i = 0; i < call->arg_count; i++) {
        uint8_t *valid = call->args[i].valid;
        if (!valid || valid == call->out->valid) continue;
        if (call->out->valid) {
            if (!own) ICE__NEW(own, call->arena, call->rows);
            ICE__FOR_ISA(ice__masks, call->isa)->both(own, call->out->valid, valid, call->rows);
            valid = own;
        }
        call->out->valid = valid;
    }
    return NULL;
}

ice_error *ice__kernel_run(ice__kernel kernel, ice__call *call, ice__vector *args,
                           const ice__type *type, bool sees_nulls) {
    for (size_t i = 0; i < call->arg_count; i++)
        ICE__TRY(ice__vector_flatten(call->arena, &args[i], call->rows, &args[i]));
    call->args = args;
    ICE__TRY(ice__vector_new(call->arena, type, call->rows, call->out));
    if (!sees_nulls) ICE__TRY(propagate_nulls(call));
    return kernel(call);
}
