/* Window functions in successive verbs become one analyze node, unless the later ones read the
 * earlier ones' results. They then share their sorts, and no rows are kept in between. */
#include "optimize/passes.h"

/* Projections that would nest deeper than this stay apart. */
#define DEEPEST_TERM 64

/* Gives the columns of `*node` as terms of the first node below it that is not a projection. */
static ice_error *see_through_projections(const ice__planner *planner, const ice__node **node,
                                          ice__terms *out) {
    ice__term_list columns = {0};
    ICE__TRY(ice__node_columns(planner, *node, &columns));
    *out = ice__terms_of(columns);
    for (; (*node)->kind == ICE__PROJECT && !(*node)->shared; *node = (*node)->inputs[0]) {
        for (size_t i = 0; i < out->count; i++)
            if (out->items[i]->depth > DEEPEST_TERM) return NULL;
        ICE__TRY(ice__terms_substitute(planner, *out, (*node)->terms, out));
    }
    return NULL;
}

static ice_error *reads_results(const ice__planner *planner, ice__terms terms,
                                const ice__node *window, bool *out) {
    bool *used = NULL;
    ICE__NEW_ZEROED(used, planner->arena, window->schema.count);
    ICE__TRY(ice__terms_mark_columns(planner, terms, used));
    *out = memchr(used + window->inputs[0]->schema.count, true, window->terms.count);
    return NULL;
}

static bool can_merge(const ice__node *node) {
    return node->kind == ICE__ANALYZE && !node->limit && !node->shared && !node->is_volatile;
}

static ice_error *merge_with_input(void *context, const ice__node *node, const ice__node **out) {
    const ice__planner *planner = context;
    if (!can_merge(node)) return NULL;
    const ice__node *lower = node->inputs[0];
    ice__terms passed, moved;
    bool depends = false;
    ICE__TRY(see_through_projections(planner, &lower, &passed));
    if (!can_merge(lower)) return NULL;
    ICE__TRY(ice__terms_substitute(planner, node->terms, passed, &moved));
    ICE__TRY(reads_results(planner, moved, lower, &depends));
    if (depends) return NULL;

    ice__term_list analytics = {0}, columns = {0};
    ICE__TRY(ice__term_list_add_all(planner->arena, &analytics, lower->terms));
    ICE__TRY(ice__term_list_add_all(planner->arena, &analytics, moved));
    ICE__TRY(ice__term_list_add_all(planner->arena, &columns, passed));
    for (size_t i = 0; i < moved.count; i++) {
        const ice__term *result = NULL;
        ICE__TRY(ice__term_column(planner, lower->schema.count + i, moved.items[i]->type, &result));
        ICE__TRY(ice__term_list_add(planner->arena, &columns, result));
    }
    const char **names = NULL;
    ICE__NEW(names, planner->arena, node->schema.count);
    for (size_t i = 0; i < node->schema.count; i++) names[i] = node->schema.fields[i].name;
    ICE__TRY(ice__node_over(planner, lower->inputs[0],
                            (ice__node){ICE__ANALYZE, .terms = ice__terms_of(analytics)}, out));
    return ice__node_over(
        planner, *out, (ice__node){ICE__PROJECT, .terms = ice__terms_of(columns), .names = names},
        out);
}

ice_error *ice__merge_windows(const ice__planner *planner, const ice__node *root,
                              const ice__node **out) {
    return ice__node_rewrite(planner, root, merge_with_input, (void *)planner, out);
}
