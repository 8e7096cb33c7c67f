/* Makes a recurrence of a fold, and finds the steps that have loops of their own. */
#include "exec/fold/recurrence.h"

static const ice__operation *operation_giving(const ice__register_program *program,
                                              uint16_t place) {
    for (size_t i = 0; i < program->operation_count; i++) {
        if (program->operations[i].out == place) return &program->operations[i];
    }
    return NULL;
}

static bool is_input(const ice__register_program *program, uint16_t place) {
    return place >= program->state_count && !operation_giving(program, place);
}

/* If one operand is an input, gives it, and the other in `*rest`. */
static bool split_operands(const ice__register_program *program, const ice__operation *operation,
                           uint16_t *input, uint16_t *rest) {
    bool first = is_input(program, operation->a);
    *input = first ? operation->a : operation->b;
    *rest = first ? operation->b : operation->a;
    return is_input(program, *input);
}

static bool find_simple_step(const ice__register_program *program, size_t state,
                             ice__simple_step *out) {
    *out = (ice__simple_step){ICE__NO_OPCODE, ICE__NO_REGISTER, ICE__NO_REGISTER, ICE__NO_REGISTER,
                              ICE__NO_REGISTER};
    uint16_t rest = program->results[state];
    if (is_input(program, rest)) {
        out->value = rest;
        return true;
    }
    const ice__operation *next = operation_giving(program, rest);
    if (next && next->code == ICE__CHOOSE) {
        if (!is_input(program, next->c) || !split_operands(program, next, &out->value, &rest))
            return false;
        out->reset = next->c;
        out->resets_on = out->value == next->a;
        next = operation_giving(program, rest);
    }
    if (next && (next->code == ICE__ADD_FLOATS ||
                 (next->code == ICE__ADD_INTEGERS && next->c == ICE__HAS_FAILED) ||
                 (next->code >= ICE__GREATEST_FLOAT && next->code <= ICE__LEAST_INTEGER))) {
        if (!split_operands(program, next, &out->operand, &rest)) return false;
        out->combine = next->code;
        next = operation_giving(program, rest);
    }
    if (next && next->code == ICE__MULTIPLY_FLOATS &&
        !split_operands(program, next, &out->factor, &rest))
        return false;
    return rest == state;
}

ice_error *ice__recurrence_compile(ice__executor *executor, const ice__node *fold,
                                   ice__recurrence **out) {
    ice__run *run = executor->run;
    size_t count = fold->terms.count;
    const ice__register_program *steps = NULL;
    bool *always_needed = NULL, simple = true;
    ICE__NEW(always_needed, &run->arena, count);
    for (size_t i = 0; i < count; i++) always_needed[i] = !ice__starts_on_first_row(fold, i);
    ICE__TRY(ice__translate_steps(&run->arena, fold->terms, always_needed, &steps));
    if (!steps) return NULL;

    ice__recurrence *self = NULL;
    ICE__NEW(self, &run->arena, 1);
    *self = (ice__recurrence){fold, *steps};
    ICE__NEW(self->simple, &run->arena, count);
    for (size_t i = 0; i < count; i++) simple &= find_simple_step(steps, i, &self->simple[i]);
    if (!simple) self->simple = NULL;

    ice__term_list inputs = {0};
    for (size_t i = 0; i < steps->input_count; i++)
        ICE__TRY(ice__term_list_add(&run->arena, &inputs, steps->inputs[i].term));
    ICE__TRY(ice__program_compile(run, ice__terms_of(inputs), &self->input_values));
    *out = self;
    return ice__program_compile(run, fold->starts, &self->start_values);
}
