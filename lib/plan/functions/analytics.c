/* Rankings, and the functions that give another row's value. */
#include "plan/analytic.h"
#include "plan/catalog.h"

static ice_error *bind_ranking(ice__signature *call) {
    ice__analytic analytic = *(const ice__analytic *)call->function->data;
    bool is_share = analytic == ICE__PERCENT_RANK || analytic == ICE__CUME_DIST;
    call->type = is_share ? ICE__TYPE(FLOAT64) : ICE__TYPE(INT64);
    return NULL;
}

static ice_error *cast_to_count(ice__signature *call, size_t arg) {
    const ice__type *type = call->args[arg]->type;
    if (!ice__is_integer(type) && type->kind != ICE__NULL)
        return ice__wrong_type(call, arg, "a number of rows");
    return ice__term_cast(call->planner, call->args[arg], ICE__TYPE(INT64), false,
                          &call->args[arg]);
}

static ice_error *bind_ntile(ice__signature *call) {
    int64_t tiles = 0;
    ICE__TRY(ice__constant_integer(call, 0, &tiles));
    if (tiles < 1) return ice__fail(ICE_INVALID, "needs at least one bucket");
    call->type = ICE__TYPE(INT64);
    return ice__term_literal(call->planner, call->type, &tiles, &call->args[0]);
}

static ice_error *bind_shift(ice__signature *call) {
    const ice__term **args = NULL;
    ICE__NEED(args = ice__arena_alloc(call->planner->arena, 3, sizeof(const ice__term *)));
    for (size_t i = 0; i < call->arg_count; i++) args[i] = call->args[i];
    if (call->arg_count < 2 || args[1]->type->kind == ICE__NULL)
        ICE__TRY(ice__term_literal(call->planner, ICE__TYPE(INT64), &(int64_t){1}, &args[1]));
    if (call->arg_count < 3)
        ICE__TRY(ice__term_literal(call->planner, args[0]->type, NULL, &args[2]));
    const ice__term *values[] = {args[0], args[2]};
    ICE__TRY(ice__terms_unify(call->planner, values, 2));
    args[0] = values[0];
    args[2] = values[1];
    call->args = args;
    call->arg_count = 3;
    call->type = args[0]->type;
    return cast_to_count(call, 1);
}

static ice_error *bind_nth(ice__signature *call) {
    call->type = call->args[0]->type;
    return cast_to_count(call, 1);
}

#define IS(ANALYTIC) (&(const ice__analytic){ICE__##ANALYTIC})

ice__function_family ice__analytic_functions = {
    {"row_number", "RowNumber", ICE__ANALYTIC, 0, 0, 0, bind_ranking, IS(ROW_NUMBER)},
    {"rank", "MinRank", ICE__ANALYTIC, 0, 0, 0, bind_ranking, IS(RANK)},
    {"dense_rank", "DenseRank", ICE__ANALYTIC, 0, 0, 0, bind_ranking, IS(DENSE_RANK)},
    {"percent_rank", "PercentRank", ICE__ANALYTIC, 0, 0, 0, bind_ranking, IS(PERCENT_RANK)},
    {"cume_dist", "CumeDist", ICE__ANALYTIC, 0, 0, 0, bind_ranking, IS(CUME_DIST)},
    {"ntile", "NTile", ICE__ANALYTIC, 1, 1, 0, bind_ntile, IS(NTILE), "buckets"},
    {"lag", "Lag", ICE__ANALYTIC, 1, 3, 0, bind_shift, IS(LAG), "value,offset,default"},
    {"lead", "Lead", ICE__ANALYTIC, 1, 3, 0, bind_shift, IS(LEAD), "value,offset,default"},
    {"nth", "NthValue", ICE__ANALYTIC, 2, 2, 0, bind_nth, IS(NTH_VALUE), "value,n"},
    {0},
};
