/* Merges neighbours that one operator can do alone: two projections, and a sort below a sort or a
 * fold, whose keys then only break ties. */
#include "optimize/passes.h"

/* Fused terms are evaluated by recursion, so a long chain of verbs stays in several pieces. */
#define DEEPEST_FUSED_TERM 64

static unsigned deepest(ice__terms terms) {
    unsigned depth = 0;
    for (size_t i = 0; i < terms.count; i++) depth = ICE__MAX(depth, terms.items[i]->depth);
    return depth;
}

static bool any_volatile(ice__terms terms) {
    bool found = false;
    for (size_t i = 0; i < terms.count; i++) found |= terms.items[i]->is_volatile;
    return found;
}

static bool changes_nothing(const ice__node *project) {
    bool same = ice__schema_equal(project->schema, project->inputs[0]->schema);
    for (size_t i = 0; same && i < project->terms.count; i++)
        same = project->terms.items[i]->kind == ICE__TERM_COLUMN &&
               project->terms.items[i]->index == i;
    return same;
}

static ice_error *fuse_projects(const ice__planner *planner, const ice__node *node,
                                const ice__node **out) {
    const ice__node *input = node->inputs[0];
    if (input->kind == ICE__PROJECT && !input->shared && !any_volatile(input->terms) &&
        deepest(node->terms) + deepest(input->terms) <= DEEPEST_FUSED_TERM) {
        ice__node draft = *node;
        const char **names = NULL;
        ICE__NEW(names, planner->arena, node->schema.count);
        for (size_t i = 0; i < node->schema.count; i++) names[i] = node->schema.fields[i].name;
        draft.names = names;
        ICE__TRY(ice__terms_substitute(planner, node->terms, input->terms, &draft.terms));
        ICE__TRY(ice__node_over(planner, input->inputs[0], draft, out));
    }
    if (!node->shared && changes_nothing(*out)) *out = (*out)->inputs[0];
    return NULL;
}

static ice_error *absorb_sort(const ice__planner *planner, const ice__node *node,
                              const ice__node **out) {
    const ice__node *input = node->inputs[0];
    if (input->kind != ICE__SORT || input->shared || input->limit != ICE__NO_LIMIT) return NULL;
    ice__term_list order = {0};
    ICE__TRY(ice__term_list_add_all(planner->arena, &order, node->order));
    for (size_t i = 0, place = 0; i < input->order.count; i++)
        ICE__TRY(ice__term_list_intern(planner->arena, &order, input->order.items[i], &place));
    ice__node draft = *node;
    draft.order = ice__terms_of(order);
    return ice__node_over(planner, input->inputs[0], draft, out);
}

static ice_error *fuse(void *planner, const ice__node *node, const ice__node **out) {
    if (node->kind == ICE__PROJECT) return fuse_projects(planner, node, out);
    return node->kind == ICE__SORT || node->kind == ICE__FOLD ? absorb_sort(planner, node, out)
                                                              : NULL;
}

ice_error *ice__fuse_projections(const ice__planner *planner, const ice__node *root,
                                 const ice__node **out) {
    return ice__node_rewrite(planner, root, fuse, (void *)planner, out);
}
