#include "optimize/passes.h"

ice_error *ice__optimize(const ice__planner *planner, const ice__node *root,
                         const ice__node **out) {
    static ice__pass *const passes[] = {
        ice__share_subplans, ice__fuse_projections, ice__push_filters,     ice__order_joins,
        ice__push_limits,    ice__prune_columns,    ice__fuse_projections, ice__limit_ranks,
        ice__merge_windows,  ice__relax_order,
    };
    *out = root;
    for (size_t i = 0; i < ICE__COUNT(passes); i++) ICE__TRY(passes[i](planner, *out, out));
    return NULL;
}
