#include "optimize/live/join_keys.h"

#include "plan/expr.h"
#include "plan/function.h"

static ice_error *note_failure(void *found, const ice__term *term, const ice__term **out) {
    (void)out;
    *(bool *)found |=
        term->kernel_can_fail &&
        ice__keyword_position("add,sub,mul,negate", term->function->name) == ICE__NONE;
    return NULL;
}

ice_error *ice__may_reject_values(const ice__planner *planner, const ice__term *term, bool *out) {
    *out = false;
    return ice__term_rewrite(planner, term, note_failure, out, &term);
}

static ice_error *add_halves(const ice__planner *planner, const ice__node *join,
                             ice__condition condition, ice__join_keys *out) {
    out->rejects_null[out->sides[0].count] = condition.sign != ICE__SIDES_IDENTICAL;
    ICE__TRY(ice__term_shift(planner, condition.right, 0, -(ptrdiff_t)join->inputs[0]->schema.count,
                             &condition.right));
    ICE__TRY(ice__term_list_add(planner->arena, &out->sides[0], condition.left));
    return ice__term_list_add(planner->arena, &out->sides[1], condition.right);
}

ice_error *ice__join_keys_of(const ice__planner *planner, const ice__node *join,
                             ice__join_keys *out) {
    size_t left_count = join->inputs[0]->schema.count;
    ice__condition condition;
    *out = (ice__join_keys){0};
    ICE__NEW(out->rejects_null, planner->arena, join->terms.count);
    for (size_t i = 0; i < join->terms.count; i++) {
        ICE__TRY(ice__condition_of(planner, join->terms.items[i], left_count, &condition));
        if (!ice__is_key(condition) || condition.is_loose)
            ICE__TRY(ice__term_list_add(planner->arena, &out->rest, join->terms.items[i]));
        if (ice__is_key(condition)) ICE__TRY(add_halves(planner, join, condition, out));
    }
    out->key_count = out->sides[0].count;
    for (size_t i = out->rest.count; i-- && out->bound_count < ICE__COUNT(out->bounds);) {
        bool rejects = false;
        ICE__TRY(ice__condition_of(planner, out->rest.items[i], left_count, &condition));
        ICE__TRY(ice__may_reject_values(planner, out->rest.items[i], &rejects));
        if (!ice__is_inequality(condition) || rejects) continue;
        out->bounds[out->bound_count++] = condition;
        ICE__TRY(add_halves(planner, join, condition, out));
    }
    return NULL;
}
