#include "optimize/passes.h"
#include "plan/function.h"

typedef struct relaxer {
    const ice__planner *planner;
    ice__memo done;
} relaxer;

static bool depends_on_order(ice__terms aggregates) {
    bool depends = false;
    for (size_t i = 0; i < aggregates.count; i++)
        depends |= aggregates.items[i]->function->flags & ICE__TAKES_ORDER;
    return depends;
}

/* Whether the order of an input is free, given whether that of the node's own rows is. */
static bool input_is_free(const ice__node *node, size_t input, bool own_is_free) {
    switch (node->kind) {
    case ICE__FILTER:
    case ICE__PROJECT:
    case ICE__UNION:
    case ICE__UNNEST: return own_is_free;
    case ICE__GROUP: return !depends_on_order(node->terms);
    case ICE__JOIN:
        /* These joins stand for subqueries in row-wise verbs, which keep their rows' order. */
        if (node->join == ICE__JOIN_SINGLE || node->join >= ICE__JOIN_SEMI)
            return input || own_is_free;
        return node->join != ICE__JOIN_ASOF || !input;
    default: return false;
    }
}

static ice_error *relax(relaxer *self, const ice__node *node, bool is_free, const ice__node **out) {
    is_free &= !node->shared;
    if (is_free && node->kind == ICE__SORT && node->limit == ICE__NO_LIMIT)
        return relax(self, node->inputs[0], true, out);
    ice__digest key = {(uintptr_t)node, is_free};
    if ((*out = ice__memo_get(&self->done, key))) return NULL;
    ice__node draft = *node;
    const ice__node **inputs =
        ice__arena_alloc(self->planner->arena, node->input_count, sizeof(void *));
    ICE__NEED(draft.inputs = inputs);
    for (size_t i = 0; i < node->input_count; i++)
        ICE__TRY(relax(self, node->inputs[i], input_is_free(node, i, is_free), &inputs[i]));
    draft.any_order = is_free;
    ICE__TRY(ice__node_make(self->planner, &draft, out));
    return ice__memo_put(&self->done, key, *out);
}

ice_error *ice__relax_order(const ice__planner *planner, const ice__node *root,
                            const ice__node **out) {
    return relax(&(relaxer){planner, {.arena = planner->arena}}, root, false, out);
}
