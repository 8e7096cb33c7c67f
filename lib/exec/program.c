#include "exec/evaluate.h"

#include "exec/fold/lanes.h"
#include "kernel/masks.h"

/* Beyond this many, constants are repeated for each batch rather than held. */
#define MOST_HELD_CONSTANTS 64
/* For each row of a batch: the scratch at which a stage ends, so that it stays in the L2 cache. */
#define STAGE_BYTES_A_ROW 128

typedef struct compiler {
    ice__program *program;
    ice__memo instructions;
    size_t result; /* that is being compiled */
} compiler;

typedef struct memo_list {
    size_t count;
    ice__dictionary_memo *memos[];
} memo_list;

static void free_memos(void *memos) {
    const memo_list *list = memos;
    for (size_t i = 0; i < list->count; i++) {
        if (list->memos[i]) ice__arena_free(&list->memos[i]->arena);
        ice__free(list->memos[i]);
    }
}

static ice_error *allow_dictionaries(ice__run *run, ice__instruction *call) {
    memo_list *list =
        ice__arena_zeroed(&run->arena, 1, sizeof *list + run->settings.threads * sizeof(void *));
    ICE__NEED(list);
    list->count = run->settings.threads;
    call->memos = list->memos;
    return ice__arena_defer(&run->arena, free_memos, list);
}

static void depend_on(ice__instruction *user, const ice__instruction *arg) {
    user->varies |= arg->varies || (user->sole_column && arg->sole_column &&
                                    user->sole_column != arg->sole_column);
    if (arg->sole_column) user->sole_column = arg->sole_column;
}

/* A loop over lists runs as a register program if its lambda can be one. */
static ice_error *try_lanes(ice__run *run, ice__instruction *call) {
    bool keeps_all = ice__term_calls(call->term, "accumulate");
    const ice__register_program *steps = NULL;
    if (!call->lambda->body || !(keeps_all || ice__term_calls(call->term, "reduce"))) return NULL;
    ICE__TRY(ice__translate_lambda(&run->arena, call->lambda->term->args.items[0], &steps));
    if (!steps) return NULL;
    call->kernel = keeps_all ? ice__accumulate_in_lanes : ice__reduce_in_lanes;
    call->options = steps;
    return NULL;
}

static void note_use(const compiler *self, ice__instruction *used) {
    if (used->term->kind != ICE__TERM_CALL || used->last_use == self->result) return;
    if (!used->is_shared) {
        used->next_shared = self->program->shared;
        self->program->shared = used;
    }
    used->is_shared = true;
    used->last_use = self->result;
}

static ice_error *compile(compiler *self, const ice__term *term, ice__instruction **out) {
    if (term->kind == ICE__TERM_SORT_KEY) term = term->args.items[0];
    if (term->kinds & ~(1U << ICE__TERM_COLUMN | 1U << ICE__TERM_CONSTANT | 1U << ICE__TERM_CALL |
                        1U << ICE__TERM_LAMBDA | 1U << ICE__TERM_PARAMETER))
        return ice__fail(
            ICE_INVALID,
            "an aggregate, a window or a sort key stands where a plain value is needed");
    ice__digest key = term->is_volatile ? ice__memo_key(term) : term->digest;
    if ((*out = ice__memo_get(&self->instructions, key))) {
        note_use(self, *out);
        return NULL;
    }

    ice__run *run = self->program->run;
    ice__instruction *made = NULL;
    ICE__NEW(made, &run->arena, 1);
    *made = (ice__instruction){term,
                               self->program->slot_count++,
                               term->kernel,
                               term->detail,
                               .last_use = self->result,
                               .sole_column = term->kind == ICE__TERM_COLUMN ? made : NULL,
                               .varies = term->is_volatile || term->kind == ICE__TERM_PARAMETER};
    ICE__NEED(made->args = ice__arena_alloc(&run->arena, term->args.count, sizeof(void *)));
    if (term->kind == ICE__TERM_LAMBDA && !term->index && !ice__term_has(term, ICE__TERM_COLUMN))
        ICE__TRY(ice__program_compile(run, term->args, &made->body));
    for (size_t i = 0; !made->body && i < term->args.count; i++) {
        ice__instruction *arg = NULL;
        ICE__TRY(compile(self, term->args.items[i], &arg));
        depend_on(made, arg);
        if (arg->term->kind == ICE__TERM_LAMBDA)
            made->lambda = arg;
        else
            made->args[made->arg_count++] = arg;
    }
    if (made->lambda) ICE__TRY(try_lanes(run, made));
    if (term->kind == ICE__TERM_CONSTANT && self->program->constant_count++ < MOST_HELD_CONSTANTS)
        ICE__TRY(ice__vector_repeat(&run->arena, &term->value, 0, run->settings.batch_rows,
                                    &made->repeated));
    if (term->kind == ICE__TERM_CALL && made->sole_column && !made->varies)
        ICE__TRY(allow_dictionaries(run, made));
    *out = made;
    return ice__memo_put(&self->instructions, key, made);
}

ice_error *ice__program_compile(ice__run *run, ice__terms terms, ice__program **out) {
    ICE__NEW(*out, &run->arena, 1);
    **out = (ice__program){run, ice__arena_alloc(&run->arena, terms.count, sizeof(void *)),
                           terms.count};
    ICE__NEED((*out)->results);
    compiler self = {*out, {.arena = &run->arena}};
    for (; self.result < terms.count; self.result++)
        ICE__TRY(compile(&self, terms.items[self.result], &(*out)->results[self.result]));
    return NULL;
}

static ice_error *run_program(ice__program *program, ice__worker *worker, const ice__batch *input,
                              bool flat, ice__batch *out) {
    ice__batch_values evaluation;
    ice__vector *columns = NULL;
    ICE__TRY(ice__batch_values_begin(program, worker, input, &evaluation));
    ICE__NEW(columns, &worker->scratch, program->result_count);
    for (size_t i = 0; i < program->result_count; i++)
        ICE__TRY((flat ? ice__evaluate_flat
                       : ice__evaluate_instruction)(&evaluation, program->results[i], &columns[i]));
    *out = (ice__batch){columns, program->result_count, input->rows};
    return NULL;
}

ice_error *ice__program_run(ice__program *program, ice__worker *worker, const ice__batch *input,
                            ice__batch *out) {
    return run_program(program, worker, input, false, out);
}

ice_error *ice__program_run_flat(ice__program *program, ice__worker *worker,
                                 const ice__batch *input, ice__batch *out) {
    return run_program(program, worker, input, true, out);
}

/* Moves the values that results from `next` on will use to `kept`, and forgets all others. */
static ice_error *keep_shared(ice__batch_values *values, size_t next, ice__arena *kept,
                              bool *is_kept) {
    for (const ice__instruction *each = values->program->shared; each; each = each->next_shared) {
        if (each->last_use < next || !values->ready[each->slot] || is_kept[each->slot]) continue;
        ice__vector *value = &values->values[each->slot];
        ICE__TRY(ice__vector_copy(kept, value, values->rows, value));
        is_kept[each->slot] = true;
    }
    memcpy(values->ready, is_kept, values->program->slot_count);
    return NULL;
}

ice_error *ice__program_run_in_stages(ice__program *program, ice__worker *worker,
                                      const ice__batch *input, ice__arena *kept, ice__batch *out) {
    ice__arena *scratch = &worker->scratch;
    ice__batch_values values;
    ice__vector *columns = NULL;
    bool *is_kept = NULL;
    ICE__TRY(ice__batch_values_begin(program, worker, input, &values));
    ICE__NEW(columns, scratch, program->result_count);
    ICE__NEW_ZEROED(is_kept, scratch, program->slot_count);
    ice__arena_mark mark = ice__arena_here(scratch);
    size_t most = ice__arena_used(scratch) + STAGE_BYTES_A_ROW * program->run->settings.batch_rows;
    for (size_t i = 0, first = 0; i < program->result_count; i++) {
        if (ice__arena_used(scratch) > most) {
            for (; first < i; first++)
                ICE__TRY(ice__vector_copy(kept, &columns[first], input->rows, &columns[first]));
            ICE__TRY(keep_shared(&values, i, kept, is_kept));
            ice__arena_rewind(scratch, mark);
        }
        ICE__TRY(ice__evaluate_instruction(&values, program->results[i], &columns[i]));
    }
    *out = (ice__batch){columns, program->result_count, input->rows};
    return NULL;
}

ice_error *ice__terms_schema(ice__run *run, ice__terms terms, ice__schema *out) {
    ice__field *fields = NULL;
    ICE__NEW(fields, &run->arena, terms.count);
    for (size_t i = 0; i < terms.count; i++) fields[i] = (ice__field){"", terms.items[i]->type};
    *out = (ice__schema){fields, terms.count};
    return NULL;
}

struct ice__predicate {
    ice__program *program;
};

ice_error *ice__predicate_compile(ice__run *run, ice__terms conjuncts, ice__predicate **out) {
    ICE__NEW(*out, &run->arena, 1);
    return ice__program_compile(run, conjuncts, &(*out)->program);
}

/* A simple test of numbers costs less on all rows than gathering the rows that are left does. */
static bool cheap_on_all_rows(const ice__term *term) {
    if (term->can_fail || term->size > 4) return false;
    for (size_t i = 0; i < term->args.count; i++) {
        if (term->args.items[i]->type->storage > ICE__F64 || term->args.items[i]->args.count)
            return false;
    }
    return true;
}

/* Tests the conjuncts from `next` on, and lists the rows of `evaluation` that pass. */
static ice_error *select_from(ice__batch_values *evaluation, size_t next, uint32_t *picks,
                              size_t *count) {
    const ice__program *program = evaluation->program;
    const ice__mask_kernels *masks = ICE__FOR_ISA(ice__masks, program->run->settings.isa);
    ice__arena *scratch = &evaluation->worker->scratch;
    size_t rows = evaluation->rows;
    uint8_t *passing = NULL;
    ICE__NEW(passing, scratch, rows);
    memset(passing, 1, rows);
    while (next < program->result_count) {
        ice__vector flags;
        ICE__TRY(ice__evaluate_flat(evaluation, program->results[next++], &flags));
        masks->both(passing, passing, flags.values, rows);
        if (flags.valid) masks->both(passing, passing, flags.valid, rows);
        size_t left = next < program->result_count ? masks->count(passing, rows) : rows;
        if (left < rows && (left * 8 < rows || !cheap_on_all_rows(program->results[next]->term)))
            break;
    }
    if (next == program->result_count) {
        *count = masks->select(passing, NULL, rows, picks);
        return NULL;
    }
    uint32_t *left = NULL;
    ICE__NEW(left, scratch, rows + 64);
    *count = masks->select(passing, NULL, rows, left);
    if (!*count) return NULL;
    ice__batch_values fewer;
    ICE__TRY(ice__batch_values_narrow(evaluation, left, *count, &fewer));
    ICE__TRY(select_from(&fewer, next, picks, count));
    for (size_t i = 0, end = *count; i < end; i++) picks[i] = left[picks[i]];
    return NULL;
}

ice_error *ice__predicate_select(ice__predicate *predicate, ice__worker *worker,
                                 const ice__batch *input, uint32_t *picks, size_t *count) {
    ice__arena_mark mark = ice__arena_here(&worker->scratch);
    ice__batch_values evaluation;
    *count = 0;
    if (!input->rows) return NULL;
    ICE__TRY(ice__batch_values_begin(predicate->program, worker, input, &evaluation));
    ICE__TRY(select_from(&evaluation, 0, picks, count));
    ice__arena_rewind(&worker->scratch, mark);
    return NULL;
}
