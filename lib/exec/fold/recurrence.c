/* Runs a recurrence over a batch. */
#include "exec/fold/recurrence.h"

#include "exec/fold/operate.h"

/* One batch's work. Groups are numbered as they appear, so a row opens one if it has the next
 * number. */
typedef struct pass {
    const ice__recurrence *program;
    const uint32_t *groups;
    size_t rows, first_new;
    ice__words *inputs; /* by register */
    ice__words *starts; /* by state, for the new groups */
    ice__fold_states *states;
    ice__call call;     /* the model for calls of kernels */
    ice_error *failure; /* of the latest such call that failed */
    size_t failed_row;
} pass;

static ice_error *overflow(const pass *self, size_t state) {
    const ice__node *fold = self->program->fold;
    return ice__fail(ICE_VALUE, "fold: %s: integer overflow in its step",
                     fold->schema.fields[fold->keys.count + state].name);
}

/* A bad value is only an error if it reaches a state. */
static ice_error *call_kernel(pass *self, const ice__operation *operation, ice__register_file file,
                              size_t row) {
    const ice__call_site *site = &self->program->steps.calls[operation->c];
    ice_error *error = ice__call_on_registers(&self->call, site, file, 1, operation->out);
    if (!error || error->status != ICE_VALUE) return error;
    ice_error_free(self->failure);
    self->failure = error;
    self->failed_row = row;
    file.values[operation->out] = 0;
    file.flags[operation->out] = ICE__HAS_FAILED;
    return NULL;
}

static ice_error *step_failed(const pass *self, size_t state, size_t row) {
    return self->failure && self->failed_row == row ? ice__error_copy(self->failure)
                                                    : overflow(self, state);
}

ICE__INLINE uint8_t flags_at(ice__words from, size_t row) {
    return from.valid ? from.valid[row] ^ 1 : 0;
}

static ice_error *interpret(pass *self) {
    const ice__register_program program = self->program->steps;
    uint64_t values[2 * ICE__MOST_REGISTERS], *flags = values + ICE__MOST_REGISTERS, any_flag = 0;
    const ice__register_file file = {values, flags, 1};
    for (size_t i = program.varying_count; i < program.input_count; i++) {
        size_t place = program.inputs[i].place;
        values[place] = *self->inputs[place].values;
        flags[place] = flags_at(self->inputs[place], 0);
    }
    size_t count = program.state_count, next_new = self->first_new;
    for (size_t row = 0; row < self->rows; row++) {
        size_t group = self->groups[row];
        uint64_t *state = self->states->values + group * count;
        uint8_t *state_flags = self->states->flags + group * count;
        for (size_t i = 0; i < count; i++) {
            values[i] = state[i];
            flags[i] = state_flags[i];
        }
        for (size_t i = 0; i < program.varying_count; i++) {
            size_t place = program.inputs[i].place;
            values[place] = self->inputs[place].values[row];
            flags[place] = flags_at(self->inputs[place], row);
        }
        for (size_t i = 0; i < program.operation_count; i++)
            if (!ice__try_operation(&program.operations[i], file, 1))
                ICE__TRY(call_kernel(self, &program.operations[i], file, row));
        bool opens = group == next_new;
        next_new += opens;
        for (size_t i = 0; i < count; i++) {
            state[i] = values[program.results[i]];
            state_flags[i] = (uint8_t)flags[program.results[i]];
            if (ICE__UNLIKELY(opens) && ice__starts_on_first_row(self->program->fold, i)) {
                state[i] = self->starts[i].values[group - self->first_new];
                state_flags[i] = flags_at(self->starts[i], group - self->first_new);
            }
            if (ICE__UNLIKELY(state_flags[i] & ICE__HAS_FAILED)) return step_failed(self, i, row);
            any_flag |= state_flags[i];
        }
    }
    self->states->any_flag |= any_flag != 0;
    return NULL;
}

static const uint64_t *input_at(const pass *self, uint16_t place) {
    return place == ICE__NO_REGISTER ? NULL : self->inputs[place].values;
}

/* The loop of a simple step, for a batch without NULLs. Returns whether it overflowed. */
ICE__INLINE bool simple_loop(const pass *self, size_t index, ice__opcode combine) {
    const ice__simple_step *step = &self->program->simple[index];
    const uint64_t *factors = input_at(self, step->factor),
                   *operands = input_at(self, step->operand);
    const uint64_t *resets = input_at(self, step->reset),
                   *reset_values = input_at(self, step->value);
    const uint32_t *groups = self->groups;
    uint64_t *states = self->states->values + index;
    size_t stride = self->program->steps.state_count, rows = self->rows;
    bool skips_first = ice__starts_on_first_row(self->program->fold, index), any_overflow = false;
    size_t next_new = skips_first ? self->first_new : SIZE_MAX;
    for (size_t row = 0; row < rows; row++) {
        uint64_t *state = &states[groups[row] * stride], next = *state;
        if (ICE__UNLIKELY(groups[row] == next_new)) {
            *state = self->starts[index].values[next_new++ - self->first_new];
            continue;
        }
        bool overflowed = false;
        if (factors) next = ice__bits_of(ice__real_of(next) * ice__real_of(factors[row]));
        if (combine == ICE__ADD_FLOATS)
            next = ice__bits_of(ice__real_of(next) + ice__real_of(operands[row]));
        else if (combine == ICE__ADD_INTEGERS)
            overflowed =
                __builtin_add_overflow((int64_t)next, (int64_t)operands[row], (int64_t *)&next);
        else if (combine != ICE__NO_OPCODE)
            next = ice__extreme(combine, next, operands[row]);
        if (reset_values) {
            bool resetting = !resets || resets[row] == step->resets_on;
            next = ice__blend(resetting, reset_values[row], next);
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
    default: return simple_loop(self, state, ICE__NO_OPCODE);
    }
}

static ice_error *words_of(ice__worker *worker, const ice__vector *flat, size_t rows,
                           ice__words *out, bool *any_null) {
    ICE__TRY(ice__words_of(&worker->scratch, worker->run->settings.isa, flat, 0, rows, out));
    *any_null |= flat->valid && memchr(flat->valid, 0, rows);
    return NULL;
}

/* Evaluates the starts on the rows that open a group, and gives those groups their first states. */
static ice_error *open_groups(pass *self, ice__worker *worker, const ice__batch *batch,
                              size_t group_count, bool *any_null) {
    ice__fold_states *states = self->states;
    ice__memory *memory = worker->run->settings.memory;
    size_t count = self->program->steps.state_count, added = group_count - self->first_new;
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
            states->values[place] = self->starts[i].values[j];
            states->flags[place] = flags_at(self->starts[i], j) | unseen;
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
    ICE__NEW(self.inputs, &worker->scratch, recurrence->steps.register_count);
    for (size_t i = 0; i < recurrence->steps.input_count; i++)
        ICE__TRY(words_of(worker, &inputs.columns[i], batch->rows,
                          &self.inputs[recurrence->steps.inputs[i].place], &any_null));
    if (group_count > states->groups)
        ICE__TRY(open_groups(&self, worker, batch, group_count, &any_null));
    if (any_null || !recurrence->simple) {
        self.call = (ice__call){
            .arena = &worker->scratch, .isa = worker->run->settings.isa, .now = worker->run->now};
        ice_error *error = interpret(&self);
        ice_error_free(self.failure);
        return error;
    }
    for (size_t i = 0; i < recurrence->steps.state_count; i++) {
        if (run_simple_step(&self, i)) return overflow(&self, i);
    }
    return NULL;
}

ice_error *ice__recurrence_results(const ice__recurrence *recurrence, ice__arena *arena,
                                   const ice__fold_states *states, ice__vector *out) {
    size_t count = recurrence->steps.state_count;
    for (size_t i = 0; i < count; i++) {
        const ice__type *type = recurrence->fold->terms.items[i]->type;
        ice__words words = {0};
        ICE__NEW(words.values, arena, states->groups);
        if (states->any_flag) ICE__NEW(words.valid, arena, states->groups);
        for (size_t group = 0; group < states->groups; group++) {
            bool valid = !states->flags[group * count + i];
            words.values[group] = valid ? states->values[group * count + i] : 0;
            if (words.valid) words.valid[group] = valid;
        }
        ICE__TRY(ice__vector_of_words(arena, type, &words, states->groups, &out[i]));
    }
    return NULL;
}
