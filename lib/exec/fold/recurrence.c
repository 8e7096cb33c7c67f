/* Runs the program of registers.h over a batch. */
#include <math.h>

#include "exec/fold/registers.h"
#include "kernel/masks.h"

typedef union word {
    uint64_t bits;
    int64_t integer;
    double real;
} word;

typedef struct words {
    const word *values;
    const uint8_t *valid;
} words;

/* One batch's work. Groups are numbered as they appear, so a row opens one if it has the next
 * number. */
typedef struct pass {
    const ice__recurrence *program;
    const uint32_t *groups;
    size_t rows, first_new;
    words *inputs; /* by register */
    words *starts; /* by state, for the new groups */
    ice__fold_states *states;
} pass;

static ice_error *overflow(const pass *self, size_t state) {
    const ice__node *fold = self->program->fold;
    return ice__fail(ICE_VALUE, "fold: %s: integer overflow in its step",
                     fold->schema.fields[fold->keys.count + state].name);
}

ICE__INLINE bool float_above(word a, word b) {
    return ICE__LIKELY(!isunordered(a.real, b.real)) ? a.real > b.real : !isnan(b.real);
}

ICE__INLINE word extreme(ice__opcode code, word a, word b) {
    switch (code) {
    case ICE__GREATEST_FLOAT: return float_above(b, a) ? b : a;
    case ICE__LEAST_FLOAT: return float_above(a, b) ? b : a;
    case ICE__GREATEST_INTEGER: return b.integer > a.integer ? b : a;
    default: return b.integer < a.integer ? b : a;
    }
}

ICE__INLINE void operate(const ice__operation *operation, word *values, uint8_t *flags) {
    word a = values[operation->a], b = values[operation->b], out = a;
    unsigned a_flags = flags[operation->a], b_flags = flags[operation->b],
             out_flags = a_flags | b_flags;
    bool overflowed = false, take_a = false;
    switch (operation->code) {
    case ICE__ADD_FLOATS: out.real = a.real + b.real; break;
    case ICE__SUBTRACT_FLOATS: out.real = a.real - b.real; break;
    case ICE__MULTIPLY_FLOATS: out.real = a.real * b.real; break;
    case ICE__DIVIDE_FLOATS: out.real = a.real / b.real; break;
    case ICE__ADD_INTEGERS:
        overflowed = __builtin_add_overflow(a.integer, b.integer, &out.integer);
        break;
    case ICE__SUBTRACT_INTEGERS:
        overflowed = __builtin_sub_overflow(a.integer, b.integer, &out.integer);
        break;
    case ICE__MULTIPLY_INTEGERS:
        overflowed = __builtin_mul_overflow(a.integer, b.integer, &out.integer);
        break;
    case ICE__ABS_OF_FLOAT: out.real = fabs(a.real); break;
    case ICE__FLOAT_OF_INTEGER: out.real = (double)a.integer; break;
    case ICE__COMPARE_FLOATS:
        out.bits = operation->c >> (1 + float_above(a, b) - float_above(b, a)) & 1;
        break;
    case ICE__COMPARE_INTEGERS:
        out.bits = operation->c >> (1 + (a.integer > b.integer) - (a.integer < b.integer)) & 1;
        break;
    case ICE__GREATEST_FLOAT:
    case ICE__LEAST_FLOAT:
    case ICE__GREATEST_INTEGER:
    case ICE__LEAST_INTEGER:
        out = a_flags ? b : b_flags ? a : extreme(operation->code, a, b);
        out_flags &= (a_flags & b_flags) | ICE__OVERFLOWED;
        break;
    case ICE__LOGICAL_AND:
    case ICE__LOGICAL_OR: {
        uint64_t settling = operation->code == ICE__LOGICAL_OR;
        bool settled = (!a_flags & (a.bits == settling)) |
                       (!b_flags & (b.bits == settling) & (a_flags < ICE__OVERFLOWED));
        out.bits = settled == settling;
        out_flags &= (unsigned)settled - 1;
        break;
    }
    case ICE__LOGICAL_NOT:
        out.bits = a.bits ^ 1;
        out_flags = a_flags;
        break;
    case ICE__TEST_NULL:
        out.bits = a_flags & ICE__IS_NULL;
        out_flags &= ICE__OVERFLOWED;
        break;
    case ICE__CHOOSE:
        take_a = (flags[operation->c] == 0) & (values[operation->c].bits == 1);
        out.bits = b.bits ^ ((a.bits ^ b.bits) & -(uint64_t)take_a);
        out_flags = (b_flags ^ ((a_flags ^ b_flags) & -(unsigned)take_a)) |
                    (flags[operation->c] & ICE__OVERFLOWED);
        break;
    case ICE__COALESCE:
        out = a_flags == ICE__IS_NULL ? b : a;
        out_flags = a_flags == ICE__IS_NULL ? b_flags : a_flags;
        break;
    default: __builtin_unreachable();
    }
    values[operation->out] = out;
    flags[operation->out] =
        (uint8_t)(ICE__UNLIKELY(overflowed) && !out_flags ? ICE__OVERFLOWED : out_flags);
}

ICE__INLINE void load(words from, size_t row, word *value, uint8_t *flags) {
    *value = from.values[row];
    *flags = from.valid ? from.valid[row] ^ 1 : 0;
}

static ice_error *interpret(const pass *self) {
    const ice__recurrence program = *self->program;
    word values[ICE__MOST_REGISTERS];
    uint8_t flags[ICE__MOST_REGISTERS];
    for (size_t i = program.varying_count; i < program.input_count; i++) {
        size_t place = program.inputs[i].place;
        load(self->inputs[place], 0, &values[place], &flags[place]);
    }
    size_t count = program.state_count, next_new = self->first_new;
    unsigned any_flag = 0;
    for (size_t row = 0; row < self->rows; row++) {
        size_t group = self->groups[row];
        word *state = (word *)self->states->values + group * count;
        uint8_t *state_flags = self->states->flags + group * count;
        for (size_t i = 0; i < count; i++) {
            values[i] = state[i];
            flags[i] = state_flags[i];
        }
        for (size_t i = 0; i < program.varying_count; i++) {
            size_t place = program.inputs[i].place;
            load(self->inputs[place], row, &values[place], &flags[place]);
        }
        for (size_t i = 0; i < program.operation_count; i++)
            operate(&program.operations[i], values, flags);
        bool opens = group == next_new;
        next_new += opens;
        for (size_t i = 0; i < count; i++) {
            state[i] = values[program.results[i]];
            state_flags[i] = flags[program.results[i]];
            if (ICE__UNLIKELY(opens) && ice__starts_on_first_row(program.fold, i))
                load(self->starts[i], group - self->first_new, &state[i], &state_flags[i]);
            if (ICE__UNLIKELY(state_flags[i] & ICE__OVERFLOWED)) return overflow(self, i);
            any_flag |= state_flags[i];
        }
    }
    self->states->any_flag |= any_flag;
    return NULL;
}

static const word *input_at(const pass *self, uint16_t place) {
    return place == ICE__NO_REGISTER ? NULL : self->inputs[place].values;
}

/* The loop of a simple step, for a batch without NULLs. Returns whether it overflowed. */
ICE__INLINE bool simple_loop(const pass *self, size_t index, ice__opcode combine) {
    const ice__simple_step *step = &self->program->simple[index];
    const word *factors = input_at(self, step->factor), *operands = input_at(self, step->operand);
    const word *resets = input_at(self, step->reset), *reset_values = input_at(self, step->value);
    const uint32_t *groups = self->groups;
    word *states = (word *)self->states->values + index;
    size_t stride = self->program->state_count, rows = self->rows;
    bool skips_first = ice__starts_on_first_row(self->program->fold, index), any_overflow = false;
    size_t next_new = skips_first ? self->first_new : SIZE_MAX;
    for (size_t row = 0; row < rows; row++) {
        word *state = &states[groups[row] * stride], next = *state;
        if (ICE__UNLIKELY(groups[row] == next_new)) {
            *state = self->starts[index].values[next_new++ - self->first_new];
            continue;
        }
        bool overflowed = false;
        if (factors) next.real *= factors[row].real;
        if (combine == ICE__ADD_FLOATS)
            next.real += operands[row].real;
        else if (combine == ICE__ADD_INTEGERS)
            overflowed = __builtin_add_overflow(next.integer, operands[row].integer, &next.integer);
        else if (combine != ICE__COPY)
            next = extreme(combine, next, operands[row]);
        if (reset_values) {
            bool resetting = !resets || resets[row].bits == step->resets_on;
            next.bits ^= (next.bits ^ reset_values[row].bits) & -(uint64_t)resetting;
            overflowed &= !resetting;
        }
        any_overflow |= overflowed;
        *state = next;
    }
    return any_overflow;
}

static bool run_simple_step(const pass *self, size_t state) {
    switch (self->program->simple[state].combine) {
#define LOOP_FOR(code)                                                                             \
    case code: return simple_loop(self, state, code);
        LOOP_FOR(ICE__ADD_FLOATS)
        LOOP_FOR(ICE__ADD_INTEGERS)
        LOOP_FOR(ICE__GREATEST_FLOAT)
        LOOP_FOR(ICE__LEAST_FLOAT)
        LOOP_FOR(ICE__GREATEST_INTEGER)
        LOOP_FOR(ICE__LEAST_INTEGER)
    default: return simple_loop(self, state, ICE__COPY);
    }
}

static ice_error *words_of(ice__worker *worker, const ice__vector *flat, size_t rows, words *out,
                           bool *any_null) {
    int64_t *room = NULL;
    if (flat->type->width != sizeof *room) ICE__NEW(room, &worker->scratch, rows);
    *out = (words){
        (const word *)ICE__FOR_ISA(ice__masks, worker->run->settings.isa)->widen(flat, rows, room),
        flat->valid};
    *any_null |= flat->valid && memchr(flat->valid, 0, rows);
    return NULL;
}

/* Evaluates the starts on the rows that open a group, and gives those groups their first states. */
static ice_error *open_groups(pass *self, ice__worker *worker, const ice__batch *batch,
                              size_t group_count, bool *any_null) {
    ice__fold_states *states = self->states;
    ice__memory *memory = worker->run->settings.memory;
    size_t count = self->program->state_count, added = group_count - self->first_new;
    ICE__TRY(ICE__RESERVE(memory, states->values, states->value_capacity, group_count * count));
    ICE__TRY(ICE__RESERVE(memory, states->flags, states->flag_capacity, group_count * count));
    states->groups = group_count;

    uint32_t *opening = NULL;
    ice__batch starts;
    ICE__NEW(opening, &worker->scratch, added);
    for (size_t row = 0, found = 0; found < added; row++) {
        opening[found] = (uint32_t)row;
        found += self->groups[row] == self->first_new + found;
    }
    ICE__TRY(ice__batch_pick(&worker->scratch, batch, opening, added, &starts));
    ICE__TRY(ice__program_run_flat(self->program->start_values, worker, &starts, &starts));
    ICE__NEW(self->starts, &worker->scratch, count);
    for (size_t i = 0; i < count; i++)
        ICE__TRY(words_of(worker, &starts.columns[i], added, &self->starts[i], any_null));
    bool interpreted = *any_null || !self->program->simple;
    for (size_t i = 0; i < count; i++) {
        /* Other steps see such a state as NULL on the first row, and simple steps see no other. */
        uint8_t unseen = interpreted && ice__starts_on_first_row(self->program->fold, i);
        for (size_t j = 0, place = self->first_new * count + i; j < added; j++, place += count) {
            load(self->starts[i], j, (word *)&states->values[place], &states->flags[place]);
            states->flags[place] |= unseen;
        }
    }
    return NULL;
}

ice_error *ice__recurrence_step(const ice__recurrence *recurrence, ice__worker *worker,
                                const ice__batch *batch, const uint32_t *groups, size_t group_count,
                                ice__fold_states *states) {
    pass self = {recurrence, groups, batch->rows, states->groups, .states = states};
    bool any_null = states->any_flag;
    ice__batch inputs;
    ICE__TRY(ice__program_run_flat(recurrence->input_values, worker, batch, &inputs));
    ICE__NEW(self.inputs, &worker->scratch, recurrence->register_count);
    for (size_t i = 0; i < recurrence->input_count; i++)
        ICE__TRY(words_of(worker, &inputs.columns[i], batch->rows,
                          &self.inputs[recurrence->inputs[i].place], &any_null));
    if (group_count > states->groups)
        ICE__TRY(open_groups(&self, worker, batch, group_count, &any_null));
    if (any_null || !recurrence->simple) return interpret(&self);
    for (size_t i = 0; i < recurrence->state_count; i++) {
        if (run_simple_step(&self, i)) return overflow(&self, i);
    }
    return NULL;
}

ice_error *ice__recurrence_results(const ice__recurrence *recurrence, ice__arena *arena,
                                   const ice__fold_states *states, ice__vector *out) {
    size_t count = recurrence->state_count;
    for (size_t i = 0; i < count; i++) {
        const ice__type *type = recurrence->fold->terms.items[i]->type;
        ICE__TRY(ice__vector_new(arena, type, states->groups, &out[i]));
        if (states->any_flag) ICE__NEW(out[i].valid, arena, states->groups);
        for (size_t group = 0; group < states->groups; group++) {
            bool valid = !states->flags[group * count + i];
            uint64_t value = valid ? states->values[group * count + i] : 0;
            if (out[i].valid) out[i].valid[group] = valid;
            if (type->width == 8)
                ((uint64_t *)out[i].values)[group] = value;
            else if (type->width == 4)
                ((uint32_t *)out[i].values)[group] = (uint32_t)value;
            else
                ((uint8_t *)out[i].values)[group] = (uint8_t)value;
        }
    }
    return NULL;
}
