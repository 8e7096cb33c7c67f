/* A state of numbers is saved as its words. A best row is saved as its cells, or as NULL if there
 * is none, and is resumed by stepping over that row again. */
#include "kernel/aggregate/aggregates.h"

static ice_error *save_words(const ice__aggregator *self, ice__states states, size_t count,
                             ice__arena *arena, ice__vector *out) {
    for (size_t word = 0; word < self->state_size / sizeof(uint64_t); word++) {
        ICE__TRY(ice__vector_new(arena, ICE__TYPE(INT64), count, &out->children[word]));
        uint64_t *words = out->children[word].values;
        for (size_t i = 0; i < count; i++) words[i] = ICE__STATE(uint64_t, states, i)[word];
    }
    return NULL;
}

ice_error *ice__aggregator_saving(ice__arena *arena, const ice__aggregator *original,
                                  ice__aggregator *out) {
    bool is_row = ice__is_best_row(original);
    const ice__best_row_options *row = original->options;
    size_t count = is_row ? row->args.count : original->state_size / sizeof(uint64_t);
    ice__field *fields = NULL;
    ICE__NEW(fields, arena, count);
    for (size_t i = 0; i < count; i++) {
        fields[i] = (ice__field){ice__arena_format(arena, "part%zu", i),
                                 is_row ? row->args.fields[i].type : ICE__TYPE(INT64)};
        ICE__NEED(fields[i].name);
    }
    *out = *original;
    out->finish = is_row ? ice__best_row_save : save_words;
    ICE__NEED(out->type = ice__struct_type(arena, (ice__schema){fields, count}));
    return NULL;
}

static ice_error *resume_words(const ice__aggregator *inner, ice__states states,
                               const ice__aggregate_input *input) {
    size_t word_count = inner->state_size / sizeof(uint64_t), rows = input->rows;
    uint64_t *saved = NULL;
    uint32_t *zeros = NULL;
    ICE__NEW(saved, input->scratch, rows * word_count);
    if (!input->groups) ICE__NEW_ZEROED(zeros, input->scratch, rows);
    for (size_t word = 0; word < word_count; word++) {
        const uint64_t *words = input->args->children[word].values;
        const uint8_t *valid = input->args->valid;
        for (size_t i = 0; i < rows; i++)
            saved[i * word_count + word] = words[i] & (valid ? -(uint64_t)valid[i] : UINT64_MAX);
    }
    return inner->merge(inner, states, zeros ? zeros : input->groups,
                        (ice__states){(char *)saved, inner->state_size}, rows);
}

static ice_error *resume_rows(const ice__aggregator *inner, ice__states states,
                              const ice__aggregate_input *input) {
    const ice__vector *saved = input->args;
    size_t count = saved->type->children.count, present = 0;
    ice__vector args[ICE__MOST_BEST_ROW_ARGS + 1];
    uint32_t *picks = NULL, *groups = NULL;
    ICE__NEW(picks, input->scratch, input->rows);
    ICE__NEW(groups, input->scratch, input->rows);
    for (size_t i = 0; i < input->rows; i++) {
        picks[present] = (uint32_t)i;
        groups[present] = input->groups ? input->groups[i] : 0;
        present += ice__is_valid(saved, i);
    }
    for (size_t i = 0; i <= count; i++)
        ICE__TRY(ice__vector_take(input->scratch, i < count ? &saved->children[i] : &input->args[1],
                                  picks, present, &args[i]));
    return inner->step(inner, states,
                       &(ice__aggregate_input){args, present, groups, input->scratch});
}

static ice_error *step(const ice__aggregator *self, ice__states states,
                       const ice__aggregate_input *input) {
    return (ice__is_best_row(self->options) ? resume_rows : resume_words)(self->options, states,
                                                                          input);
}

static ice_error *merge(const ice__aggregator *self, ice__states into, const uint32_t *groups,
                        ice__states from, size_t count) {
    const ice__aggregator *inner = self->options;
    return inner->merge(inner, into, groups, from, count);
}

static ice_error *finish(const ice__aggregator *self, ice__states states, size_t count,
                         ice__arena *arena, ice__vector *out) {
    const ice__aggregator *inner = self->options;
    return inner->finish(inner, states, count, arena, out);
}

ice__aggregator ice__aggregator_resuming(const ice__aggregator *inner) {
    return (ice__aggregator){inner->type,  inner,          inner->isa,      inner->state_size,
                             .step = step, .merge = merge, .finish = finish};
}

ice_error *ice__finish_saved(const ice__call *call) {
    const ice__aggregator *inner = call->options, resuming = ice__aggregator_resuming(inner);
    ice__states states = {ice__arena_zeroed(call->arena, call->rows, inner->state_size),
                          inner->state_size, call->arena};
    uint32_t *groups = NULL;
    ICE__NEED(states.base);
    ICE__NEW(groups, call->arena, call->rows);
    for (size_t i = 0; i < call->rows; i++) groups[i] = (uint32_t)i;
    for (size_t i = 0; i < call->arg_count; i += 2)
        ICE__TRY(step(&resuming, states,
                      &(ice__aggregate_input){call->args + i, call->rows, groups, call->arena}));
    if (inner->type->kind == ICE__STRUCT)
        ICE__NEW_ZEROED(call->out->children, call->arena, inner->type->children.count);
    ICE__TRY(ice__vector_own_validity(call->arena, call->out, call->rows));
    return inner->finish(inner, states, call->rows, call->arena, call->out);
}
