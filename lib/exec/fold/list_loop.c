/* Sets up the lanes for a call of reduce or accumulate (kernel/nested/aligned.h). */
#include "exec/fold/lanes.h"
#include "kernel/nested/aligned.h"

#define CACHE_LINE 64

static ice_error *new_file(ice__arena *arena, size_t registers, ice__register_file *out) {
    size_t words = registers * ICE__MOST_LANES;
    uint64_t *room = NULL;
    ICE__NEW_ZEROED(room, arena, 2 * words + CACHE_LINE / sizeof *room);
    room += -(uintptr_t)room % CACHE_LINE / sizeof *room;
    *out = (ice__register_file){room, room + words, ICE__MOST_LANES};
    return NULL;
}

/* Lists with the same spans are read where they lie, even with small gaps, as slices have. */
static bool lie_alike(const ice__call *call, size_t *item_count) {
    const ice__vector *first = call->args + 1;
    size_t used = 0;
    *item_count = first->item_count;
    for (const ice__vector *lists = first; lists < call->args + call->arg_count; lists++) {
        if (lists->valid || lists->item_count != *item_count ||
            memcmp(lists->values, first->values, call->rows * sizeof(ice__span)) != 0)
            return false;
    }
    for (size_t row = 0; row < call->rows; row++) used += ice__span_at(first, row).length;
    return used >= *item_count / 2;
}

static ice_error *find_inputs(const ice__call *call, ice__items *items, ice__lane_job *job) {
    const ice__register_program *program = job->program;
    ice__vector *lists = NULL;
    ice__words *inputs = NULL;
    ICE__NEW(lists, call->arena, call->arg_count);
    ICE__NEW(inputs, call->arena, program->input_count);
    if (!job->keeps_all && lie_alike(call, &items->count)) {
        items->spans = call->args[1].values;
        for (size_t i = 1; i < call->arg_count; i++) lists[i] = *call->args[i].children;
    } else {
        ICE__TRY(ice__aligned_items(call, 1, call->out->valid, lists + 1, items));
    }
    for (size_t i = 0; i < program->input_count; i++) {
        ice__register_input input = program->inputs[i];
        bool varies = i < program->varying_count;
        ICE__TRY(ice__words_of(call->arena, call->isa,
                               varies ? &lists[input.term->index] : &input.term->value, input.part,
                               varies ? items->count : 1, &inputs[i]));
        if (varies && inputs[i].valid && !memchr(inputs[i].valid, 0, items->count))
            inputs[i].valid = NULL;
    }
    job->inputs = inputs;
    job->spans = items->spans;
    return NULL;
}

/* Gives the lists' layout, with the last state of each row or the state after each item. */
static ice_error *fold_lists(const ice__call *call, bool keeps_all, ice__items *out) {
    ice__arena *arena = call->arena;
    ice__lane_job job = {call->options, call, .keeps_all = keeps_all};
    ice__words *starts = NULL;
    ICE__TRY(ice__need_lists(call, 1));
    ICE__TRY(find_inputs(call, out, &job));
    size_t count = keeps_all ? out->count : call->rows, states = job.program->state_count;
    ICE__NEW(starts, arena, states);
    ICE__NEW(job.results, arena, states);
    for (size_t i = 0; i < states; i++) {
        ICE__TRY(ice__words_of(arena, call->isa, call->args, i, call->rows, &starts[i]));
        ICE__NEW(job.results[i].values, arena, count);
        ICE__NEW(job.results[i].valid, arena, count);
    }
    job.starts = starts;
    ice__arena_mark mark = ice__arena_here(arena);
    ICE__TRY(new_file(arena, job.program->register_count, &job.file));
    ICE__TRY(ICE__FOR_ISA(ice__lanes, call->isa)->run(&job));
    ice__arena_rewind(arena, mark);
    return ice__vector_of_words(arena, call->args->type, job.results, count, &out->values);
}

ice_error *ice__reduce_in_lanes(const ice__call *call) {
    ice__items results;
    ICE__TRY(fold_lists(call, false, &results));
    *call->out = results.values;
    return ice__need_lists(call, 1);
}

ice_error *ice__accumulate_in_lanes(const ice__call *call) {
    ice__items results;
    ICE__TRY(fold_lists(call, true, &results));
    ice__return_items(call, &results);
    return NULL;
}
