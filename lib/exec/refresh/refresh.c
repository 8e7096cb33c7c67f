#include "exec/refresh/refresh.h"

#include "exec/refresh/passing.h"
#include "exec/refresh/resume.h"
#include "exec/refresh/verdicts.h"
#include "optimize/estimates.h"
#include "optimize/passes.h"
#include "optimize/reuse_results.h"

/* Each try optimises a subplan and looks for a file. */
#define MOST_CHECKED_TRIES 8
#define MOST_INNER_RESULTS 8
/* Hints are worth more than a state if they are for a source of this many batches, and may leave
 * out this share of a node's rows. */
#define HINTED_BATCHES 256
#define HINTED_SHARE 0.75

typedef struct refresher {
    ice__executor *executor;
    const ice__planner *planner;
    ice__reuse *reuse;
    const ice__node *root;
    ice__memo checked, done;
    ice__estimator estimator;
    size_t tries, inner_results;
} refresher;

typedef struct setting {
    bool under_limit; /* rows are only read until there are enough */
    double partners;  /* about how many rows a join above matches these with; 0 without one */
    bool under_rows;  /* the node above is a filter or a projection */
    bool is_inner;    /* more than projections lie above */
    bool recurs;      /* each refresh of a state above will read these rows again */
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

static ice_error *note_partners(refresher *self, const ice__node *other_side, setting *where) {
    ice__estimate other;
    ICE__TRY(ice__estimate_of(&self->estimator, other_side, &other));
    if (!where->partners || other.rows < where->partners) where->partners = other.rows;
    return NULL;
}

static ice_error *resume(refresher *self, ice__stored_state *state, const ice__node **out) {
    const ice__node *node = state->plan.node;
    const ice__node **fixed =
        ice__arena_alloc(self->planner->arena, state->plan.fixed_count, sizeof(void *));
    ICE__NEED(fixed);
    bool is_current = ice__stored_state_is_current(state);
    setting where = {.is_inner = true, .recurs = true};
    if (state->plan.fixed_count) ICE__TRY(note_partners(self, node->inputs[0], &where));
    for (size_t i = 0; i < state->plan.fixed_count; i++) {
        fixed[i] = state->plan.fixed[i];
        if (!is_current) ICE__TRY(rewrite(self, fixed[i], where, &fixed[i]));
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

static bool is_large_and_columnar(const refresher *self, const ice__source *source) {
    return source->methods->cheap_to_rescan && source->file_count &&
           source->estimated_rows >
               (double)(HINTED_BATCHES * self->executor->run->settings.batch_rows);
}

static ice_error *note_filter(void *found, const ice__node *node, const ice__node **out) {
    (void)out;
    *(bool *)found |= node->kind == ICE__FILTER;
    return NULL;
}

/* One such file seldom gains rows, and is read least if the optimiser may order its joins. */
static ice_error *check_joins(const refresher *self, const ice__resumable *plan,
                              const char **obstacle) {
    const ice__source *source = plan->feeds[0]->source;
    bool filters = false;
    if (source->file_count > 1 || !is_large_and_columnar(self, source)) return NULL;
    for (size_t i = 0; i < plan->fixed_count; i++)
        ICE__TRY(ice__node_rewrite(self->planner, plan->fixed[i], note_filter, &filters,
                                   &(const ice__node *){0}));
    if (filters) *obstacle = "its joins skip more of one columnar file than a state would";
    return NULL;
}

/* Leaves `*out` NULL if the node is to be computed in the usual way. */
static ice_error *try_resuming(refresher *self, const ice__node *node, bool only_if_stored,
                               const ice__node **out) {
    ice__stored_state *state = NULL;
    ICE__NEW_ZEROED(state, self->planner->arena, 1);
    const char *obstacle = ice__find_resumable(node, &state->plan);
    if (!obstacle) ICE__TRY(check_joins(self, &state->plan, &obstacle));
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

/* A join tells a columnar scan which rows it wants, which may save more than a state would. */
static ice_error *gains_from_hints(refresher *self, const ice__node *node, setting where,
                                   bool *out) {
    const ice__node *scan = node;
    ice__estimate own;
    while (scan->input_count) scan = scan->inputs[0];
    if (!where.partners || !is_large_and_columnar(self, scan->source)) return NULL;
    ICE__TRY(ice__estimate_of(&self->estimator, node, &own));
    *out = where.partners < (1 - HINTED_SHARE) * own.rows;
    return NULL;
}

static ice_error *rewrite_inputs(refresher *self, const ice__node *node, setting where,
                                 visitor *visit, const ice__node **out) {
    const ice__node **inputs =
        ice__arena_alloc(self->planner->arena, node->input_count, sizeof(void *));
    ICE__NEED(inputs);
    bool blocks = summarises(node) || node->kind == ICE__SORT || node->kind == ICE__ANALYZE;
    where.under_limit = node->kind == ICE__LIMIT || (where.under_limit && !blocks);
    where.under_rows = is_row_wise(node);
    where.is_inner |= node->kind != ICE__PROJECT;
    for (size_t i = 0; i < node->input_count; i++) {
        setting below = where;
        if (node->kind == ICE__JOIN && visit == rewrite)
            ICE__TRY(note_partners(self, node->inputs[!i], &below));
        ICE__TRY(visit(self, node->inputs[i], below, &inputs[i]));
    }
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
    bool is_hinted = false;
    if (has_state) ICE__TRY(gains_from_hints(self, node, where, &is_hinted));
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
    refresher self = {executor,
                      planner,
                      reuse,
                      root,
                      {planner->arena},
                      {planner->arena},
                      {planner, {planner->arena}}};
    bool reads_files = reuse->only_looks;
    ICE__TRY(ice__node_rewrite(planner, root, note_files, &reads_files, &root));
    if (reads_files) {
        ICE__TRY(rewrite_checked(&self, root, (setting){0}, &root));
        ICE__TRY(ice__normalize(planner, root, &root));
        ICE__TRY(rewrite(&self, root, (setting){0}, &root));
    }
    return ice__optimize(planner, root, out);
}
