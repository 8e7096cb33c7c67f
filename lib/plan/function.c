#include "plan/function.h"

#include "column/cell.h"

static ice_error *check_arity(const ice__function *function, size_t count) {
    if (count >= function->min_args &&
        (count <= function->max_args || function->max_args == ICE__ANY_COUNT))
        return NULL;
    bool too_few = count < function->min_args;
    unsigned bound = too_few ? function->min_args : function->max_args;
    return ice__fail(ICE_INVALID, "takes %s%u argument%s, not %zu",
                     function->min_args == function->max_args ? ""
                     : too_few                                ? "at least "
                                                              : "at most ",
                     bound, bound == 1 ? "" : "s", count);
}

/* Plans are not counted against a connection's limit, so a constant may be only this large. */
#define MOST_FOLDED_BYTES ((uint64_t)64 << 20)

static ice_error *compute(const ice__planner *planner, const ice__term *call, ice__arena *arena,
                          ice__vector *out) {
    ice__vector *args = NULL;
    ICE__NEW(args, arena, call->args.count);
    for (size_t i = 0; i < call->args.count; i++) args[i] = call->args.items[i]->value;
    ice__call kernel_call = {.arg_count = call->args.count,
                             .rows = 1,
                             .out = out,
                             .arena = arena,
                             .options = call->detail,
                             .isa = planner->isa};
    ICE__TRY(ice__kernel_run(call->kernel, &kernel_call, args, call->type,
                             call->function->flags & ICE__SEES_NULLS));
    out->type = call->type;
    return NULL;
}

/* Replaces a call on constants by its value. If that fails, the call stays, to fail if and when a
 * row reaches it. */
static ice_error *fold(const ice__planner *planner, const ice__term **term) {
    const ice__term *call = *term;
    if (call->is_volatile) return NULL;
    for (size_t i = 0; i < call->args.count; i++) {
        if (call->args.items[i]->kind != ICE__TERM_CONSTANT) return NULL;
    }
    ice__arena arena = {.memory = ice__memory_create(MOST_FOLDED_BYTES)};
    ICE__NEED(arena.memory);
    ice__vector value;
    ice_error *failure = compute(planner, call, &arena, &value);
    ice_error *error = failure ? NULL : ice__term_constant(planner, &value, term);
    if (ice_error_status(failure) == ICE_MEMORY && !ice__memory_reached_limit(arena.memory))
        error = ice__out_of_memory();
    ice_error_free(failure);
    ice__arena_free(&arena);
    ice__memory_release(arena.memory);
    return error;
}

ice_error *ice__term_from_signature(const ice__signature *call, const ice__term **out) {
    if (call->rewritten) {
        *out = call->rewritten;
        return NULL;
    }
    static const ice__term_kind kinds[] = {ICE__TERM_CALL, ICE__TERM_AGGREGATE, ICE__TERM_ANALYTIC};
    ice__term draft = {.kind = kinds[call->function->stage],
                       .type = call->type,
                       .index = call->variant,
                       .function = call->function,
                       .args = {call->args, call->arg_count},
                       .kernel = call->kernel,
                       .detail = call->options,
                       .kernel_can_fail = call->can_fail,
                       .order = call->order,
                       .distinct = call->distinct};
    if (call->aggregator.step || call->aggregator.of_groups) {
        ice__aggregator aggregator = call->aggregator;
        aggregator.type = call->type;
        aggregator.options = call->options;
        aggregator.isa = call->planner->isa;
        ICE__NEED(draft.aggregator =
                      ice__arena_copy(call->planner->arena, &aggregator, 1, sizeof aggregator));
    }
    ICE__TRY(ice__term_make(call->planner, &draft, out));
    return draft.kind == ICE__TERM_CALL ? fold(call->planner, out) : NULL;
}

ice_error *ice__term_apply(const ice__planner *planner, const ice__function *function,
                           ice__terms args, ice__terms order, const ice__term **out) {
    ICE__TRY(check_arity(function, args.count));
    ice__signature call = {
        .planner = planner,
        .function = function,
        .args = ice__arena_copy(planner->arena, args.items, args.count, sizeof(void *)),
        .arg_count = args.count,
        .order = order,
        .can_fail = function->flags & ICE__CAN_FAIL};
    ICE__NEED(call.args);
    ICE__TRY(function->bind(&call));
    return ice__term_from_signature(&call, out);
}

ice_error *ice__term_call(const ice__planner *planner, const char *function, ice__terms args,
                          const ice__term **out) {
    const ice__function *row = ice__function_find(function);
    if (!row) return ice__fail(ICE_UNSUPPORTED, "Icefold has no function \"%s\"", function);
    return ice__term_apply(planner, row, args, (ice__terms){0}, out);
}

ice_error *ice__wrong_type(const ice__signature *call, size_t arg, const char *wanted) {
    return ice__fail(ICE_TYPE, "needs %s, not %s", wanted,
                     ice__type_name(call->planner->arena, call->args[arg]->type));
}

/* Leaves `*out` NULL if the argument is absent or NULL. */
static ice_error *constant_argument(const ice__signature *call, size_t arg, const char *wanted,
                                    bool (*fits)(const ice__type *), const ice__vector **out) {
    if (arg >= call->arg_count || ice__term_is_null(call->args[arg])) return NULL;
    if (!fits(call->args[arg]->type)) return ice__wrong_type(call, arg, wanted);
    if (call->args[arg]->kind != ICE__TERM_CONSTANT)
        return ice__fail(ICE_INVALID, "argument %zu must be a constant", arg + 1);
    *out = &call->args[arg]->value;
    return NULL;
}

static bool is_bool(const ice__type *type) { return type->kind == ICE__BOOL; }
static bool is_string(const ice__type *type) { return type->kind == ICE__STRING; }

ice_error *ice__constant_integer(const ice__signature *call, size_t arg, int64_t *out) {
    const ice__vector *value = NULL;
    ICE__TRY(constant_argument(call, arg, "an integer", ice__is_integer, &value));
    if (value) *out = (int64_t)ICE__MIN(ice__cell_integer(value, 0), INT64_MAX);
    return NULL;
}

ice_error *ice__constant_double(const ice__signature *call, size_t arg, double *out) {
    const ice__vector *value = NULL;
    ICE__TRY(constant_argument(call, arg, "a number", ice__is_numeric, &value));
    if (value) *out = ice__cell_double(value, 0);
    return NULL;
}

ice_error *ice__constant_bool(const ice__signature *call, size_t arg, bool *out) {
    const ice__vector *value = NULL;
    ICE__TRY(constant_argument(call, arg, "a boolean", is_bool, &value));
    if (value) *out = ice__cell_integer(value, 0);
    return NULL;
}

ice_error *ice__constant_text(const ice__signature *call, size_t arg, const char **out) {
    const ice__vector *value = NULL;
    ICE__TRY(constant_argument(call, arg, "text", is_string, &value));
    if (!value) return NULL;
    const ice__string *text = value->values;
    ICE__NEED(*out = ice__arena_text(call->planner->arena, ice__string_bytes(text), text->length));
    return NULL;
}
