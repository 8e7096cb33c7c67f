#include "kernel/scalar/partial.h"

#include <math.h>

ICE__INLINE bool operate(ice__partial_operation operation, int64_t a, int64_t b, int64_t *out) {
    switch (operation) {
    case ICE__TRY_ADD: return !__builtin_add_overflow(a, b, out);
    case ICE__TRY_SUBTRACT: return !__builtin_sub_overflow(a, b, out);
    case ICE__TRY_MULTIPLY: return !__builtin_mul_overflow(a, b, out);
    default: {
        bool defined = b != 0 && (b != -1 || a != INT64_MIN);
        *out = defined ? a / b : 0;
        return defined;
    }
    }
}

ICE__INLINE ice_error *operate_on_all(const ice__call *call, ice__partial_operation operation) {
    const int64_t *a = call->args[0].values, *b = call->args[1].values;
    int64_t *out = call->out->values;
    bool all = true;
    for (size_t i = 0, rows = call->rows; i < rows; i++)
        all &= operate(operation, a[i], b[i], &out[i]);
    if (all) return NULL;
    ICE__TRY(ice__vector_own_validity(call->arena, call->out, call->rows));
    for (size_t i = 0; i < call->rows; i++)
        call->out->valid[i] &= operate(operation, a[i], b[i], &out[i]);
    return NULL;
}

ice_error *ice__partial_integers(const ice__call *call) {
    switch (*(const ice__partial_operation *)call->options) {
    case ICE__TRY_ADD: return operate_on_all(call, ICE__TRY_ADD);
    case ICE__TRY_SUBTRACT: return operate_on_all(call, ICE__TRY_SUBTRACT);
    case ICE__TRY_MULTIPLY: return operate_on_all(call, ICE__TRY_MULTIPLY);
    default: return operate_on_all(call, ICE__TRY_DIVIDE);
    }
}

/* Adding one to an exponent of all ones carries into the sign. */
ICE__INLINE uint64_t sign_if_not_finite(uint64_t bits) {
    return (bits & 0x7FF0000000000000) + 0x0010000000000000;
}

static ice_error *drop_non_finite(const ice__call *call) {
    const char *values = call->out->values;
    uint64_t any = 0;
    for (size_t i = 0; i < call->rows; i++)
        any |= sign_if_not_finite(ice__load_u64(values + 8 * i));
    if (!(any >> 63)) return NULL;
    ICE__TRY(ice__vector_own_validity(call->arena, call->out, call->rows));
    for (size_t i = 0; i < call->rows; i++)
        call->out->valid[i] &= !(sign_if_not_finite(ice__load_u64(values + 8 * i)) >> 63);
    return NULL;
}

ice_error *ice__keep_finite(const ice__call *call) {
    call->out->values = call->args->values;
    return drop_non_finite(call);
}

const ice__math_function *ice__math_function_find(const char *name) {
    static const ice__math_function functions[] = {
        {"log", log},       {"exp", exp},           {"sqrt", sqrt},   {"sin", sin},
        {"cos", cos},       {"tan", tan},           {"asin", asin},   {"acos", acos},
        {"atan", atan},     {"sinh", sinh},         {"cosh", cosh},   {"tanh", tanh},
        {"floor", floor},   {"ceil", ceil},         {"trunc", trunc}, {"round", round},
        {"pow", NULL, pow}, {"atan2", NULL, atan2},
    };
    for (size_t i = 0; i < ICE__COUNT(functions); i++)
        if (strcmp(functions[i].name, name) == 0) return &functions[i];
    return NULL;
}

ice_error *ice__call_math(const ice__call *call) {
    const ice__math_function *function = call->options;
    const double *a = call->args[1].values, *b = call->args[call->arg_count - 1].values;
    double *out = call->out->values;
    for (size_t i = 0; i < call->rows; i++)
        out[i] = function->of_one ? function->of_one(a[i]) : function->of_two(a[i], b[i]);
    return drop_non_finite(call);
}

ice_error *ice__unless_null(const ice__call *call) {
    uint8_t *valid = call->out->valid;
    *call->out = call->args[0];
    call->out->constant &= valid == call->out->valid;
    call->out->valid = valid;
    return NULL;
}

ice_error *ice__require_value(const ice__call *call) {
    const ice__string *message = call->args[1].values;
    if (call->args->valid && memchr(call->args->valid, 0, call->rows))
        return ice__fail(ICE_VALUE, "%.*s", (int)message->length, ice__string_bytes(message));
    *call->out = call->args[0];
    call->out->valid = NULL;
    return NULL;
}
