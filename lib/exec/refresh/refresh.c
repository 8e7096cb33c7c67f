#include "exec/refresh/refresh.h"

#include "exec/refresh/passing.h"
#include "exec/refresh/resume.h"
#include "exec/refresh/verdicts.h"
#include "optimize/passes.h"
#include "optimize/reuse_results.h"

/* Each try optimises a subplan and looks for a file. */
#define MOST_CHECKED_TRIES 8
#define MOST_INNER_RESULTS 8

typedef struct refresher {
    ice__executor *executor;
    const ice__planner *planner;
    ice__reuse *reuse;
    const ice__node *root;
    ice__memo checked, done;
    size_t tries, inner_results;
} refresher;

typedef struct setting {
    bool under_limit; /* rows are only read until there are enough */
    bool under_join;
    bool under_rows; /* the node above is a filter or a projection */
    bool is_inner;   /* more than projections lie above */
    bool recurs;     /* each refresh of a state above will read these rows again */
} setting;

typedef ice_error *visitor(refresher *self, const ice__node *node, setting where,
                           const ice__node **out);
static visitor rewrite;

static ice_error *count_nodes(const refresher *self, const ice__stored_state *state,
                              bool was_current, const ice__node *node, const ice__node *result) {
    ice__reuse *reuse = self->reuse;
    uint64_t nodes = 0, added = 0;
    ICE__TRY(ice__node_count(self->planner, node, &nodes));
    ICE__TRY(ice__node_count(self->planner, result, &added));
    reuse->nodes_added += added;
    *(!state->held_count ? &reuse->nodes_computed
      : was_current      ? &reuse->nodes_reused
                         : &reuse->nodes_refreshed) += nodes;
    return NULL;
}

static ice_error *resume(refresher *self, ice__stored_state *state, const ice__node **out) {
    const ice__node *node = state->plan.node;
    const ice__node **fixed =
        ice__arena_alloc(self->planner->arena, state->plan.fixed_count, sizeof(void *));
    ICE__NEED(fixed);
    bool is_current = ice__stored_state_is_current(state);
    for (size_t i = 0; i < state->plan.fixed_count; i++) {
        fixed[i] = state->plan.fixed[i];
        if (!is_current)
            ICE__TRY(rewrite(self, fixed[i],
                             (setting){.under_join = true, .is_inner = true, .recurs = true},
                             &fixed[i]));
    }
    if (self->reuse->only_looks) return ice__note_resumed(self->planner, state, fixed, out);
    ICE__TRY(ice__resume(self->executor, state, fixed, out));
    return *out ? count_nodes(self, state, is_current && state->held_count, node, *out) : NULL;
}

static bool summarises(const ice__node *node) {
    return node->kind == ICE__GROUP || node->kind == ICE__FOLD;
}

static ice_error *try_inner_result(refresher *self, const ice__node *node, const char *obstacle,
                                   const ice__node **out) {
    ice__source *rows = NULL;
    if (summarises(node))
        ICE__TRY(ice__result_find(self->reuse, node->shape, node, ICE__AS_INPUT, &rows));
    return rows ? ice__scan_of_result(self->planner, self->reuse, node, rows, out)
                : ice__note_obstacle(self->reuse, node, obstacle);
}

/* Leaves `*out` NULL if the node is to be computed in the usual way. */
static ice_error *try_resuming(refresher *self, const ice__node *node, bool only_if_stored,
                               const ice__node **out) {
    ice__stored_state *state = NULL;
    ICE__NEW_ZEROED(state, self->planner->arena, 1);
    const char *obstacle = ice__find_resumable(node, &state->plan);
    if (obstacle) return try_inner_result(self, node, obstacle, out);
    ICE__TRY(ice__stored_state_find(state, self->reuse, self->planner));
    if (only_if_stored && !state->entry) return NULL;
    self->reuse->took_risks |= state->entry != NULL;
    ICE__TRY(ice__stored_state_match(state));
    if (!state->held_count && (only_if_stored || self->reuse->only_looks))
        return ice__note_obstacle(self->reuse, node, state->obstacle);
    return resume(self, state, out);
}

static bool is_row_wise(const ice__node *node) {
    return node->kind == ICE__FILTER || node->kind == ICE__PROJECT;
}

/* The rows that a filter leaves of a text can be a state too. */
static bool filters_text(const ice__node *node) {
    bool filters = false;
    for (; is_row_wise(node); node = node->inputs[0]) filters |= node->kind == ICE__FILTER;
    return filters && node->kind == ICE__SCAN && ice__has_stored_columns(node->source);
}

/* A join tells a columnar scan which rows it wants, which saves more than a state would. */
static bool gains_from_hints(const ice__node *node) {
    while (node->input_count) node = node->inputs[0];
    return node->source->methods->cheap_to_rescan && node->source->file_count;
}

static ice_error *rewrite_inputs(refresher *self, const ice__node *node, setting where,
                                 visitor *visit, const ice__node **out) {
    const ice__node **inputs =
        ice__arena_alloc(self->planner->arena, node->input_count, sizeof(void *));
    ICE__NEED(inputs);
    bool blocks = summarises(node) || node->kind == ICE__SORT || node->kind == ICE__ANALYZE;
    where.under_limit = node->kind == ICE__LIMIT || (where.under_limit && !blocks);
    where.under_join |= node->kind == ICE__JOIN;
    where.under_rows = is_row_wise(node);
    where.is_inner |= node->kind != ICE__PROJECT;
    for (size_t i = 0; i < node->input_count; i++)
        ICE__TRY(visit(self, node->inputs[i], where, &inputs[i]));
    return ice__node_with_inputs(self->planner, node, inputs, out);
}

static ice_error *note_shared(void *found, const ice__node *node, const ice__node **out) {
    (void)out;
    for (size_t i = 0; i < node->input_count; i++) *(bool *)found |= node->inputs[i]->shared;
    return NULL;
}

/* A plan that runs apart could share no rows with the rest. */
static ice_error *store_as_it_runs(refresher *self, const ice__node *node, const ice__node **plan) {
    bool has_shared = false;
    if (self->reuse->only_looks || !node->cacheable || self->inner_results++ >= MOST_INNER_RESULTS)
        return NULL;
    ICE__TRY(ice__node_rewrite(self->planner, node, note_shared, &has_shared, &node));
    return has_shared ? NULL
                      : ice__keep_inner_result(self->executor, self->reuse, node, *plan, plan);
}

static ice_error *rewrite(refresher *self, const ice__node *node, setting where,
                          const ice__node **out) {
    if ((*out = ice__memo_get(&self->done, ice__memo_key(node)))) return NULL;
    bool has_state = summarises(node) || node->kind == ICE__SORT;
    bool is_hinted = has_state && where.under_join && gains_from_hints(node);
    if (node->kind == ICE__SCAN && !where.under_limit)
        ICE__TRY(ice__scan_of_columns(self->reuse, self->planner, node, where.recurs, out));
    else if (is_hinted)
        ICE__TRY(ice__note_obstacle(self->reuse, node, "the join above may want few of its rows"));
    else if (has_state || (!where.under_limit && !where.under_rows && filters_text(node)))
        ICE__TRY(try_resuming(self, node, false, out));
    if (!*out) {
        bool is_kept = summarises(node) && where.is_inner && !is_hinted;
        where.recurs &= !is_kept;
        ICE__TRY(rewrite_inputs(self, node, where, rewrite, out));
        if (is_kept) ICE__TRY(store_as_it_runs(self, node, out));
    }
    return ice__memo_put(&self->done, ice__memo_key(node), *out);
}

/* The verbs above a node change it, by pushing filters into it and dropping its columns. So first
 * look for the state that it has on its own, which an earlier chain may have left. */
static ice_error *rewrite_checked(refresher *self, const ice__node *node, setting where,
                                  const ice__node **out) {
    if ((*out = ice__memo_get(&self->checked, ice__memo_key(node)))) return NULL;
    if (summarises(node) && node->cacheable && node != self->root &&
        self->tries++ < MOST_CHECKED_TRIES) {
        const ice__node *alone = NULL;
        ICE__TRY(ice__normalize(self->planner, node, &alone));
        ICE__TRY(try_resuming(self, alone, true, out));
    }
    if (!*out) ICE__TRY(rewrite_inputs(self, node, where, rewrite_checked, out));
    return ice__memo_put(&self->checked, ice__memo_key(node), *out);
}

static ice_error *note_files(void *found, const ice__node *node, const ice__node **out) {
    (void)out;
    *(bool *)found |= node->kind == ICE__SCAN &&
                      ice__file_set_traits_of(node->source, &(ice__file_set_traits){0});
    return NULL;
}

ice_error *ice__refresh(ice__executor *executor, ice__reuse *reuse, const ice__node *root,
                        const ice__node **out) {
    const ice__planner *planner = &executor->planner;
    refresher self = {executor, planner, reuse, root, {planner->arena}, {planner->arena}};
    bool reads_files = reuse->only_looks;
    ICE__TRY(ice__node_rewrite(planner, root, note_files, &reads_files, &root));
    if (reads_files) {
        ICE__TRY(rewrite_checked(&self, root, (setting){0}, &root));
        ICE__TRY(ice__normalize(planner, root, &root));
        ICE__TRY(rewrite(&self, root, (setting){0}, &root));
    }
    return ice__optimize(planner, root, out);
}
