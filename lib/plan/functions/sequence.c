/* The functions that text, lists and maps have in common. Each bind goes by the first argument. */
#include "kernel/nested/kernels.h"
#include "kernel/text/kernels.h"
#include "plan/functions/expect.h"

/* A chain of + is joined into one call, up to this many arguments. */
#define MAX_JOINED_ARGUMENTS 64

ICE__DISPATCHED(ice__characters, length)
ICE__DISPATCHED(ice__characters, slice)
ICE__DISPATCHED(ice__searches, contains)

static ice__kind first_kind(const ice__signature *call) { return call->args[0]->type->kind; }

static ice_error *check_first(const ice__signature *call, bool takes_maps) {
    ice__kind kind = first_kind(call);
    if (kind == ICE__NULL || kind == ICE__STRING || kind == ICE__LIST) return NULL;
    if (takes_maps && kind == ICE__MAP) return NULL;
    return ice__wrong_type(call, 0, takes_maps ? "text, an array or a map" : "text or an array");
}

static ice_error *bind_length(ice__signature *call) {
    if (first_kind(call) == ICE__BINARY)
        return ice__bind_as(call, (ice__plain_function){"b", ICE__TYPE(INT32), ice__byte_length});
    ICE__TRY(check_first(call, true));
    if (first_kind(call) >= ICE__LIST)
        return ice__bind_as(call, (ice__plain_function){".", ICE__TYPE(INT64), ice__list_length});
    return ice__bind_as(call, (ice__plain_function){"s", ICE__TYPE(INT32), length_kernel});
}

static ice_error *bind_contains(ice__signature *call) {
    ICE__TRY(check_first(call, true));
    if (first_kind(call) < ICE__LIST)
        return ice__bind_as(call, (ice__plain_function){"s", ICE__TYPE(BOOL), contains_kernel});
    ICE__TRY(ice__unify_with_items(call));
    return ice__bind_as(call, (ice__plain_function){".", ICE__TYPE(BOOL), ice__list_contains});
}

static ice_error *bind_field(ice__signature *call) {
    const char *name = "";
    ICE__TRY(ice__constant_text(call, 1, &name));
    const ice__term *record = call->args[0];
    size_t field = ice__schema_find(record->type->children, name);
    if (field == ICE__NONE)
        return ice__fail(ICE_INVALID, "no field \"%s\" in %s", name,
                         ice__type_name(call->planner->arena, record->type));
    const ice__term *made =
        ice__term_calls(record, "struct") ? record->args.items[2 * field + 1] : NULL;
    if (made && !ice__term_has(record, ICE__TERM_UNNEST)) call->rewritten = made;
    call->type = record->type->children.fields[field].type;
    call->kernel = ice__struct_field;
    return ice__set_options(call, &field, sizeof field);
}

static ice_error *bind_list_item(ice__signature *call) {
    const ice__term *list = call->args[0];
    ICE__TRY(ice__bind_as(call,
                          (ice__plain_function){"li", ice__item_type(list->type), ice__list_item}));
    int64_t index = -1;
    if (call->args[1]->kind == ICE__TERM_CONSTANT) ICE__TRY(ice__constant_integer(call, 1, &index));
    if (index < 0 || !ice__term_calls(list, "split")) return NULL;
    return ice__rewrite_as(call, "split_part",
                           ICE__TERMS(list->args.items[0], list->args.items[1], call->args[1]));
}

static ice_error *bind_getitem(ice__signature *call) {
    if (first_kind(call) == ICE__STRUCT) return bind_field(call);
    if (first_kind(call) == ICE__LIST) return bind_list_item(call);
    if (first_kind(call) == ICE__MAP) {
        ICE__TRY(ice__unify_with_items(call));
        call->type = ice__item_type(call->args[0]->type)->children.fields[1].type;
        call->kernel = ice__map_value;
        return NULL;
    }
    if (first_kind(call) != ICE__STRING && first_kind(call) != ICE__NULL)
        return ice__wrong_type(call, 0, "text, an array, a map or a struct");
    const ice__term *one = NULL;
    ICE__TRY(ice__term_literal(call->planner, ICE__TYPE(INT64), &(int64_t){1}, &one));
    return ice__rewrite_as(call, "substr", ICE__TERMS(call->args[0], call->args[1], one));
}

/* In a slice of text, a bound that is NULL on some row is no bound there. */
static ice_error *fill_bounds(ice__signature *call) {
    for (size_t i = 1; i < call->arg_count; i++) {
        const ice__term *open = NULL;
        int64_t bound = i == 1 ? 0 : INT64_MAX;
        ICE__TRY(ice__term_literal(call->planner, ICE__TYPE(INT64), &bound, &open));
        ICE__TRY(ice__term_call(call->planner, "coalesce", ICE__TERMS(call->args[i], open),
                                &call->args[i]));
    }
    return NULL;
}

static ice_error *bind_slice(ice__signature *call) {
    ICE__TRY(check_first(call, false));
    int64_t step = 1;
    ICE__TRY(ice__constant_integer(call, 3, &step));
    if (step != 1) return ice__fail(ICE_UNSUPPORTED, "a slice's step can only be 1");
    call->arg_count = ICE__MIN(call->arg_count, 3);
    ice__drop_absent(call, 2);
    ICE__TRY(ice__default_argument(call, 1, ICE__TYPE(INT64), &(int64_t){0}));
    if (first_kind(call) == ICE__LIST)
        return ice__bind_as(call, (ice__plain_function){"li", NULL, ice__slice_list});
    ICE__TRY(ice__bind_as(call, (ice__plain_function){"si", NULL, slice_kernel}));
    return fill_bounds(call);
}

static ice_error *join_chain(ice__signature *call) {
    ice__term_list args = {0};
    for (size_t i = 0; i < call->arg_count; i++) {
        const ice__term *arg = call->args[i];
        bool joins =
            ice__term_calls(arg, "concat") && args.count + arg->args.count <= MAX_JOINED_ARGUMENTS;
        ICE__TRY(ice__term_list_add_all(call->planner->arena, &args,
                                        joins ? arg->args : ICE__TERMS(arg)));
    }
    call->args = args.items;
    call->arg_count = args.count;
    return NULL;
}

static ice_error *bind_concat(ice__signature *call) {
    size_t typed = 0;
    while (typed + 1 < call->arg_count && call->args[typed]->type->kind == ICE__NULL) typed++;
    ice__kind kind = call->args[typed]->type->kind;
    ICE__TRY(ice__expect(call, kind == ICE__LIST     ? "l"
                               : kind == ICE__MAP    ? "m"
                               : kind == ICE__BINARY ? "b"
                                                     : "s"));
    ICE__TRY(ice__terms_unify(call->planner, call->args, call->arg_count));
    call->type = call->args[0]->type;
    call->kernel = kind == ICE__LIST  ? ice__concat_lists
                   : kind == ICE__MAP ? ice__merge_maps
                                      : ice__concat_text;
    return join_chain(call);
}

static ice_error *bind_repeat(ice__signature *call) {
    ICE__TRY(check_first(call, false));
    return ice__bind_as(call, first_kind(call) == ICE__LIST
                                  ? (ice__plain_function){"li", NULL, ice__repeat_list}
                                  : (ice__plain_function){"si", NULL, ice__repeat_text});
}

/* A list and a separator, in either order, or a separator and the parts. */
static ice_error *bind_join(ice__signature *call) {
    if (call->arg_count == 2 && call->args[1]->type->kind == ICE__LIST &&
        first_kind(call) != ICE__LIST)
        return ice__rewrite_as(call, "join", ICE__TERMS(call->args[1], call->args[0]));
    if (first_kind(call) != ICE__LIST || call->arg_count != 2)
        return ice__bind_as(call, (ice__plain_function){"s", NULL, ice__join_texts});
    ICE__TRY(ice__cast_argument(call, 0, ice__list_type(call->planner->arena, ICE__TYPE(STRING))));
    return ice__bind_as(call, (ice__plain_function){"ls", ICE__TYPE(STRING), ice__join_list});
}

ice__function_family ice__sequence_functions = {
    {"length", "StringLength", ICE__SCALAR, 1, 1, 0, bind_length},
    {"contains", "StringContains", ICE__SCALAR, 2, 2, 0, bind_contains},
    {"getitem", "ArrayIndex", ICE__SCALAR, 2, 2, 0, bind_getitem},
    {"slice", "StringSlice", ICE__SCALAR, 2, 4, 0, bind_slice, NULL, "value,start,stop,step"},
    {"concat", "StringConcat", ICE__SCALAR, 1, ICE__ANY_COUNT, 0, bind_concat},
    {"repeat", "Repeat", ICE__SCALAR, 2, 2, 0, bind_repeat, NULL, "value,n"},
    {"join", "StringJoin", ICE__SCALAR, 1, ICE__ANY_COUNT, ICE__SEES_NULLS, bind_join},
    {0},
};
