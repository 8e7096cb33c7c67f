/* The prelude's commonest aggregates. They could be written as folds, but here each step takes a
 * whole run in one tight loop. */
#include "lang/icicle/builtins.h"

static icicle__term list_of(const icicle__call *call, icicle__term element) {
    return icicle__as_list(call->builder, element, call->context->stream);
}

static icicle__state open_unset(const icicle__call *call, ice__digest key, const ice__type *type) {
    icicle__builder *b = call->builder;
    return icicle__open_state(b, call->context->store, key, icicle__cast(b, NO_VALUE, type), type);
}

static const ice__type *type_of(const icicle__call *call, size_t arg) {
    return icicle__column_type(call->builder, call->node->parts[arg]->typing.type);
}

/* The first error of the arguments, or else a count of the facts. */
static icicle__value count_or_error(const icicle__call *call) {
    size_t others = call->node->count - 1;
    icicle__value last = call->args[others];
    if (others && call->args->data.expr == last.data.expr) others = 0;
    return icicle__count_or_error(
        call->context, icicle__unless_failed(call->builder, last, call->args, others, false));
}

static icicle__value unless_empty(const icicle__call *call, icicle__value result) {
    icicle__builder *b = call->builder;
    icicle__term count = icicle__count_items(b, call->context->store, call->context->stream, NULL);
    icicle__value empty =
        icicle__or_error(b, APPLY("nullif", count, NUMBER(0)), ICE__FOLD1_NO_VALUE);
    return icicle__unless_failed(b, result, &empty, 1, true);
}

static icicle__value unless_spoiled(const icicle__call *call, icicle__value result,
                                    bool propagated) {
    icicle__value count = count_or_error(call);
    return icicle__unless_failed(call->builder, result, &count, 1, propagated);
}

static icicle__value lower_count(const icicle__call *call) {
    icicle__value count = count_or_error(call);
    if (icicle__is_double(call->node))
        count.data = icicle__cast(call->builder, count.data, ICE__TYPE(FLOAT64));
    return count;
}

static icicle__value lower_sum(const icicle__call *call) {
    icicle__builder *b = call->builder;
    icicle__term list = list_of(call, call->args->data);
    icicle__term zero = icicle__is_double(call->node) ? CONSTANT(ice_f64(0)) : NUMBER(0);
    icicle__state sum =
        icicle__open_state(b, call->context->store, KEY("sum", list), zero, type_of(call, 0));
    icicle__term total = icicle__close_state(b, &sum, APPLY("add_items", sum.previous, list));
    return unless_spoiled(call, icicle__or_error(b, total, ICE__NOT_A_NUMBER), true);
}

/* The tag is the number of lists: one for a mean, two for a covariance. */
static icicle__value lower_moments(const icicle__call *call) {
    static const char *const names[] = {"count", "mean", "other_mean", "moment"};
    icicle__builder *b = call->builder;
    size_t lists = (size_t)call->builtin->tag;
    icicle__term zero = CONSTANT(ice_f64(0)), zeros[] = {zero, zero, zero, zero},
                 args[3] = {NO_VALUE};
    ice__field fields[ICE__COUNT(names)];
    for (size_t i = 0; i < ICE__COUNT(names); i++)
        fields[i] = (ice__field){names[i], ICE__TYPE(FLOAT64)};
    const ice__type *type = ice__struct_type(b->work->arena, (ice__schema){fields, 2 * lists});
    if (!icicle__ok(b, type ? NULL : ice__out_of_memory())) return *call->args;
    for (size_t i = 0; i < lists; i++) {
        icicle__term x = call->args[i].data;
        args[i + 1] = list_of(call, icicle__is_double(call->node->parts[i])
                                        ? x
                                        : icicle__cast(b, x, ICE__TYPE(FLOAT64)));
    }
    icicle__state state =
        icicle__open_state(b, call->context->store, icicle__key("moments", args, lists + 1),
                           icicle__apply(b, "struct", zeros, names, 2 * lists), type);
    args[0] = state.previous;
    icicle__term last =
        icicle__close_state(b, &state, icicle__apply(b, "update_moments", args, NULL, lists + 1));
    icicle__term count = APPLY("nullif", FIELD(last, "count"), zero);
    icicle__term result =
        lists == 1 ? APPLY("unless_null", FIELD(last, "mean"), count)
                   : APPLY("div", FIELD(last, "moment"), APPLY("sub", count, CONSTANT(ice_f64(1))));
    icicle__value number = icicle__or_error(b, APPLY("finite", result), ICE__NOT_A_NUMBER);
    return unless_spoiled(call, unless_empty(call, number), true);
}

/* The last argument on the first fact where the first is greatest or, by the tag, least. NULL if
 * there are no facts. */
static icicle__term find_extreme(const icicle__call *call) {
    icicle__builder *b = call->builder;
    const char *finder = call->builtin->tag ? "place_of_max" : "place_of_min";
    icicle__term keys = list_of(call, call->args->data), place = APPLY(finder, keys);
    icicle__term candidate = APPLY("getitem", keys, place);
    icicle__state key = open_unset(call, KEY("extreme", place), type_of(call, 0));
    icicle__term stays =
        APPLY("coalesce", APPLY(call->builtin->tag ? "le" : "ge", candidate, key.previous),
              APPLY("isnull", place));
    icicle__term extreme =
        icicle__close_state(b, &key, APPLY("cases", stays, key.previous, candidate));
    if (call->node->count == 1) return extreme;
    icicle__term values = list_of(call, call->args[1].data);
    icicle__state value = open_unset(call, KEY("at extreme", place, values), type_of(call, 1));
    return icicle__close_state(
        b, &value, APPLY("cases", stays, value.previous, APPLY("getitem", values, place)));
}

static icicle__value lower_extreme(const icicle__call *call) {
    return unless_spoiled(
        call, icicle__or_error(call->builder, find_extreme(call), ICE__FOLD1_NO_VALUE), false);
}

static icicle__value lower_truth(const icicle__call *call) {
    icicle__builder *b = call->builder;
    return unless_spoiled(
        call, (icicle__value){APPLY("coalesce", find_extreme(call), BOOLEAN(!call->builtin->tag))},
        false);
}

/* A term on the last fact or, by the tag, on the first. */
static icicle__term find_end(const icicle__call *call, icicle__term element,
                             const ice__type *type) {
    icicle__builder *b = call->builder;
    const icicle__frame *stream = call->context->stream;
    icicle__term list = list_of(call, element), place = NUMBER(call->builtin->tag ? 0 : -1), seen;
    icicle__count_items(b, call->context->store, stream, &seen);
    icicle__state state = open_unset(call, KEY("end", list, place), type);
    icicle__term stays =
        APPLY(call->builtin->tag ? "gt" : "eq",
              call->builtin->tag ? seen : APPLY("length", stream->shape), NUMBER(0));
    return icicle__close_state(
        b, &state, APPLY("cases", stays, state.previous, APPLY("getitem", list, place)));
}

static icicle__value lower_end(const icicle__call *call) {
    icicle__value value = *call->args;
    value.data = find_end(call, value.data, type_of(call, 0));
    if (value.errors && value.code.frame) value.code = find_end(call, value.code, ICE__TYPE(INT8));
    return unless_empty(call, value);
}

#define OF_VALUES "Element a -> Aggregate (Possibly a)"
#define BY_KEY "Element k -> Element a -> Aggregate (Possibly a)"

const icicle__builtin icicle__builtin_aggregates[] = {
    {"count", "Num n => Element a -> Aggregate n", lower_count},
    {"sum", "Num n => Element n -> Aggregate n", lower_sum, .flags = ICICLE__POSSIBLY_ON_DOUBLES},
    {"mean", "Num n => Element n -> Aggregate (Possibly Double)", lower_moments, .tag = 1},
    {"covariance", "(Num m, Num n) => Element m -> Element n -> Aggregate (Possibly Double)",
     lower_moments, .tag = 2},
    {"min", OF_VALUES, lower_extreme},
    {"max", OF_VALUES, lower_extreme, .tag = true},
    {"min_by", BY_KEY, lower_extreme},
    {"max_by", BY_KEY, lower_extreme, .tag = true},
    {"all", "Element Bool -> Aggregate Bool", lower_truth},
    {"any", "Element Bool -> Aggregate Bool", lower_truth, .tag = true},
    {"newest", OF_VALUES, lower_end, .flags = ICICLE__TAKES_LATEST},
    {"oldest", OF_VALUES, lower_end, .tag = true},
    {0},
};
