/* Opens a sort node: as a top-k if it wants few rows, and otherwise as a full sort. */
#include "exec/sort/top.h"
#include "optimize/passes.h"

static ice_error *seed_threshold(ice__executor *executor, const ice__node *input,
                                 const ice__term *key, ice__top *top) {
    if (!ice__cheap_to_repeat(input) || key->is_volatile) return NULL;
    ice__stream *keys = NULL;
    ICE__TRY(ice__node_over(&executor->planner, input,
                            (ice__node){ICE__PROJECT, .terms = {&key, 1}}, &input));
    ICE__TRY(ice__prune_columns(&executor->planner, input, &input));
    ICE__TRY(ice__open(executor, input, NULL, &keys));
    ice_error *error = ice__top_seed(top, keys);
    ice__stream_finish(keys);
    return error;
}

ice_error *ice__open_sort(ice__executor *executor, const ice__node *node, const ice__hint *hints,
                          ice__stream **out) {
    ice__run *run = executor->run;
    const ice__node *input = node->inputs[0];
    ice__term_list columns = {0};
    ice__sort_column *keys = NULL;
    ICE__TRY(ice__node_columns(&executor->planner, input, &columns));
    ICE__NEW(keys, &run->arena, node->order.count);
    for (size_t k = 0; k < node->order.count; k++)
        ICE__TRY(ice__sort_column_of(&run->arena, node->order.items[k], &columns, &keys[k]));
    ice__ordering how = {.keys = keys,
                         .key_count = node->order.count,
                         .output_count = input->schema.count,
                         .limit = node->limit};
    ICE__TRY(ice__terms_schema(run, ice__terms_of(columns), &how.schema));

    /* Dropping rows below a limit would let others through it. */
    if (node->limit != ICE__NO_LIMIT) hints = NULL;
    ice__top *top = NULL;
    if (how.key_count && ice__top_suits(run, node->limit))
        ICE__TRY(ice__top_create(run, &how, &top));
    if (top) ICE__TRY(seed_threshold(executor, input, columns.items[keys->index], top));
    if (top && keys->index < input->schema.count) {
        ice__hint *threshold = NULL;
        ICE__NEW(threshold, &run->arena, 1);
        *threshold = ice__top_hint(top);
        threshold->column = keys->index;
        hints = threshold;
    }

    ice__stream *rows = NULL;
    if (columns.count > input->schema.count)
        ICE__TRY(ice__node_over(&executor->planner, input,
                                (ice__node){.kind = ICE__PROJECT, .terms = ice__terms_of(columns)},
                                &input));
    ICE__TRY(ice__open(executor, input, hints, &rows));
    return top ? ice__top_run(top, rows, out) : ice__sort_stream(run, rows, &how, out);
}
