#include "optimize/reuse_results.h"

typedef struct pruner {
    const ice__planner *planner;
    ice__reuse *reuse;
    ice__memo done;
    uint64_t *reused;
    const ice__node *known_absent;
} pruner;

ice_error *ice__scan_of_result(const ice__planner *planner, const ice__node *node,
                               ice__source *rows, const ice__node **out, uint64_t *reused) {
    uint64_t count = 0;
    char digits[ICE__DIGEST_TEXT_SIZE];
    ICE__TRY(ice__node_count(planner, node, &count));
    ice__digest_format(node->shape, digits);
    ICE__NEED(rows->description =
                  ice__arena_format(&rows->arena, "stored result %s (reused)", digits));
    *reused += count;
    return ice__node_make(planner, &(ice__node){ICE__SCAN, .source = rows}, out);
}

static ice_error *prune(pruner *self, const ice__node *node, const ice__node **out) {
    ice__digest key = node->cacheable ? node->shape : ice__memo_key(node);
    if ((*out = ice__memo_get(&self->done, key))) return NULL;
    ice__source *rows = NULL;
    if (node != self->known_absent)
        ICE__TRY(ice__result_find(self->reuse, node->shape, node, ICE__AS_INPUT, &rows));
    if (rows) {
        ICE__TRY(ice__scan_of_result(self->planner, node, rows, out, self->reused));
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

/* NOLINTNEXTLINE(readability-non-const-parameter): `reused` is written through the pruner */
ice_error *ice__reuse_results(const ice__planner *planner, ice__reuse *reuse, const ice__node *root,
                              bool below_root, const ice__node **out, uint64_t *reused) {
    return prune(
        &(pruner){planner, reuse, {.arena = planner->arena}, reused, below_root ? root : NULL},
        root, out);
}
