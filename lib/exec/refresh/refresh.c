#include "exec/refresh/refresh.h"

#include <inttypes.h>

#include "exec/refresh/resume.h"
#include "optimize/passes.h"

/* Each try optimises a subplan and looks for a file. */
#define MOST_CHECKED_TRIES 8

typedef struct refresher {
    ice__executor *executor;
    ice__reuse *reuse;
    ice_run_stats *stats;
    ice__memo done;
    size_t tries;
} refresher;

typedef struct setting {
    bool under_limit; /* rows are only read until there are enough */
    bool under_join;
} setting;

static ice_error *scan_stored_columns(void *context, const ice__node *scan, const ice__node **out) {
    const refresher *self = context;
    if (scan->kind != ICE__SCAN) return NULL;
    const ice__planner *planner = &self->executor->planner;
    ice__node draft = *scan;
    ICE__TRY(ice__columns_source(self->reuse, scan->source, &draft.source));
    if (self->reuse->only_looks && draft.source != scan->source) {
        uint64_t stored = 0, parsed = 0;
        ICE__TRY(ice__columns_preview(
            self->reuse, (ice__scanned){scan->source, scan->columns, scan->column_count}, &stored,
            &parsed));
        const char *name = scan->source->description;
        if (stored)
            ICE__NEED(
                draft.source->description =
                    parsed
                        ? ice__arena_format(planner->arena,
                                            "%s (stored columns, refreshed from %" PRIu64 " bytes)",
                                            name, parsed)
                        : ice__arena_format(planner->arena, "%s (stored columns, reused)", name));
    }
    return ice__node_make(planner, &draft, out);
}

/* For explain: an empty scan that says what would be done. */
static ice_error *describe(const refresher *self, const ice__stored_state *state, uint64_t bytes,
                           bool is_current, const ice__node **out) {
    const ice__node *node = state->plan.node;
    const char *kind = node->kind == ICE__FOLD   ? "fold"
                       : node->kind == ICE__SORT ? "top-k"
                       : node->terms.count       ? "aggregate"
                                                 : "distinct";
    ice__source *rows = NULL;
    ICE__TRY(ice__memory_source_from_chunks(self->executor->run, node->schema, &(ice__chunks){0},
                                            &rows));
    ICE__TRY(ice__source_release_with(&self->executor->run->arena, rows));
    const char *name = state->feeds->scanned.source->description;
    ICE__NEED(
        rows->description =
            is_current
                ? ice__arena_format(&rows->arena,
                                    "stored %s of %s (reused: its rows are unchanged)", kind, name)
                : ice__arena_format(&rows->arena,
                                    "stored %s of %s (refreshed from %" PRIu64
                                    " bytes: %zu of its %zu segments are unchanged)",
                                    kind, name, bytes, state->held_count, state->segment_count));
    return ice__node_make(&self->executor->planner, &(ice__node){ICE__SCAN, .source = rows}, out);
}

/* Leaves `*out` NULL if the node is to be computed in the usual way. */
static ice_error *try_resuming(refresher *self, const ice__node *node, bool only_if_stored,
                               const ice__node **out) {
    ice__resumable plan;
    ice__stored_state *state = NULL;
    if (!ice__find_resumable(node, &plan)) return NULL;
    ICE__NEW(state, &self->executor->run->arena, 1);
    ICE__TRY(ice__stored_state_find(state, self->reuse, &plan));
    if (only_if_stored && !state->entry) return NULL;
    self->reuse->took_risks |= state->entry != NULL;
    ICE__TRY(ice__stored_state_match(state));
    if (!state->held_count && (only_if_stored || self->reuse->only_looks)) return NULL;

    uint64_t bytes = 0, nodes = 0;
    for (size_t i = 0; i < plan.feed_count; i++) bytes += state->feeds[i].missing_bytes;
    bool is_current = !bytes && state->held_count == state->segment_count;
    const ice__node *fixed[ICE__MOST_FEEDS];
    for (size_t i = 0; i < plan.fixed_count; i++)
        ICE__TRY(ice__node_rewrite(&self->executor->planner, plan.fixed[i], scan_stored_columns,
                                   self, &fixed[i]));
    ICE__TRY(self->reuse->only_looks ? describe(self, state, bytes, is_current, out)
                                     : ice__resume(self->executor, state, fixed, out));
    if (*out) ICE__TRY(ice__node_count(&self->executor->planner, node, &nodes));
    *(!state->held_count ? &self->stats->nodes_computed
      : is_current       ? &self->stats->nodes_reused
                         : &self->stats->nodes_refreshed) += nodes;
    return NULL;
}

/* A join tells a columnar scan which rows it wants, which saves more than a state would. */
static bool gains_from_hints(const ice__node *node) {
    while (node->input_count) node = node->inputs[0];
    return node->source->methods->cheap_to_rescan;
}

static ice_error *rewrite_inputs(refresher *self, const ice__node *node, setting where,
                                 ice_error *(*visit)(refresher *, const ice__node *, setting,
                                                     const ice__node **),
                                 const ice__node **out) {
    const ice__node **inputs =
        ice__arena_alloc(self->executor->planner.arena, node->input_count, sizeof(void *));
    ICE__NEED(inputs);
    bool blocks = node->kind == ICE__GROUP || node->kind == ICE__FOLD || node->kind == ICE__SORT ||
                  node->kind == ICE__ANALYZE;
    where.under_limit = node->kind == ICE__LIMIT || (where.under_limit && !blocks);
    where.under_join |= node->kind == ICE__JOIN;
    for (size_t i = 0; i < node->input_count; i++)
        ICE__TRY(visit(self, node->inputs[i], where, &inputs[i]));
    return ice__node_with_inputs(&self->executor->planner, node, inputs, out);
}

static ice_error *rewrite(refresher *self, const ice__node *node, setting where,
                          const ice__node **out) {
    if ((*out = ice__memo_get(&self->done, ice__memo_key(node)))) return NULL;
    if (node->kind == ICE__SCAN && !where.under_limit)
        ICE__TRY(scan_stored_columns(self, node, out));
    else if (!where.under_join || !gains_from_hints(node))
        ICE__TRY(try_resuming(self, node, false, out));
    if (!*out) ICE__TRY(rewrite_inputs(self, node, where, rewrite, out));
    return ice__memo_put(&self->done, ice__memo_key(node), *out);
}

/* The verbs above a node change it, by pushing filters into it and dropping its columns. So first
 * look for the state that it has on its own, which an earlier chain may have left. */
static ice_error *rewrite_checked(refresher *self, const ice__node *node, setting where,
                                  const ice__node **out) {
    if ((*out = ice__memo_get(&self->done, ice__memo_key(node)))) return NULL;
    if ((node->kind == ICE__GROUP || node->kind == ICE__FOLD) && node->cacheable &&
        self->tries++ < MOST_CHECKED_TRIES) {
        const ice__node *alone = NULL;
        ICE__TRY(ice__normalize(&self->executor->planner, node, &alone));
        ICE__TRY(try_resuming(self, alone, true, out));
    }
    if (!*out) ICE__TRY(rewrite_inputs(self, node, where, rewrite_checked, out));
    return ice__memo_put(&self->done, ice__memo_key(node), *out);
}

ice_error *ice__refresh(ice__executor *executor, ice__reuse *reuse, const ice__node *root,
                        ice_run_stats *stats, const ice__node **out) {
    refresher self = {executor, reuse, stats, {executor->planner.arena}};
    ICE__TRY(rewrite_checked(&self, root, (setting){0}, &root));
    ICE__TRY(ice__normalize(&executor->planner, root, &root));
    self.done = (ice__memo){executor->planner.arena};
    ICE__TRY(rewrite(&self, root, (setting){0}, &root));
    return ice__optimize(&executor->planner, root, out);
}
