#include "plan/pin.h"

#include "io/mutable/table.h"

typedef struct pinner {
    const ice__planner *planner;
    ice__memo snapshots; /* by table */
} pinner;

static ice_error *pin_all_under(pinner *self, const ice__relation *relation,
                                const uv_mutex_t *lock) {
    for (size_t i = 0; i < relation->leaf_count; i++) {
        ice__mutable *table = ice__as_mutable(relation->leaves[i].source);
        ice__source *snapshot = NULL;
        if (!table || ice__mutable_lock(table) != lock) continue;
        ICE__TRY(ice__mutable_snapshot(table, &snapshot));
        ICE__TRY(ice__source_release_with(self->planner->arena, snapshot));
        ICE__TRY(ice__memo_put(&self->snapshots, ice__memo_key(table), snapshot));
    }
    return NULL;
}

static ice_error *scan_snapshot(void *context, const ice__node *node, const ice__node **out) {
    const pinner *self = context;
    if (node->kind != ICE__SCAN) return NULL;
    ice__node draft = *node;
    draft.source = ice__memo_get(&self->snapshots, ice__memo_key(node->source));
    return draft.source ? ice__node_make(self->planner, &draft, out) : NULL;
}

ice_error *ice__pin_tables(const ice__planner *planner, const ice__relation *relation,
                           const ice__node **out) {
    pinner self = {planner, {.arena = planner->arena}};
    for (size_t i = 0; i < relation->leaf_count; i++) {
        const ice__mutable *table = ice__as_mutable(relation->leaves[i].source);
        if (!table || ice__memo_get(&self.snapshots, ice__memo_key(table))) continue;
        uv_mutex_t *lock = ice__mutable_lock(table);
        uv_mutex_lock(lock);
        ice_error *error = pin_all_under(&self, relation, lock);
        uv_mutex_unlock(lock);
        if (error) return error;
    }
    *out = relation->node;
    if (!self.snapshots.count) return NULL;
    return ice__node_rewrite(planner, relation->node, scan_snapshot, &self, out);
}
