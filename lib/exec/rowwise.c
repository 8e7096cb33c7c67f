/* The operators that keep no table: project, filter, union and limit. */
#include "exec/kept.h"
#include "exec/operator.h"

static ice_error *project_batch(void *program, ice__worker *worker, const ice__batch *batch,
                                ice__consumer *out) {
    ice__batch result;
    ICE__TRY(ice__program_run(program, worker, batch, &result));
    return out->push(out, worker, &result);
}

ice_error *ice__open_project(ice__executor *executor, const ice__node *node, const ice__hint *hints,
                             ice__stream **out) {
    ice__program *program = NULL;
    ICE__TRY(ice__program_compile(executor->run, node->terms, &program));
    ICE__TRY(ice__hints_through(executor->run, hints, node->terms, &hints));
    ICE__TRY(ice__open(executor, node->inputs[0], hints, out));
    return ice__stream_through(executor->run, *out, project_batch, program, out);
}

static ice_error *filter_batch(void *predicate, ice__worker *worker, const ice__batch *batch,
                               ice__consumer *out) {
    uint32_t *picks = NULL;
    size_t count = 0;
    ice__batch kept = *batch;
    ICE__NEW(picks, &worker->scratch, batch->rows + 64);
    ICE__TRY(ice__predicate_select(predicate, worker, batch, picks, &count));
    if (!count) return NULL;
    if (count < batch->rows)
        ICE__TRY(ice__batch_pick(&worker->scratch, batch, picks, count, &kept));
    return out->push(out, worker, &kept);
}

ice_error *ice__stream_filtered(ice__run *run, ice__terms conjuncts, ice__stream **stream) {
    ice__predicate *predicate = NULL;
    if (!conjuncts.count) return NULL;
    ICE__TRY(ice__predicate_compile(run, conjuncts, &predicate));
    return ice__stream_through(run, *stream, filter_batch, predicate, stream);
}

ice_error *ice__open_filter(ice__executor *executor, const ice__node *node, const ice__hint *hints,
                            ice__stream **out) {
    const ice__node *input = node->inputs[0];
    if (input->kind == ICE__SCAN && !input->shared)
        return ice__open_filtered_scan(executor, input, node->terms, hints, out);
    ICE__TRY(ice__open(executor, input, hints, out));
    return ice__stream_filtered(executor->run, node->terms, out);
}

ice_error *ice__open_union(ice__executor *executor, const ice__node *node, const ice__hint *hints,
                           ice__stream **out) {
    ice__stream **inputs =
        ice__arena_alloc(&executor->run->arena, node->input_count, sizeof(void *));
    ICE__NEED(inputs);
    for (size_t i = 0; i < node->input_count; i++)
        ICE__TRY(ice__open(executor, node->inputs[i], hints, &inputs[i]));
    return ice__stream_concat(executor->run, inputs, node->input_count, out);
}

ice_error *ice__open_limit(ice__executor *executor, const ice__node *node, const ice__hint *hints,
                           ice__stream **out) {
    (void)hints;
    if (!node->limit) return ice__stream_concat(executor->run, NULL, 0, out);
    uint64_t end = node->limit == ICE__NO_LIMIT ? UINT64_MAX : node->offset + node->limit;
    ice__kept *rows = NULL;
    ICE__TRY(ice__open(executor, node->inputs[0], NULL, out));
    ICE__TRY(ice__keep_rows(executor->run, node->schema, *out, end, &rows));
    return ice__kept_stream(rows, node->offset, end, out);
}
