#include "optimize/passes.h"

static ice_error *run_passes(ice__pass *const *passes, size_t count, const ice__planner *planner,
                             const ice__node *root, const ice__node **out) {
    *out = root;
    for (size_t i = 0; i < count; i++) ICE__TRY(passes[i](planner, *out, out));
    return NULL;
}

ice_error *ice__normalize(const ice__planner *planner, const ice__node *root,
                          const ice__node **out) {
    static ice__pass *const passes[] = {ice__share_subplans, ice__fuse_projections,
                                        ice__push_filters,   ice__push_limits,
                                        ice__prune_columns,  ice__fuse_projections};
    return run_passes(passes, ICE__COUNT(passes), planner, root, out);
}

ice_error *ice__optimize(const ice__planner *planner, const ice__node *root,
                         const ice__node **out) {
    static ice__pass *const passes[] = {
        ice__share_subplans, ice__fuse_projections, ice__push_filters,     ice__order_joins,
        ice__push_limits,    ice__prune_columns,    ice__fuse_projections, ice__count_modes,
        ice__limit_ranks,    ice__merge_windows,    ice__relax_order,
    };
    return run_passes(passes, ICE__COUNT(passes), planner, root, out);
}
