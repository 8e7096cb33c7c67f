/* The functions of lists, structs and maps. Those that text has too are in sequence.c. */
#include "kernel/nested/kernels.h"
#include "kernel/time/kernels.h"
#include "plan/functions/expect.h"

static ice_error *give_list_of(ice__signature *call, const ice__type *item) {
    ICE__NEED(item);
    ICE__NEED(call->type = ice__list_type(call->planner->arena, item));
    return NULL;
}

static const ice__type *items_of(const ice__signature *call, size_t arg) {
    return ice__item_type(call->args[arg]->type);
}

static ice_error *cast_items(ice__signature *call, const ice__type *item) {
    ICE__NEED(item);
    return ice__cast_argument(call, 0, ice__list_type(call->planner->arena, item));
}

/* ---- Constructors ---------------------------------------------------------------------------- */

static ice_error *bind_array(ice__signature *call) {
    ICE__TRY(ice__terms_unify(call->planner, call->args, call->arg_count));
    call->kernel = ice__make_list;
    return give_list_of(call, call->arg_count ? call->args[0]->type : ICE__TYPE(NULL));
}

/* The form of this name passes each field's name, and then its value. */
static ice_error *bind_struct(ice__signature *call) {
    ice__field *fields = NULL;
    size_t count = call->arg_count / 2;
    ICE__NEW(fields, call->planner->arena, count);
    for (size_t i = 0; i < count; i++) {
        fields[i] = (ice__field){"", call->args[2 * i + 1]->type};
        ICE__TRY(ice__constant_text(call, 2 * i, &fields[i].name));
        if (ice__schema_find((ice__schema){fields, i}, fields[i].name) != ICE__NONE)
            return ice__fail(ICE_INVALID, "two fields are called \"%s\"", fields[i].name);
    }
    call->kernel = ice__make_struct;
    ICE__NEED(call->type = ice__struct_type(call->planner->arena, (ice__schema){fields, count}));
    return NULL;
}

static ice_error *bind_map_from(ice__signature *call) {
    ICE__TRY(ice__bind_as(call, (ice__plain_function){"l", NULL, ice__make_map}));
    ICE__NEED(call->type =
                  ice__map_type(call->planner->arena, items_of(call, 0), items_of(call, 1)));
    return NULL;
}

static ice_error *bind_time_range(ice__signature *call) {
    if (call->arg_count < 3) return ice__fail(ICE_INVALID, "a range of timestamps needs a step");
    ICE__TRY(ice__expect(call, "..v"));
    ICE__TRY(ice__cast_argument(call, 2, ICE__TYPE(INTERVAL)));
    const ice__term *ends[] = {call->args[0], call->args[1], NULL};
    ICE__TRY(ice__term_column(call->planner, 0, ICE__TYPE(TIMESTAMP), &ends[2]));
    ICE__TRY(ice__terms_unify(call->planner, ends, 3));
    memcpy(call->args, ends, 2 * sizeof(void *));
    call->kernel = ice__time_range;
    return give_list_of(call, ends[0]->type);
}

static ice_error *bind_range(ice__signature *call) {
    ice__drop_absent(call, 2);
    if (call->args[0]->type->kind >= ICE__STRING) return bind_time_range(call);
    ICE__TRY(ice__default_argument(call, 2, ICE__TYPE(INT64), &(int64_t){1}));
    ICE__TRY(ice__bind_as(call, (ice__plain_function){"i", NULL, ice__integer_range}));
    return give_list_of(call, ICE__TYPE(INT64));
}

/* ---- Lists ----------------------------------------------------------------------------------- */

static ice_error *bind_with_item(ice__signature *call) {
    ICE__TRY(ice__expect(call, "l."));
    ICE__TRY(ice__unify_with_items(call));
    return ice__bind_plain(call);
}

static ice_error *bind_flatten(ice__signature *call) {
    ICE__TRY(ice__expect(call, "l"));
    if (items_of(call, 0)->kind != ICE__LIST) return ice__wrong_type(call, 0, "an array of arrays");
    return ice__bind_as(call, (ice__plain_function){"l", items_of(call, 0), ice__flatten_lists});
}

static ice_error *bind_zip(ice__signature *call) {
    ice__arena *arena = call->planner->arena;
    ICE__TRY(ice__bind_as(call, (ice__plain_function){"l", NULL, ice__zip_lists}));
    ice__field *fields = NULL;
    ICE__NEW(fields, arena, call->arg_count);
    for (size_t i = 0; i < call->arg_count; i++) {
        fields[i] = (ice__field){ice__arena_format(arena, "f%zu", i + 1), items_of(call, i)};
        ICE__NEED(fields[i].name);
    }
    return give_list_of(call, ice__struct_type(arena, (ice__schema){fields, call->arg_count}));
}

static ice_error *bind_intersect(ice__signature *call) {
    ICE__TRY(ice__expect(call, "l"));
    ICE__TRY(ice__terms_unify(call->planner, call->args, 2));
    return ice__bind_as(call, (ice__plain_function){"l", NULL, ice__common_items});
}

static ice_error *bind_union(ice__signature *call) {
    ICE__TRY(bind_intersect(call));
    call->kernel = ice__all_items;
    return NULL;
}

static ice_error *note_index(void *context, const ice__term *term, const ice__term **out) {
    ice__signature *call = context;
    if (term->kind == ICE__TERM_PARAMETER && term->index == call->args[1]->index + 1)
        call->options = term;
    if (!ice__term_has(term, ICE__TERM_PARAMETER)) *out = term;
    return NULL;
}

/* The forms of these names make the lambda. */
static ice_error *bind_lambda(ice__signature *call) {
    if (call->args[1]->kind != ICE__TERM_LAMBDA) return ice__wrong_type(call, 1, "a lambda");
    ICE__TRY(ice__bind_plain(call));
    ICE__TRY(ice__term_rewrite(call->planner, call->args[1], note_index, call, &call->args[1]));
    return call->kernel == ice__map_list ? give_list_of(call, call->args[1]->type) : NULL;
}

/* A function that gives one of a list's items. */
static ice_error *bind_choice(ice__signature *call) {
    ICE__TRY(ice__bind_plain(call));
    call->type = items_of(call, 0);
    return NULL;
}

static ice_error *bind_truth(ice__signature *call) {
    ICE__TRY(ice__expect(call, "l"));
    if (items_of(call, 0)->kind > ICE__BOOL)
        return ice__wrong_type(call, 0, "an array of booleans");
    ICE__TRY(cast_items(call, ICE__TYPE(BOOL)));
    return bind_choice(call);
}

static ice_error *bind_total(ice__signature *call) {
    ICE__TRY(ice__bind_plain(call));
    const ice__type *item = items_of(call, 0);
    if (item->kind > ICE__DECIMAL) return ice__wrong_type(call, 0, "an array of numbers");
    if (call->kernel == ice__list_mean || ice__is_float(item))
        call->type = ICE__TYPE(FLOAT64);
    else if (item->kind == ICE__DECIMAL)
        call->type = ice__decimal_type(call->planner->arena, ICE__MAX_DECIMAL_DIGITS, item->scale);
    else
        call->type = ICE__TYPE(INT64);
    return cast_items(call, call->type);
}

/* ---- Maps ------------------------------------------------------------------------------------ */

static ice_error *bind_entry_fields(ice__signature *call) {
    ICE__TRY(ice__bind_plain(call));
    return give_list_of(call,
                        items_of(call, 0)->children.fields[*(const size_t *)call->options].type);
}

/* The default stands in for a NULL value, but not for a NULL map. */
static ice_error *bind_get(ice__signature *call) {
    ICE__TRY(ice__expect(call, "m."));
    ice__drop_absent(call, 2);
    ICE__TRY(ice__rewrite_as(call, "getitem", (ice__terms){call->args, 2}));
    if (call->arg_count == 2) return NULL;
    const ice__term *has_map = NULL, *null = NULL;
    ICE__TRY(ice__rewrite_as(call, "coalesce", ICE__TERMS(call->rewritten, call->args[2])));
    ICE__TRY(ice__term_call(call->planner, "notnull", ICE__TERMS(call->args[0]), &has_map));
    ICE__TRY(ice__term_literal(call->planner, ICE__TYPE(NULL), NULL, &null));
    return ice__rewrite_as(call, "cases", ICE__TERMS(has_map, call->rewritten, null));
}

#define ROW(name, label, count, flags, bind, ...)                                                  \
    ICE__ROW(name, label, count, count, flags, NULL, bind, __VA_ARGS__)

ice__function_family ice__nested_functions = {
    {"array", "Array", ICE__SCALAR, 0, ICE__ANY_COUNT, ICE__SEES_NULLS, bind_array},
    {"struct", "StructColumn", ICE__SCALAR, 2, ICE__ANY_COUNT, ICE__SEES_NULLS, bind_struct},
    {"map_from", "Map", ICE__SCALAR, 2, 2, ICE__CAN_FAIL, bind_map_from, NULL, "keys,values"},
    {"range", "IntegerRange", ICE__SCALAR, 2, 3, ICE__CAN_FAIL, bind_range, NULL,
     "start,stop,step"},

    ROW("index", "ArrayPosition", 2, 0, bind_with_item, ".", ICE__TYPE(INT64), ice__list_position),
    ROW("remove", "ArrayRemove", 2, ICE__SEES_NULLS, bind_with_item, ".", NULL, ice__remove_item),
    ROW("unique", "ArrayDistinct", 1, 0, ice__bind_plain, "l", NULL, ice__unique_items),
    ROW("sort", "ArraySort", 1, 0, ice__bind_plain, "l", NULL, ice__sort_list),
    ROW("list_reverse", "ArrayReverse", 1, 0, ice__bind_plain, "l", NULL, ice__reverse_list),
    ROW("map", "ArrayMap", 2, 0, bind_lambda, "l.", NULL, ice__map_list),
    ROW("filter", "ArrayFilter", 2, 0, bind_lambda, "l.", NULL, ice__filter_list),
    {"flatten", "ArrayFlatten", ICE__SCALAR, 1, 1, 0, bind_flatten},
    {"zip", "ArrayZip", ICE__SCALAR, 2, ICE__ANY_COUNT, 0, bind_zip},
    {"intersect", "ArrayIntersect", ICE__SCALAR, 2, 2, ICE__SEES_NULLS, bind_intersect},
    {"union", "ArrayUnion", ICE__SCALAR, 2, 2, ICE__SEES_NULLS, bind_union},

    ROW("sums", "ArraySum", 1, ICE__CAN_FAIL, bind_total, "l", NULL, ice__list_sum),
    ROW("means", "ArrayMean", 1, 0, bind_total, "l", NULL, ice__list_mean),
    ROW("mins", "ArrayMin", 1, 0, bind_choice, "l", NULL, ice__list_min),
    ROW("maxs", "ArrayMax", 1, 0, bind_choice, "l", NULL, ice__list_max),
    ROW("modes", "ArrayMode", 1, 0, bind_choice, "l", NULL, ice__list_mode),
    ROW("alls", "ArrayAll", 1, 0, bind_truth, "l", NULL, ice__list_min),
    ROW("anys", "ArrayAny", 1, 0, bind_truth, "l", NULL, ice__list_max),

    ROW("keys", "MapKeys", 1, 0, bind_entry_fields, "m", NULL, ice__entry_fields,
        &(const size_t){0}),
    ROW("values", "MapValues", 1, 0, bind_entry_fields, "m", NULL, ice__entry_fields,
        &(const size_t){1}),
    {"get", "MapGet", ICE__SCALAR, 2, 3, 0, bind_get, NULL, "map,key,default"},
    {0},
};
