#include "optimize/reuse_results.h"

typedef struct pruner {
    const ice__planner *planner;
    ice__reuse *reuse;
    ice__memo done;
    const ice__node *known_absent;
} pruner;

ice_error *ice__scan_of_result(const ice__planner *planner, ice__reuse *reuse,
                               const ice__node *node, ice__source *rows, const ice__node **out) {
    uint64_t count = 0;
    ICE__TRY(ice__node_count(planner, node, &count));
    reuse->nodes_reused += count;
    reuse->nodes_added++;
    ICE__TRY(
        ice__note_down(reuse, ice__memo_key(rows),
                       (ice__note){ICE_REUSED, "its result is stored, and its files are unchanged",
                                   .stands_for = node}));
    return ice__node_make(planner, &(ice__node){ICE__SCAN, .source = rows}, out);
}

static ice_error *prune(pruner *self, const ice__node *node, const ice__node **out) {
    ice__digest key = node->cacheable ? node->shape : ice__memo_key(node);
    if ((*out = ice__memo_get(&self->done, key))) return NULL;
    ice__source *rows = NULL;
    if (node != self->known_absent)
        ICE__TRY(ice__result_find(self->reuse, node->shape, node, ICE__AS_INPUT, &rows));
    if (rows) {
        ICE__TRY(ice__scan_of_result(self->planner, self->reuse, node, rows, out));
    } else {
        const ice__node **inputs =
            ice__arena_alloc(self->planner->arena, node->input_count, sizeof(void *));
        ICE__NEED(inputs);
        for (size_t i = 0; i < node->input_count; i++)
            ICE__TRY(prune(self, node->inputs[i], &inputs[i]));
        ICE__TRY(ice__node_with_inputs(self->planner, node, inputs, out));
    }
    return ice__memo_put(&self->done, key, *out);
}

ice_error *ice__reuse_results(const ice__planner *planner, ice__reuse *reuse, const ice__node *root,
                              bool below_root, const ice__node **out) {
    return prune(&(pruner){planner, reuse, {.arena = planner->arena}, below_root ? root : NULL},
                 root, out);
}
