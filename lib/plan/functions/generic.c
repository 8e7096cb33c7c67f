/* Functions of a value of any type, and of none. */
#include <errno.h>
#include <unistd.h>

#include "kernel/keys.h"
#include "plan/catalog.h"

static ice_error *bind_cast(ice__signature *call) {
    const char *name = "";
    const ice__type *type;
    ICE__TRY(ice__constant_text(call, 1, &name));
    ICE__TRY(ice__type_parse(call->planner->arena, name, &type));
    return ice__term_cast(call->planner, call->args[0], type, *(const bool *)call->function->data,
                          &call->rewritten);
}

static ice_error *bind_typeof(ice__signature *call) {
    ice__buffer text = {0};
    ice__type_format(&text, call->args[0]->type);
    const char *name = ice__buffer_finish(&text, call->planner->arena);
    ICE__NEED(name);
    ice__string string = ice__string_from(name, strlen(name));
    return ice__term_literal(call->planner, ICE__TYPE(STRING), &string, &call->rewritten);
}

static ice_error *hash_kernel(const ice__call *call) {
    ice__hash_rows(call->args, 1, call->rows, call->out->values);
    return NULL;
}

/* The system seeds each batch, so threads and forked processes share no state. */
static ice_error *draw_words(uint64_t *words, size_t count) {
    uint64_t seed[2];
    if (getentropy(seed, sizeof seed) != 0)
        return ice__fail_system(errno, "cannot draw random numbers");
    for (size_t i = 0; i < count; i++)
        words[i] = ice__hash_word(ice__hash_word(seed[0], i), seed[1]);
    return NULL;
}

static ice_error *random_kernel(const ice__call *call) {
    uint64_t *words = call->out->values;
    double *numbers = call->out->values;
    ICE__TRY(draw_words(words, call->rows));
    for (size_t row = 0; row < call->rows; row++)
        numbers[row] = (double)(words[row] >> 11) * 0x1p-53;
    return NULL;
}

static ice_error *uuid_kernel(const ice__call *call) {
    static const char form[] = "xxxxxxxx-xxxx-4xxx-vxxx-xxxxxxxxxxxx";
    const size_t length = sizeof form - 1;
    uint64_t *words;
    char *text;
    ICE__NEW(words, call->arena, 2 * call->rows);
    ICE__NEW(text, call->arena, length * call->rows);
    ICE__TRY(draw_words(words, 2 * call->rows));
    for (size_t row = 0; row < call->rows; row++, text += length) {
        ice__u128 bits = (ice__u128)words[2 * row] << 64 | words[2 * row + 1];
        memcpy(text, form, length);
        for (size_t i = 0; i < length; i++) {
            if (form[i] < 'a') continue;
            text[i] = "0123456789abcdef"[form[i] == 'v' ? 8 + (bits & 3) : bits & 15];
            bits >>= 4;
        }
        ((ice__string *)call->out->values)[row] = ice__string_from(text, length);
    }
    return NULL;
}

typedef struct fixed_call {
    const ice__type *type;
    ice__kernel kernel;
} fixed_call;

static ice_error *bind_fixed(ice__signature *call) {
    const fixed_call *fixed = call->function->data;
    call->type = fixed->type;
    call->kernel = fixed->kernel;
    return NULL;
}

#define FIXED(name, label, arity, flags, KIND, kernel)                                             \
    {                                                                                              \
        name, label, ICE__SCALAR, arity, arity, flags, bind_fixed, &(const fixed_call) {           \
            ICE__TYPE(KIND), kernel                                                                \
        }                                                                                          \
    }

ice__function_family ice__generic_functions = {
    {"cast", "Cast", ICE__SCALAR, 2, 2, ICE__CAN_FAIL, bind_cast, &(const bool){false}},
    {"try_cast", "TryCast", ICE__SCALAR, 2, 2, 0, bind_cast, &(const bool){true}},
    {"typeof", "TypeOf", ICE__SCALAR, 1, 1, 0, bind_typeof},
    FIXED("hash", "Hash", 1, ICE__SEES_NULLS, INT64, hash_kernel),
    FIXED("random", "RandomScalar", 0, ICE__VOLATILE, FLOAT64, random_kernel),
    FIXED("uuid", "RandomUUID", 0, ICE__VOLATILE, STRING, uuid_kernel),
    {0},
};
