/* Functions that match a value against many: constants go into a set, and others are compared. */
#include "kernel/scalar/value_set.h"
#include "plan/catalog.h"

/* From this many constant branches on, a switch is a look-up. */
enum { MANY_BRANCHES = 4 };

typedef enum match { NEVER_MATCHES, MATCHES_AS_CONSTANT, MUST_COMPARE } match;

/* Sorts out a candidate that is not a NULL constant, and gives a constant in the value's type. */
static ice_error *classify(const ice__signature *call, const ice__term *candidate, match *how,
                           ice__vector *constant) {
    ice__nearest nearest = {0};
    if (candidate->kind == ICE__TERM_CONSTANT)
        ICE__TRY(ice__constant_nearest(call->planner, candidate, call->args[0]->type, &nearest));
    *how = !nearest.comparable               ? MUST_COMPARE
           : nearest.found && !nearest.order ? MATCHES_AS_CONSTANT
                                             : NEVER_MATCHES;
    *constant = nearest.value;
    return NULL;
}

/* Makes the call one on the value and a constant list, with the set of that list as its options. */
static ice_error *bind_set(ice__signature *call, const ice__term *list, ice__kernel kernel,
                           const ice__type *type) {
    ice__vector values;
    size_t count;
    const ice__value_set *set;
    ICE__TRY(ice__constant_items(call->planner, list, &values, &count));
    ICE__TRY(ice__value_set_make(call->planner->arena, &values, count, &set));
    call->args[1] = list;
    call->type = type;
    call->kernel = kernel;
    call->options = set;
    return NULL;
}

static ice_error *test_constants(const ice__signature *call, const ice__vector *constants,
                                 size_t count, const ice__term **out) {
    const ice__term *args[2] = {call->args[0]}, *list;
    if (count == 1) {
        ICE__TRY(ice__term_constant(call->planner, constants, &args[1]));
        return ice__term_call(call->planner, "eq", (ice__terms){args, 2}, out);
    }
    ice__signature test = {call->planner, ice__function_find("isin"), args, 2};
    ICE__TRY(ice__constant_list(call->planner, args[0]->type, constants, count, &list));
    ICE__TRY(bind_set(&test, list, ice__isin_kernel, ICE__TYPE(BOOL)));
    return ice__term_from_signature(&test, out);
}

/* A balanced tree, so that a long list is not a deep term. */
static ice_error *any_of(const ice__planner *planner, const ice__term **tests, size_t count,
                         const ice__term **out) {
    for (; count > 1; count = (count + 1) / 2) {
        for (size_t i = 0; i < count; i += 2) {
            tests[i / 2] = tests[i];
            if (i + 1 < count)
                ICE__TRY(ice__term_call(planner, "or", ICE__TERMS(tests[i], tests[i + 1]),
                                        &tests[i / 2]));
        }
    }
    *out = tests[0];
    return NULL;
}

static ice_error *test_candidates(ice__signature *call, ice__terms candidates) {
    const ice__planner *planner = call->planner;
    if (!candidates.count)
        return ice__term_literal(planner, ICE__TYPE(BOOL), &(uint8_t){0}, &call->rewritten);
    ice__vector *constants;
    const ice__term **tests;
    size_t constant_count = 0, test_count = 0;
    bool has_constant = false, has_null = false;
    ICE__NEW(constants, planner->arena, candidates.count);
    ICE__NEW(tests, planner->arena, candidates.count);
    for (size_t i = 0; i < candidates.count; i++) {
        const ice__term *candidate = candidates.items[i];
        match how = MUST_COMPARE;
        if (ice__term_is_null(candidate)) {
            if (has_null) continue;
            has_null = true;
        } else {
            ICE__TRY(classify(call, candidate, &how, &constants[constant_count]));
        }
        if (how == MUST_COMPARE)
            ICE__TRY(ice__term_call(planner, "eq", ICE__TERMS(call->args[0], candidate),
                                    &tests[test_count++]));
        has_constant |= how != MUST_COMPARE;
        constant_count += how == MATCHES_AS_CONSTANT;
    }
    if (has_constant)
        ICE__TRY(test_constants(call, constants, constant_count, &tests[test_count++]));
    return any_of(planner, tests, test_count, &call->rewritten);
}

/* The candidates are the other arguments, or the items of one that is a list. */
static ice_error *bind_isin(ice__signature *call) {
    const ice__planner *planner = call->planner;
    const ice__term *value = call->args[0], *last = call->args[call->arg_count - 1];
    if (call->arg_count != 2 || last->type->kind != ICE__LIST ||
        (value->type->kind == ICE__LIST && ice__item_type(last->type)->kind != ICE__LIST))
        return test_candidates(call, (ice__terms){call->args + 1, call->arg_count - 1});
    if (last->kind != ICE__TERM_CONSTANT || ice__term_is_null(last))
        return ice__rewrite_as(call, "contains", ICE__TERMS(last, value));

    ice__vector items, item;
    size_t count;
    const ice__term **candidates;
    ICE__TRY(ice__constant_items(planner, last, &items, &count));
    if (count > 1 && ice__type_equal(items.type, value->type) &&
        !(items.valid && memchr(items.valid, 0, count)))
        return bind_set(call, last, ice__isin_kernel, ICE__TYPE(BOOL));
    ICE__NEW(candidates, planner->arena, count);
    for (size_t i = 0; i < count; i++) {
        ICE__TRY(ice__vector_slice(planner->arena, &items, i, &item));
        ICE__TRY(ice__term_constant(planner, &item, &candidates[i]));
    }
    return test_candidates(call, (ice__terms){candidates, count});
}

static ice_error *bind_notin(ice__signature *call) {
    ICE__TRY(ice__rewrite_as(call, "isin", (ice__terms){call->args, call->arg_count}));
    return ice__rewrite_as(call, "not", ICE__TERMS(call->rewritten));
}

/* ---- switch(value, match, result, ..., otherwise) -------------------------------------------- */

static ice_error *switch_by_cases(ice__signature *call) {
    const ice__term *value = call->args[0];
    for (size_t i = 1; i + 1 < call->arg_count; i += 2)
        ICE__TRY(
            ice__term_call(call->planner, "eq", ICE__TERMS(value, call->args[i]), &call->args[i]));
    return ice__rewrite_as(call, "cases", (ice__terms){call->args + 1, call->arg_count - 1});
}

/* `results` has each branch's result and then `otherwise`. Leaves `rewritten` NULL to decline. */
static ice_error *switch_by_lookup(ice__signature *call, const ice__term **results,
                                   size_t branches) {
    const ice__term *otherwise = results[branches];
    if (otherwise->can_fail) return NULL;
    ice__vector *matches, *values;
    size_t count = 0;
    ICE__NEW(matches, call->planner->arena, branches);
    ICE__NEW(values, call->planner->arena, branches + 1);
    for (size_t i = 0; i < branches; i++) {
        const ice__term *candidate = call->args[2 * i + 1];
        match how = NEVER_MATCHES;
        if (!ice__term_is_null(candidate))
            ICE__TRY(classify(call, candidate, &how, &matches[count]));
        if (how == MUST_COMPARE || results[i]->kind != ICE__TERM_CONSTANT) return NULL;
        if (how == MATCHES_AS_CONSTANT) values[count++] = results[i]->value;
    }

    bool is_constant = otherwise->kind == ICE__TERM_CONSTANT;
    values[count] = (is_constant ? otherwise : results[0])->value;
    const ice__term *args[] = {call->args[0], NULL, NULL, otherwise}, *list;
    ice__signature lookup = {call->planner, call->function, args, is_constant ? 3 : 4};
    ICE__TRY(ice__constant_list(call->planner, args[0]->type, matches, count, &list));
    ICE__TRY(ice__constant_list(call->planner, otherwise->type, values, count + 1, &args[2]));
    ICE__TRY(bind_set(&lookup, list, ice__lookup_kernel, otherwise->type));
    return ice__term_from_signature(&lookup, &call->rewritten);
}

static ice_error *bind_switch(ice__signature *call) {
    size_t branches = (call->arg_count - 1) / 2;
    if (branches < MANY_BRANCHES) return switch_by_cases(call);
    const ice__term **results;
    ICE__NEW(results, call->planner->arena, branches + 1);
    for (size_t i = 0; i < branches; i++) results[i] = call->args[2 * i + 2];
    results[branches] = call->args[call->arg_count - 1];
    if (call->arg_count % 2)
        ICE__TRY(ice__term_literal(call->planner, ICE__TYPE(NULL), NULL, &results[branches]));
    ICE__TRY(ice__terms_unify(call->planner, results, branches + 1));
    ICE__TRY(switch_by_lookup(call, results, branches));
    return call->rewritten ? NULL : switch_by_cases(call);
}

ice__function_family ice__membership_functions = {
    {"isin", "InValues", ICE__SCALAR, 1, ICE__ANY_COUNT, 0, bind_isin},
    {"notin", "NotInValues", ICE__SCALAR, 1, ICE__ANY_COUNT, 0, bind_notin},
    {"switch", "SimpleCase", ICE__SCALAR, 3, ICE__ANY_COUNT, ICE__SEES_NULLS, bind_switch},
    {0},
};
