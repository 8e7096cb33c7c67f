#include "exec/evaluate.h"

#include "plan/function.h"

#define GUARD_FLAGS (ICE__GUARDS_IF | ICE__GUARDS_ON_NULL | ICE__GUARDS_AND | ICE__GUARDS_OR)

static ice_error *make_slots(ice__batch_values *self) {
    ICE__NEW(self->values, &self->worker->scratch, self->program->slot_count);
    ICE__NEW_ZEROED(self->ready, &self->worker->scratch, self->program->slot_count);
    return NULL;
}

ice_error *ice__batch_values_begin(const ice__program *program, ice__worker *worker,
                                   const ice__batch *input, ice__batch_values *out) {
    *out = (ice__batch_values){program, worker, input->rows, input->columns,
                               .first_parameter = ICE__NONE};
    return make_slots(out);
}

ice_error *ice__batch_values_narrow(ice__batch_values *parent, const uint32_t *rows, size_t count,
                                    ice__batch_values *out) {
    *out = (ice__batch_values){
        parent->program,           parent->worker,      count,
        .parent = parent,          .parent_rows = rows, .first_parameter = ICE__NONE,
        .guarded = parent->guarded};
    return make_slots(out);
}

static ice_error *take_from_parent(ice__batch_values *self, const ice__instruction *instruction,
                                   ice__vector *out) {
    ice__batch picked = {out, 1, self->parent->rows};
    ICE__TRY(ice__evaluate_instruction(self->parent, instruction, out));
    ICE__TRY(
        ice__batch_pick(&self->worker->scratch, &picked, self->parent_rows, self->rows, &picked));
    *out = picked.columns[0];
    return NULL;
}

typedef struct lambda_site {
    ice__batch_values *evaluation;
    const ice__instruction *lambda;
} lambda_site;

static ice_error *apply_lambda(const ice__call *call, const ice__vector *parameters,
                               const uint32_t *owners, size_t count, ice__vector *out) {
    const lambda_site *site = call->apply_context;
    const ice__program *closed = site->lambda->body;
    const ice__instruction *body = closed ? closed->results[0] : site->lambda->args[0];
    if (!count) return ice__vector_nulls(call->arena, body->term->type, 0, out);
    ice__batch_values items;
    ICE__TRY(closed ? ice__batch_values_begin(closed, site->evaluation->worker,
                                              &(ice__batch){.rows = count}, &items)
                    : ice__batch_values_narrow(site->evaluation, owners, count, &items));
    items.parameters = parameters;
    items.first_parameter = site->lambda->term->index;
    return ice__evaluate_flat(&items, body, out);
}

/* Evaluates on the rows where `wanted` is 1, and gives NULL on the others. */
static ice_error *evaluate_where(ice__batch_values *self, const ice__instruction *instruction,
                                 const uint8_t *wanted, ice__vector *out) {
    ice__arena *scratch = &self->worker->scratch;
    uint32_t *rows = NULL, *places = NULL;
    ICE__NEW(rows, scratch, self->rows);
    ICE__NEW(places, scratch, self->rows);
    size_t count = 0;
    for (size_t row = 0; row < self->rows; row++) {
        places[row] = wanted[row] ? (uint32_t)count : 0;
        rows[count] = (uint32_t)row;
        count += wanted[row];
    }
    if (!count) return ice__vector_nulls(scratch, instruction->term->type, self->rows, out);
    ice__batch_values some;
    ICE__TRY(ice__batch_values_narrow(self, rows, count, &some));
    some.guarded = true;
    ICE__TRY(ice__evaluate_instruction(&some, instruction, out));
    ICE__TRY(ice__vector_take(scratch, out, places, self->rows, out));
    ICE__TRY(ice__vector_own_validity(scratch, out, self->rows));
    for (size_t row = 0; row < self->rows; row++) out->valid[row] &= wanted[row];
    out->constant = false;
    return NULL;
}

/* Whether this argument's value settles a row, so that the later arguments do not matter there. */
static bool settles(unsigned flags, const ice__vector *value, size_t row) {
    if (!ice__is_valid(value, row)) return false;
    if (flags & ICE__GUARDS_ON_NULL) return true;
    return ((const uint8_t *)value->values)[row] == !(flags & ICE__GUARDS_AND);
}

static ice_error *evaluate_guarded_args(ice__batch_values *self, const ice__instruction *call,
                                        ice__vector *args) {
    unsigned flags = call->term->function->flags;
    uint8_t *open = NULL, *settled = NULL;
    ICE__NEW(open, &self->worker->scratch, self->rows);
    ICE__NEW(settled, &self->worker->scratch, self->rows);
    memset(open, 1, self->rows);
    for (size_t i = 0; i < call->arg_count; i++) {
        bool is_branch = flags & ICE__GUARDS_IF && i % 2;
        ICE__TRY(evaluate_where(self, call->args[i], is_branch ? settled : open, &args[i]));
        for (size_t row = 0; !is_branch && i + 1 < call->arg_count && row < self->rows; row++) {
            settled[row] = settles(flags, &args[i], row);
            open[row] &= !settled[row];
        }
    }
    return NULL;
}

/* Branches seldom fail, so they are first computed on all rows, which is faster. */
static ice_error *evaluate_args(ice__batch_values *self, const ice__instruction *call,
                                ice__vector *args) {
    const ice__term *term = call->term;
    bool guards = term->function->flags & GUARD_FLAGS && term->can_fail &&
                  (term->function->flags & (ICE__GUARDS_IF | ICE__GUARDS_ON_NULL) ||
                   term->type->kind == ICE__BOOL);
    if (guards && self->guarded) return evaluate_guarded_args(self, call, args);
    ice_error *error = NULL;
    for (size_t i = 0; i < call->arg_count && !error; i++)
        error = ice__evaluate_flat(self, call->args[i], &args[i]);
    if (!error || !guards || error->status == ICE_MEMORY || error->status == ICE_CANCELLED)
        return error;
    ice_error_free(error);
    return evaluate_guarded_args(self, call, args);
}

static ice_error *run_call(ice__batch_values *self, const ice__instruction *instruction,
                           ice__vector *out) {
    const ice__term *term = instruction->term;
    const ice__run *run = self->worker->run;
    ice__vector *args = NULL;
    ICE__NEW(args, &self->worker->scratch, instruction->arg_count);
    ICE__TRY(evaluate_args(self, instruction, args));
    ice__call call = {.arg_count = instruction->arg_count,
                      .rows = self->rows,
                      .out = out,
                      .arena = &self->worker->scratch,
                      .options = instruction->options,
                      .isa = run->settings.isa,
                      .now = run->now,
                      .apply = apply_lambda,
                      .apply_context = &(lambda_site){self, instruction->lambda},
                      .lambda_is_closed = instruction->lambda && instruction->lambda->body};
    ICE__TRY(ice__kernel_run(instruction->kernel, &call, args, term->type,
                             term->function->flags & ICE__SEES_NULLS));
    out->type = term->type;
    /* A batch of numbers takes microseconds, but texts and lists may be of any size. */
    bool may_be_large = out->type->storage == ICE__TEXT || ice__is_nested(out->type);
    return may_be_large ? ice__poll(self->worker) : NULL;
}

static ice_error *compute_entries(ice__batch_values *self, const ice__instruction *instruction,
                                  const ice__vector *column, ice__dictionary_memo *memo) {
    ice__batch_values entries;
    ice__vector values;
    ICE__TRY(ice__batch_values_begin(self->program, self->worker,
                                     &(ice__batch){.rows = column->entry_count}, &entries));
    ice__vector *input = &entries.values[instruction->sole_column->slot];
    *input = *column;
    input->picks = NULL;
    input->dictionary_id = 0;
    entries.ready[instruction->sole_column->slot] = true;
    ICE__TRY(ice__evaluate_instruction(&entries, instruction, &values));
    ice__arena_reset(&memo->arena);
    ICE__TRY(ice__vector_copy(&memo->arena, &values, column->entry_count, &memo->entries));
    memo->entries.entry_count = column->entry_count;
    memo->entries.dictionary_id =
        (column->dictionary_id * 0x9E3779B97F4A7C15 ^ instruction->term->digest.low) | 1;
    return NULL;
}

/* Computes a function of a dictionary column on its entries, once enough rows have come to pay for
 * that. An entry that fails may be one that no row has, so then it is left to the rows. */
static ice_error *try_dictionary(ice__batch_values *self, const ice__instruction *instruction,
                                 ice__vector *out, bool *done) {
    ice__vector column;
    ICE__TRY(ice__evaluate_instruction(self, instruction->sole_column, &column));
    if (!column.picks || !column.dictionary_id) return NULL;
    ice__memory *memory = self->worker->run->settings.memory;
    ice__dictionary_memo **own = &instruction->memos[self->worker->index];
    if (!*own) ICE__NEED(*own = ice__alloc_zeroed(memory, 1, sizeof **own));
    ice__dictionary_memo *memo = *own;
    if (memo->id != column.dictionary_id) {
        *memo = (ice__dictionary_memo){column.dictionary_id, .arena = memo->arena};
        memo->arena.memory = memory;
    }
    memo->rows_seen += self->rows;
    if (!memo->computed && !memo->fails && memo->rows_seen >= column.entry_count / 2) {
        ice_error *error = compute_entries(self, instruction, &column, memo);
        memo->fails = error != NULL;
        memo->computed = !error;
        ice_error_free(error);
    }
    *done = memo->computed;
    *out = memo->entries;
    out->picks = column.picks;
    return NULL;
}

static ice_error *compute(ice__batch_values *self, const ice__instruction *instruction,
                          ice__vector *out) {
    const ice__term *term = instruction->term;
    if (term->kind == ICE__TERM_CONSTANT) {
        *out = instruction->repeated;
        if (out->type && self->rows <= self->worker->run->settings.batch_rows) return NULL;
        return ice__vector_repeat(&self->worker->scratch, &term->value, 0, self->rows, out);
    }
    if (term->kind == ICE__TERM_PARAMETER && term->index >= self->first_parameter) {
        *out = self->parameters[term->index - self->first_parameter];
        return NULL;
    }
    /* A lambda's parameters hide those of an outer one with the same numbers. */
    bool inherited = self->parent && self->parent->ready[instruction->slot] &&
                     !(self->parameters && ice__term_has(term, ICE__TERM_PARAMETER));
    if (inherited || (self->parent && term->kind != ICE__TERM_CALL))
        return take_from_parent(self, instruction, out);
    if (term->kind == ICE__TERM_COLUMN) {
        *out = self->columns[term->index];
        return NULL;
    }
    bool done = false;
    if (instruction->memos) ICE__TRY(try_dictionary(self, instruction, out, &done));
    return done ? NULL : run_call(self, instruction, out);
}

ice_error *ice__evaluate_instruction(ice__batch_values *self, const ice__instruction *instruction,
                                     ice__vector *out) {
    ice__vector *value = &self->values[instruction->slot];
    if (!self->ready[instruction->slot]) ICE__TRY(compute(self, instruction, value));
    self->ready[instruction->slot] = true;
    *out = *value;
    return NULL;
}

ice_error *ice__evaluate_flat(ice__batch_values *self, const ice__instruction *instruction,
                              ice__vector *out) {
    ICE__TRY(ice__evaluate_instruction(self, instruction, out));
    if (!out->picks) return NULL;
    /* Codes stay, since other terms can do more with them than with the values. */
    bool coded = out->dictionary_id != 0;
    ICE__TRY(ice__vector_flatten(&self->worker->scratch, out, self->rows, out));
    if (!coded) self->values[instruction->slot] = *out;
    return NULL;
}
