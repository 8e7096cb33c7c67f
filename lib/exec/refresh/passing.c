#include "exec/refresh/passing.h"

#include "optimize/estimates.h"
#include "optimize/passes.h"

#define MOST_INNER_ROWS ((uint64_t)1 << 19)
#define MOST_INNER_BYTES (4 * ICE__SMALL_RESULT_BYTES)

ice_error *ice__push_scanned(void *context, ice__worker *worker, const ice__batch *batch,
                             ice__consumer *out) {
    const ice__scan *scan = context;
    ice__vector *columns = NULL;
    ICE__NEW(columns, &worker->scratch, scan->column_count);
    for (size_t i = 0; i < scan->column_count; i++) columns[i] = batch->columns[scan->columns[i]];
    return out->push(out, worker, &(ice__batch){columns, scan->column_count, batch->rows});
}

static ice_error *scan_passing(ice__source *source, ice__run *run, const ice__scan *scan,
                               ice__stream **out) {
    ice__passing *self = (ice__passing *)source;
    ICE__TRY(ice__open(self->executor, self->plan, NULL, out));
    ICE__TRY(ice__rows_tap(self->cache, run, source->schema, self->most, out, &self->writer));
    return ice__stream_through(run, *out, ice__push_scanned, (void *)scan, out);
}

ice_error *ice__pass_through_cache(ice__passing *self, ice__executor *executor,
                                   const ice__cache *cache, const ice__node *plan,
                                   ice__rows_bound most, const ice__node **out) {
    static const ice__source_class methods = {.scan = scan_passing};
    *self = (ice__passing){{&methods, .schema = plan->schema, .description = "rows to be stored",
                            .identity = ice__memo_key(self)},
                           executor,
                           cache,
                           .most = most};
    ICE__TRY(ice__optimize(&executor->planner, plan, &self->plan));
    return ice__node_make(&executor->planner, &(ice__node){ICE__SCAN, .source = &self->source},
                          out);
}

typedef struct inner_result {
    ice__passing rows;
    ice__reuse *reuse;
    const ice__node *node;
} inner_result;

static ice_error *commit(void *result) {
    const inner_result *self = result;
    return self->rows.writer ? ice__result_publish(self->reuse, self->node, self->rows.writer)
                             : NULL;
}

ice_error *ice__keep_inner_result(ice__executor *executor, ice__reuse *reuse, const ice__node *node,
                                  const ice__node *plan, const ice__node **out) {
    const ice__planner *planner = &executor->planner;
    ice__rows_bound most = {MOST_INNER_ROWS, ICE__MIN(MOST_INNER_BYTES, reuse->cache->limit / 4)};
    inner_result *self = NULL;
    ice__estimate size;
    uint64_t count = 0;
    ICE__NEW(self, planner->arena, 1);
    *self = (inner_result){.reuse = reuse, .node = node};
    ICE__TRY(ice__pass_through_cache(&self->rows, executor, reuse->cache, plan, most, out));
    ICE__TRY(
        ice__estimate_of(&(ice__estimator){planner, {planner->arena}}, self->rows.plan, &size));
    self->rows.source.estimated_rows = size.rows;
    ICE__TRY(ice__node_count(planner, self->rows.plan, &count));
    reuse->nodes_computed += count;
    reuse->nodes_added++;
    return ice__commit_later(reuse, commit, self);
}
