/* Translates terms to the operations of registers.h. */
#include "exec/fold/registers.h"
#include "plan/function.h"

typedef struct translator {
    ice__register_program program;
    const ice__term *body; /* of a lambda; NULL for the steps of a fold */
    size_t call_count;
    bool refused;
    struct {
        const ice__term *term; /* or NULL */
        size_t part;
    } held[ICE__MOST_REGISTERS];
} translator;

/* A fold's registers last from batch to batch, so they cannot point to text. */
static bool fits_registers(const translator *self, const ice__type *type) {
    if (type->kind != ICE__STRUCT)
        return (type->kind != ICE__NULL && type->storage <= ICE__U32) ||
               type->storage == ICE__F64 || (self->body && type->storage == ICE__TEXT);
    bool fits = self->body != NULL;
    for (size_t i = 0; fits && i < type->children.count; i++)
        fits = fits_registers(self, type->children.fields[i].type);
    return fits;
}

static uint16_t refuse(translator *self) {
    self->refused = true;
    return 0;
}

static uint16_t new_register(translator *self) {
    if (self->program.register_count == ICE__MOST_REGISTERS) return refuse(self);
    return (uint16_t)self->program.register_count++;
}

static uint16_t emit(translator *self, ice__opcode code, uint16_t a, uint16_t b, uint16_t c) {
    ice__register_program *program = &self->program;
    uint16_t out = new_register(self);
    if (!self->refused)
        program->operations[program->operation_count++] = (ice__operation){code, out, a, b, c};
    return out;
}

/* What a function's arguments must be, for its operation to serve. */
typedef enum operands { ANY, BOOLEANS, PLAIN_NUMBERS, TWO_ALIKE } operands;

static const struct translation {
    const char *function;
    operands operands;
    ice__opcode on_floats, on_integers;
    uint16_t c;
} translations[] = {
    {"add", PLAIN_NUMBERS, ICE__ADD_FLOATS, ICE__ADD_INTEGERS, ICE__HAS_FAILED},
    {"sub", PLAIN_NUMBERS, ICE__SUBTRACT_FLOATS, ICE__SUBTRACT_INTEGERS, ICE__HAS_FAILED},
    {"mul", PLAIN_NUMBERS, ICE__MULTIPLY_FLOATS, ICE__MULTIPLY_INTEGERS, ICE__HAS_FAILED},
    {"try_add", PLAIN_NUMBERS, ICE__NO_OPCODE, ICE__ADD_INTEGERS, ICE__IS_NULL},
    {"try_sub", PLAIN_NUMBERS, ICE__NO_OPCODE, ICE__SUBTRACT_INTEGERS, ICE__IS_NULL},
    {"try_mul", PLAIN_NUMBERS, ICE__NO_OPCODE, ICE__MULTIPLY_INTEGERS, ICE__IS_NULL},
    {"div", PLAIN_NUMBERS, ICE__DIVIDE_FLOATS, ICE__NO_OPCODE},
    {"mod", PLAIN_NUMBERS, ICE__NO_OPCODE, ICE__REMAINDER_OF_INTEGERS},
    {"negate", PLAIN_NUMBERS, ICE__NEGATE_FLOAT, ICE__NO_OPCODE},
    {"abs", PLAIN_NUMBERS, ICE__ABS_OF_FLOAT, ICE__NO_OPCODE},
    {"finite", PLAIN_NUMBERS, ICE__KEEP_FINITE, ICE__NO_OPCODE},
    {"and", PLAIN_NUMBERS, ICE__NO_OPCODE, ICE__AND_BITS},
    {"or", PLAIN_NUMBERS, ICE__NO_OPCODE, ICE__OR_BITS},
    {"xor", PLAIN_NUMBERS, ICE__NO_OPCODE, ICE__XOR_BITS},
    {"lt", TWO_ALIKE, ICE__COMPARE_FLOATS, ICE__COMPARE_INTEGERS, 1},
    {"eq", TWO_ALIKE, ICE__COMPARE_FLOATS, ICE__COMPARE_INTEGERS, 2},
    {"le", TWO_ALIKE, ICE__COMPARE_FLOATS, ICE__COMPARE_INTEGERS, 3},
    {"gt", TWO_ALIKE, ICE__COMPARE_FLOATS, ICE__COMPARE_INTEGERS, 4},
    {"ne", TWO_ALIKE, ICE__COMPARE_FLOATS, ICE__COMPARE_INTEGERS, 5},
    {"ge", TWO_ALIKE, ICE__COMPARE_FLOATS, ICE__COMPARE_INTEGERS, 6},
    {"greatest", ANY, ICE__GREATEST_FLOAT, ICE__GREATEST_INTEGER},
    {"least", ANY, ICE__LEAST_FLOAT, ICE__LEAST_INTEGER},
    {"and", BOOLEANS, ICE__NO_OPCODE, ICE__LOGICAL_AND},
    {"or", BOOLEANS, ICE__NO_OPCODE, ICE__LOGICAL_OR},
    {"not", BOOLEANS, ICE__NO_OPCODE, ICE__LOGICAL_NOT},
};

static bool takes(operands wanted, const ice__term *call) {
    const ice__type *type = call->args.items[0]->type;
    bool alike = ice__type_equal(type, call->args.items[call->args.count - 1]->type);
    switch (wanted) {
    case BOOLEANS: return type->kind == ICE__BOOL;
    case TWO_ALIKE: return alike && call->args.count == 2 && type->kind != ICE__STRUCT;
    case PLAIN_NUMBERS:
        return alike && call->args.count <= 2 && ice__type_equal(type, call->type) &&
               (type->kind == ICE__INT64 || type->kind == ICE__FLOAT64);
    default: return type->storage <= ICE__F64;
    }
}

static ice__opcode opcode_of(const ice__term *call, uint16_t *c) {
    ice__storage storage = call->args.items[0]->type->storage;
    for (size_t i = 0; i < ICE__COUNT(translations); i++) {
        const struct translation *row = &translations[i];
        if (!ice__term_calls(call, row->function) || !takes(row->operands, call)) continue;
        *c = row->c;
        if (storage == ICE__TEXT) return ICE__COMPARE_TEXTS;
        return storage == ICE__F64 ? row->on_floats : row->on_integers;
    }
    return ICE__NO_OPCODE;
}

/* Gives the register of one part of a term. */
static uint16_t translate(translator *self, const ice__term *term, size_t part, bool always_needed);

static uint16_t translate_cases(translator *self, ice__terms args, size_t part,
                                bool always_needed) {
    if (args.count % 2 == 0) return refuse(self);
    uint16_t result = translate(self, args.items[args.count - 1], part, false);
    for (size_t i = args.count - 1; i; i -= 2) {
        uint16_t condition = translate(self, args.items[i - 2], 0, always_needed && i == 2);
        uint16_t chosen = translate(self, args.items[i - 1], part, false);
        result = emit(self, ICE__CHOOSE, chosen, result, condition);
    }
    return result;
}

/* Combines the arguments from the left. */
static uint16_t translate_chain(translator *self, const ice__term *call, ice__opcode code,
                                uint16_t c, bool always_needed) {
    bool guards = code == ICE__COALESCE || code == ICE__LOGICAL_AND || code == ICE__LOGICAL_OR;
    uint16_t result = translate(self, call->args.items[0], 0, always_needed);
    if (call->args.count == 1 && code != ICE__COALESCE) return emit(self, code, result, result, c);
    for (size_t i = 1; i < call->args.count; i++)
        result = emit(self, code, result,
                      translate(self, call->args.items[i], 0, always_needed && !guards), c);
    return result;
}

static uint16_t translate_kernel(translator *self, const ice__term *call, bool always_needed) {
    ice__call_site site = {call};
    if (call->args.count > ICE__MOST_CALL_ARGS || call->type->storage > ICE__F64 ||
        call->function->flags & ICE__VOLATILE || (self->body && call->kernel_can_fail))
        return refuse(self);
    for (size_t i = 0; i < call->args.count; i++) {
        const ice__term *arg = call->args.items[i];
        bool is_constant = arg->kind == ICE__TERM_CONSTANT;
        if (!is_constant && arg->type->kind == ICE__STRUCT) return refuse(self);
        site.args[i] = is_constant ? ICE__NO_REGISTER : translate(self, arg, 0, always_needed);
    }
    uint16_t out = emit(self, ICE__CALL_KERNEL, 0, 0, (uint16_t)self->call_count);
    if (!self->refused) self->program.calls[self->call_count++] = site;
    return out;
}

/* The part of a struct at which a field begins. */
static size_t first_part(const ice__type *type, size_t field) {
    size_t part = 1;
    for (size_t i = 0; i < field; i++) part += ice__part_count(type->children.fields[i].type);
    return part;
}

/* Only a lambda has structs, and nothing in one can fail. */
static uint16_t translate_struct(translator *self, const ice__term *call, size_t part) {
    /* Any register that is never NULL will do, such as that of a field's name. */
    if (!part) return translate(self, call->args.items[0], 0, true);
    size_t field = 0;
    while (first_part(call->type, field + 1) <= part) field++;
    return translate(self, call->args.items[2 * field + 1], part - first_part(call->type, field),
                     true);
}

static uint16_t translate_field(translator *self, const ice__term *call, size_t part) {
    const ice__term *record = call->args.items[0];
    if (!self->body) return refuse(self);
    size_t first = first_part(record->type, *(const size_t *)call->detail);
    uint16_t value = translate(self, record, first + part, true);
    /* Fields are loaded as NULL if their struct is, and a step that makes a struct keeps that so.
     */
    bool knows = record->kind == ICE__TERM_PARAMETER &&
                 (record->index || ice__term_calls(self->body, "struct"));
    return part || knows ? value
                         : emit(self, ICE__UNLESS_NULL, value, translate(self, record, 0, true), 0);
}

static uint16_t translate_call(translator *self, const ice__term *call, size_t part,
                               bool always_needed) {
    if (call->kind != ICE__TERM_CALL || !call->args.count) return refuse(self);
    const ice__term *first = call->args.items[0];
    ice__kind from = first->type->kind;
    if (ice__term_calls(call, "cases"))
        return translate_cases(self, call->args, part, always_needed);
    if (ice__term_calls(call, "struct")) return translate_struct(self, call, part);
    if (ice__term_calls(call, "getitem") && from == ICE__STRUCT)
        return translate_field(self, call, part);
    if (ice__term_calls(call, "unless_null"))
        return part ? translate(self, first, part, always_needed)
                    : translate_chain(self, call, ICE__UNLESS_NULL, 0, always_needed);
    if (ice__term_calls(call, "coalesce") && from != ICE__STRUCT)
        return translate_chain(self, call, ICE__COALESCE, 0, always_needed);
    if (ice__term_calls(call, "isnull") || ice__term_calls(call, "notnull")) {
        uint16_t null = translate_chain(self, call, ICE__TEST_NULL, 0, always_needed);
        return ice__term_calls(call, "isnull") ? null : emit(self, ICE__LOGICAL_NOT, null, null, 0);
    }
    if (ice__term_calls(call, "cast") && from >= ICE__BOOL && from <= ICE__UINT32) {
        if (call->type->kind == ICE__INT64) return translate(self, first, 0, always_needed);
        if (call->type->kind == ICE__FLOAT64)
            return emit(self, ICE__FLOAT_OF_INTEGER, translate(self, first, 0, always_needed), 0,
                        0);
    }
    uint16_t c = 0;
    ice__opcode code = opcode_of(call, &c);
    if (code == ICE__NO_OPCODE || (self->body && call->kernel_can_fail))
        return translate_kernel(self, call, always_needed);
    return translate_chain(self, call, code, c, always_needed);
}

/* In a fold, whatever mentions no state is one, unless it could fail on a row that does not need
 * it. */
static bool is_input(const translator *self, const ice__term *term, bool always_needed) {
    if (self->body) return term->kind == ICE__TERM_CONSTANT || term->kind == ICE__TERM_PARAMETER;
    return !ice__term_has(term, ICE__TERM_STATE) && (always_needed || !term->can_fail);
}

static uint16_t translate(translator *self, const ice__term *term, size_t part,
                          bool always_needed) {
    ice__register_program *program = &self->program;
    if (self->refused || term->kind == ICE__TERM_LAMBDA || !fits_registers(self, term->type))
        return refuse(self);
    if (term->kind == ICE__TERM_STATE) return (uint16_t)term->index;
    if (term->kind == ICE__TERM_PARAMETER && !term->index) return (uint16_t)part;
    for (size_t i = 0; !term->is_volatile && i < program->register_count; i++) {
        const ice__term *held = self->held[i].term;
        if (held && self->held[i].part == part && ice__term_equal(held, term)) return (uint16_t)i;
    }
    bool is_loaded = is_input(self, term, always_needed);
    uint16_t place =
        is_loaded ? new_register(self) : translate_call(self, term, part, always_needed);
    if (self->refused || self->held[place].term || place < program->state_count) return place;
    self->held[place].term = term;
    self->held[place].part = part;
    if (is_loaded)
        program->inputs[program->input_count++] =
            (ice__register_input){term, (uint16_t)part, place};
    return place;
}

static ice_error *begin(ice__arena *arena, const ice__term *body, size_t state_count,
                        translator **out) {
    translator *self = NULL;
    ICE__NEW_ZEROED(self, arena, 1);
    self->body = body;
    self->refused = state_count > ICE__MOST_REGISTERS / 2;
    self->program.state_count = self->program.register_count = self->refused ? 0 : state_count;
    ICE__NEW(self->program.inputs, arena, ICE__MOST_REGISTERS);
    ICE__NEW(self->program.operations, arena, ICE__MOST_REGISTERS);
    ICE__NEW(self->program.calls, arena, ICE__MOST_REGISTERS);
    ICE__NEW(self->program.results, arena, state_count);
    *out = self;
    return NULL;
}

/* Copies a state that another takes over, so that the states can be replaced in any order. */
static void set_result(translator *self, size_t state, uint16_t place) {
    bool is_other = place < self->program.state_count && place != state;
    self->program.results[state] = is_other ? emit(self, ICE__UNLESS_NULL, place, place, 0) : place;
}

static const ice__register_program *finish(translator *self) {
    ice__register_program *program = &self->program;
    for (size_t i = 0; i < program->input_count; i++) {
        ice__register_input input = program->inputs[i];
        if (input.term->kind == ICE__TERM_CONSTANT) continue;
        program->inputs[i] = program->inputs[program->varying_count];
        program->inputs[program->varying_count++] = input;
    }
    return self->refused ? NULL : program;
}

ice_error *ice__translate_steps(ice__arena *arena, ice__terms steps, const bool *always_needed,
                                const ice__register_program **out) {
    translator *self = NULL;
    ICE__TRY(begin(arena, NULL, steps.count, &self));
    for (size_t i = 0; i < self->program.state_count; i++)
        set_result(self, i, translate(self, steps.items[i], 0, always_needed[i]));
    *out = finish(self);
    return NULL;
}

ice_error *ice__translate_lambda(ice__arena *arena, const ice__term *body,
                                 const ice__register_program **out) {
    translator *self = NULL;
    ICE__TRY(begin(arena, body, ice__part_count(body->type), &self));
    for (size_t i = 0; i < self->program.state_count; i++)
        set_result(self, i, translate(self, body, i, true));
    *out = finish(self);
    return NULL;
}
