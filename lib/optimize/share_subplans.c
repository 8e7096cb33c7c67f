#include "optimize/passes.h"

typedef struct sharing {
    const ice__planner *planner;
    ice__memo by_shape;
} sharing;

/* Filtering and projecting what is in memory, or in a columnar file, costs less than keeping it,
 * and leaves each reader free to push its own filters down. */
bool ice__cheap_to_repeat(const ice__node *node) {
    if (node->is_volatile) return false;
    while (!node->shared && (node->kind == ICE__FILTER || node->kind == ICE__PROJECT))
        node = node->inputs[0];
    return node->kind == ICE__SCAN && node->source->methods->cheap_to_rescan;
}

typedef struct candidate {
    ice__node node;
    size_t readers;
} candidate;

/* Each distinct shape becomes one node of this pass's own, so its flag can be set in place. */
static ice_error *merge(void *context, const ice__node *node, const ice__node **out) {
    sharing *self = context;
    /* Two draws of random numbers have one shape, and are not the same rows. */
    ice__digest key = node->is_volatile ? ice__memo_key(node) : node->shape;
    candidate *known = ice__memo_get(&self->by_shape, key);
    if (!known) {
        ICE__NEW(known, self->planner->arena, 1);
        *known = (candidate){*node};
        known->node.shared = false;
        ICE__TRY(ice__memo_put(&self->by_shape, key, known));
        for (size_t i = 0; i < node->input_count; i++) {
            candidate *input = (candidate *)node->inputs[i];
            input->node.shared = ++input->readers > 1 && !ice__cheap_to_repeat(&input->node);
        }
    }
    *out = &known->node;
    return NULL;
}

ice_error *ice__share_subplans(const ice__planner *planner, const ice__node *root,
                               const ice__node **out) {
    return ice__node_rewrite(planner, root, merge, &(sharing){planner, {.arena = planner->arena}},
                             out);
}
