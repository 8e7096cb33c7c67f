#include "plan/functions/expect.h"

#define KIND(NAME) (1U << ICE__##NAME)
#define INTEGERS (KIND(UINT64) * 2 - KIND(INT8))

static const struct expectation {
    char letter;
    unsigned kinds;
    ice__kind for_null;
    const char *words;
} expectations[] = {
    {'s', KIND(STRING), ICE__STRING, "text"},
    {'b', KIND(STRING) | KIND(BINARY), ICE__STRING, "text or binary"},
    {'i', INTEGERS, ICE__INT64, "an integer"},
    {'l', KIND(LIST), ICE__LIST, "an array"},
    {'m', KIND(MAP), ICE__MAP, "a map"},
    {'T', KIND(TIMESTAMP), ICE__TIMESTAMP, "a timestamp"},
    {'d', KIND(TIMESTAMP) | KIND(DATE), ICE__TIMESTAMP, "a date or timestamp"},
    {'c', KIND(TIMESTAMP) | KIND(TIME), ICE__TIMESTAMP, "a time or timestamp"},
    {'w', KIND(TIMESTAMP) | KIND(DATE) | KIND(TIME), ICE__TIMESTAMP, "a date, time or timestamp"},
    {'v', KIND(INTERVAL) | KIND(DURATION), ICE__DURATION, "an interval"},
};

static const ice__type *type_of_kind(ice__arena *arena, ice__kind kind) {
    if (kind == ICE__LIST) return ice__list_type(arena, ICE__TYPE(NULL));
    if (kind == ICE__MAP) return ice__map_type(arena, ICE__TYPE(NULL), ICE__TYPE(NULL));
    return &ice__simple_types[kind];
}

static ice_error *expect_one(ice__signature *call, size_t arg, const struct expectation *wanted) {
    ice__kind kind = call->args[arg]->type->kind;
    if (kind != ICE__NULL && !(wanted->kinds >> kind & 1))
        return ice__wrong_type(call, arg, wanted->words);
    if (kind != ICE__NULL && wanted->kinds != INTEGERS) return NULL;
    return ice__cast_argument(call, arg, type_of_kind(call->planner->arena, wanted->for_null));
}

ice_error *ice__expect(ice__signature *call, const char *letters) {
    for (size_t arg = 0; arg < call->arg_count; arg++, letters += letters[1] != '\0')
        for (size_t i = 0; i < ICE__COUNT(expectations); i++)
            if (expectations[i].letter == *letters)
                ICE__TRY(expect_one(call, arg, &expectations[i]));
    return NULL;
}

ice_error *ice__bind_as(ice__signature *call, ice__plain_function function) {
    ICE__TRY(ice__expect(call, function.letters));
    call->type = function.type ? function.type : call->args[0]->type;
    call->kernel = function.kernel;
    if (function.options) call->options = function.options;
    return NULL;
}

ice_error *ice__bind_plain(ice__signature *call) {
    ice__drop_absent(call, call->function->max_args == ICE__ANY_COUNT ? call->arg_count
                                                                      : call->function->min_args);
    return ice__bind_as(call, *(const ice__plain_function *)call->function->data);
}

void ice__drop_absent(ice__signature *call, size_t least) {
    while (call->arg_count > least && ice__term_is_null(call->args[call->arg_count - 1]))
        call->arg_count--;
}

ice_error *ice__default_argument(ice__signature *call, size_t arg, const ice__type *type,
                                 const void *value) {
    if (arg == call->arg_count) {
        const ice__term **args = ice__arena_alloc(call->planner->arena, arg + 1, sizeof(void *));
        ICE__NEED(args);
        call->args = memcpy(args, call->args, arg * sizeof(void *));
        call->arg_count++;
    } else if (!ice__term_is_null(call->args[arg])) {
        return NULL;
    }
    return ice__term_literal(call->planner, type, value, &call->args[arg]);
}

ice_error *ice__text_term(const ice__planner *planner, ice__string text, const ice__term **out) {
    return ice__term_literal(planner, ICE__TYPE(STRING), &text, out);
}

ice_error *ice__set_options(ice__signature *call, const void *options, size_t size) {
    ICE__NEED(call->options = ice__arena_copy(call->planner->arena, options, 1, size));
    return NULL;
}

ice_error *ice__unify_with_items(ice__signature *call) {
    bool is_map = call->args[0]->type->kind == ICE__MAP;
    const ice__type *item = ice__item_type(call->args[0]->type);
    const ice__term *both[] = {NULL, call->args[1]};
    ICE__TRY(
        ice__term_column(call->planner, 0, is_map ? item->children.fields[0].type : item, both));
    ICE__TRY(ice__terms_unify(call->planner, both, 2));
    call->args[1] = both[1];
    if (!is_map)
        return ice__cast_argument(call, 0, ice__list_type(call->planner->arena, both[0]->type));
    return ice__cast_argument(
        call, 0, ice__map_type(call->planner->arena, both[0]->type, item->children.fields[1].type));
}
