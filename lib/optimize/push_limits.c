#include "optimize/passes.h"

/* Gives `input` under the limit, which goes below projections and into a sort. */
static ice_error *place(const ice__planner *planner, ice__node limit, const ice__node *input,
                        const ice__node **out) {
    if (input->kind == ICE__PROJECT && !input->shared) {
        ice__node project = *input;
        project.shared = limit.shared;
        limit.shared = false;
        ICE__TRY(place(planner, limit, input->inputs[0], &input));
        return ice__node_over(planner, input, project, out);
    }
    if (input->kind == ICE__SORT && !input->shared && limit.limit != ICE__NO_LIMIT) {
        ice__node sort = *input;
        sort.limit = ICE__MIN(sort.limit, limit.offset + limit.limit);
        sort.shared = limit.shared && !limit.offset;
        ICE__TRY(ice__node_make(planner, &sort, &input));
        *out = input;
        if (!limit.offset && limit.limit) return NULL;
    }
    return ice__node_over(planner, input, limit, out);
}

static ice_error *push(void *planner, const ice__node *node, const ice__node **out) {
    return node->kind == ICE__LIMIT ? place(planner, *node, node->inputs[0], out) : NULL;
}

ice_error *ice__push_limits(const ice__planner *planner, const ice__node *root,
                            const ice__node **out) {
    return ice__node_rewrite(planner, root, push, (void *)planner, out);
}
