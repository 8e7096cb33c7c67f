/* Translates a fold's steps to the operations of registers.h. */
#include "exec/fold/registers.h"
#include "plan/function.h"

typedef struct translator {
    ice__recurrence *program;
    const ice__term *terms[ICE__MOST_REGISTERS]; /* what each register holds, or NULL */
    bool refused;
} translator;

static bool fits_register(const ice__type *type) {
    return type->kind == ICE__BOOL || type->storage == ICE__F64 || type->storage == ICE__I64 ||
           type->kind == ICE__DATE;
}

static uint16_t refuse(translator *self) {
    self->refused = true;
    return 0;
}

static uint16_t new_register(translator *self) {
    if (self->program->register_count == ICE__MOST_REGISTERS) return refuse(self);
    return (uint16_t)self->program->register_count++;
}

static uint16_t emit(translator *self, ice__opcode code, uint16_t a, uint16_t b, uint16_t c) {
    ice__recurrence *program = self->program;
    uint16_t out = new_register(self);
    if (!self->refused)
        program->operations[program->operation_count++] = (ice__operation){code, out, a, b, c};
    return out;
}

static const struct translation {
    const char *function;
    ice__opcode on_floats, on_integers;
    uint16_t outcomes;
} translations[] = {
    {"add", ICE__ADD_FLOATS, ICE__ADD_INTEGERS},
    {"sub", ICE__SUBTRACT_FLOATS, ICE__SUBTRACT_INTEGERS},
    {"mul", ICE__MULTIPLY_FLOATS, ICE__MULTIPLY_INTEGERS},
    {"div", ICE__DIVIDE_FLOATS, ICE__COPY},
    {"abs", ICE__ABS_OF_FLOAT, ICE__COPY},
    {"lt", ICE__COMPARE_FLOATS, ICE__COMPARE_INTEGERS, 1},
    {"eq", ICE__COMPARE_FLOATS, ICE__COMPARE_INTEGERS, 2},
    {"le", ICE__COMPARE_FLOATS, ICE__COMPARE_INTEGERS, 3},
    {"gt", ICE__COMPARE_FLOATS, ICE__COMPARE_INTEGERS, 4},
    {"ne", ICE__COMPARE_FLOATS, ICE__COMPARE_INTEGERS, 5},
    {"ge", ICE__COMPARE_FLOATS, ICE__COMPARE_INTEGERS, 6},
    {"greatest", ICE__GREATEST_FLOAT, ICE__GREATEST_INTEGER},
    {"least", ICE__LEAST_FLOAT, ICE__LEAST_INTEGER},
    {"and", ICE__COPY, ICE__LOGICAL_AND},
    {"or", ICE__COPY, ICE__LOGICAL_OR},
    {"not", ICE__COPY, ICE__LOGICAL_NOT},
    {"isnull", ICE__TEST_NULL, ICE__TEST_NULL},
    {"coalesce", ICE__COALESCE, ICE__COALESCE},
};

/* ICE__COPY if the call has no operation. */
static ice__opcode opcode_of(const ice__term *call, uint16_t *outcomes) {
    for (size_t i = 0; call->args.count && i < ICE__COUNT(translations); i++) {
        if (!ice__term_calls(call, translations[i].function)) continue;
        const ice__type *type = call->args.items[0]->type;
        ice__opcode code =
            type->storage == ICE__F64 ? translations[i].on_floats : translations[i].on_integers;
        bool arithmetic = code <= ICE__MULTIPLY_INTEGERS, comparison = translations[i].outcomes;
        bool logic = code >= ICE__LOGICAL_AND && code <= ICE__LOGICAL_NOT;
        *outcomes = translations[i].outcomes;
        if (((arithmetic || comparison) && call->args.count != 2) ||
            (logic && type->kind != ICE__BOOL))
            break;
        bool plain = type->kind == ICE__INT64 || type->kind == ICE__FLOAT64;
        if (arithmetic && !(plain && ice__type_equal(type, call->type) &&
                            ice__type_equal(type, call->args.items[1]->type)))
            break;
        return code;
    }
    return ICE__COPY;
}

static uint16_t translate(translator *self, const ice__term *term, bool always_needed);

static uint16_t translate_cases(translator *self, ice__terms args, bool always_needed) {
    if (args.count % 2 == 0) return refuse(self);
    uint16_t result = translate(self, args.items[args.count - 1], false);
    for (size_t i = args.count - 1; i; i -= 2) {
        uint16_t condition = translate(self, args.items[i - 2], always_needed && i == 2);
        result =
            emit(self, ICE__CHOOSE, translate(self, args.items[i - 1], false), result, condition);
    }
    return result;
}

static uint16_t translate_call(translator *self, const ice__term *call, bool always_needed) {
    if (call->kind != ICE__TERM_CALL || !call->args.count) return refuse(self);
    if (ice__term_calls(call, "cases")) return translate_cases(self, call->args, always_needed);
    const ice__type *from = call->args.items[0]->type;
    uint16_t result = translate(self, call->args.items[0], always_needed), outcomes = 0;
    if (ice__term_calls(call, "notnull"))
        return emit(self, ICE__LOGICAL_NOT, emit(self, ICE__TEST_NULL, result, result, 0), result,
                    0);
    if (ice__term_calls(call, "cast") && (from->kind == ICE__INT64 || from->kind == ICE__BOOL)) {
        if (call->type->kind == ICE__INT64) return result;
        if (call->type->kind == ICE__FLOAT64)
            return emit(self, ICE__FLOAT_OF_INTEGER, result, result, 0);
    }
    ice__opcode code = opcode_of(call, &outcomes);
    if (code == ICE__COPY) return refuse(self);
    if (call->args.count == 1 && code != ICE__COALESCE) return emit(self, code, result, result, 0);
    bool guards = call->function->flags & (ICE__GUARDS_ON_NULL | ICE__GUARDS_AND | ICE__GUARDS_OR);
    for (size_t i = 1; i < call->args.count; i++)
        result = emit(self, code, result,
                      translate(self, call->args.items[i], always_needed && !guards), outcomes);
    return result;
}

/* A part that mentions no state is an input, unless it could fail on a row that does not need it.
 */
static uint16_t translate(translator *self, const ice__term *term, bool always_needed) {
    ice__recurrence *program = self->program;
    if (self->refused || !fits_register(term->type)) return refuse(self);
    if (term->kind == ICE__TERM_STATE) return (uint16_t)term->index;
    for (size_t i = 0; !term->is_volatile && i < program->register_count; i++) {
        if (self->terms[i] && ice__term_equal(self->terms[i], term)) return (uint16_t)i;
    }
    if (ice__term_has(term, ICE__TERM_STATE) || (term->can_fail && !always_needed)) {
        uint16_t place = translate_call(self, term, always_needed);
        if (!self->terms[place] && place >= program->state_count) self->terms[place] = term;
        return place;
    }
    uint16_t place = new_register(self);
    if (self->refused) return 0;
    self->terms[place] = term;
    program->inputs[program->input_count++] = (ice__fold_input){term, place};
    return place;
}

static const ice__operation *operation_giving(const ice__recurrence *program, uint16_t place) {
    for (size_t i = 0; i < program->operation_count; i++) {
        if (program->operations[i].out == place) return &program->operations[i];
    }
    return NULL;
}

static bool is_input(const ice__recurrence *program, uint16_t place) {
    return place >= program->state_count && !operation_giving(program, place);
}

/* If one operand is an input, gives it, and the other in `*rest`. */
static bool split_operands(const ice__recurrence *program, const ice__operation *operation,
                           uint16_t *input, uint16_t *rest) {
    bool first = is_input(program, operation->a);
    *input = first ? operation->a : operation->b;
    *rest = first ? operation->b : operation->a;
    return is_input(program, *input);
}

static bool find_simple_step(const ice__recurrence *program, size_t state, ice__simple_step *out) {
    *out = (ice__simple_step){ICE__COPY, ICE__NO_REGISTER, ICE__NO_REGISTER, ICE__NO_REGISTER,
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
    if (next && (next->code == ICE__ADD_FLOATS || next->code == ICE__ADD_INTEGERS ||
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

/* Puts the constant inputs last, and compiles the programs that give the inputs and the starts. */
static ice_error *compile_inputs(ice__run *run, ice__recurrence *program) {
    ice__term_list terms = {0};
    for (size_t i = 0; i < program->input_count; i++) {
        ice__fold_input input = program->inputs[i];
        if (input.term->kind == ICE__TERM_CONSTANT) continue;
        program->inputs[i] = program->inputs[program->varying_count];
        program->inputs[program->varying_count++] = input;
    }
    for (size_t i = 0; i < program->input_count; i++)
        ICE__TRY(ice__term_list_add(&run->arena, &terms, program->inputs[i].term));
    ICE__TRY(ice__program_compile(run, ice__terms_of(terms), &program->input_values));
    return ice__program_compile(run, program->fold->starts, &program->start_values);
}

ice_error *ice__recurrence_compile(ice__executor *executor, const ice__node *fold,
                                   ice__recurrence **out) {
    ice__arena *arena = &executor->run->arena;
    size_t count = fold->terms.count;
    ice__recurrence *program = NULL;
    translator *self = NULL;
    if (count > ICE__MOST_REGISTERS / 2) return NULL;
    ICE__NEW(program, arena, 1);
    ICE__NEW_ZEROED(self, arena, 1);
    *(self->program = program) = (ice__recurrence){fold, count, count};
    ICE__NEW(program->inputs, arena, ICE__MOST_REGISTERS);
    ICE__NEW(program->operations, arena, ICE__MOST_REGISTERS);
    ICE__NEW(program->results, arena, count);
    ICE__NEW(program->simple, arena, count);
    for (size_t i = 0; i < count; i++)
        program->results[i] =
            translate(self, fold->terms.items[i], !ice__starts_on_first_row(fold, i));
    if (self->refused) return NULL;

    bool simple = true;
    for (size_t i = 0; i < count; i++) simple &= find_simple_step(program, i, &program->simple[i]);
    if (!simple) program->simple = NULL;
    *out = program;
    return compile_inputs(executor->run, program);
}
