/* The fold verb: finding each state's type, and lowering. */
#include "plan/catalog.h"

/* A decimal may gain a digit a round until it has them all. */
#define MOST_WIDENINGS (2 * ICE__MAX_DECIMAL_DIGITS)

typedef struct fold {
    const ice_expr *const *steps; /* each is step(name, start, next) */
    size_t count;
    const ice__type **types;
    const ice__term **starts, **nexts;
} fold;

static const char *state_name(const fold *self, size_t state) {
    return self->steps[state]->items[0]->name;
}

static ice_error *bind_start(const ice__scope *scope, fold *self, size_t state) {
    ice__scope inner = *scope;
    inner.no_aggregates = "a fold's start";
    inner.checked = &(ice__memo){.arena = scope->planner.arena};
    ICE__TRY(ice__bind(&inner, self->steps[state]->items[1], &self->starts[state]));
    const ice__type *type = self->starts[state]->type;
    self->types[state] = ice__is_float(type)                                  ? ICE__TYPE(FLOAT64)
                         : ice__is_integer(type) && type->kind != ICE__UINT64 ? ICE__TYPE(INT64)
                                                                              : type;
    return NULL;
}

static ice_error *bind_next(const ice__scope *scope, fold *self, size_t state, bool *widened) {
    const ice__type *wider = NULL;
    ICE__TRY(ice__bind(scope, self->steps[state]->items[2], &self->nexts[state]));
    ICE__TRY(
        ice__common_type(&scope->planner, self->types[state], self->nexts[state]->type, &wider));
    *widened |= !ice__type_equal(wider, self->types[state]);
    self->types[state] = wider;
    return NULL;
}

/* Checks the steps with the states' present types, and widens those to hold what the steps give. */
static ice_error *bind_nexts(const ice__scope *scope, fold *self, bool *widened) {
    ice__local *states = NULL;
    ICE__NEW(states, scope->planner.arena, self->count);
    for (size_t i = 0; i < self->count; i++) {
        states[i] =
            (ice__local){state_name(self, i), .next = i + 1 < self->count ? &states[i + 1] : NULL};
        ICE__TRY(ice__term_make(&scope->planner, &(ice__term){ICE__TERM_STATE, self->types[i], i},
                                &states[i].term));
    }
    ice__scope inner = *scope;
    inner.states = states;
    inner.no_aggregates = "a fold's step";
    inner.checked = &(ice__memo){.arena = scope->planner.arena};
    for (size_t i = 0; i < self->count; i++)
        ICE__TRY(ice__error_in(bind_next(&inner, self, i, widened), "%s", state_name(self, i)));
    return NULL;
}

static ice_error *bind_states(const ice__scope *scope, const ice_expr *steps, fold *self) {
    *self = (fold){(const ice_expr *const *)steps->items, steps->count};
    if (!self->count) return ice__fail(ICE_INVALID, "needs at least one state");
    ICE__NEED(self->types = ice__arena_alloc(scope->planner.arena, self->count, sizeof(void *)));
    ICE__NEED(self->starts = ice__arena_alloc(scope->planner.arena, self->count, sizeof(void *)));
    ICE__NEED(self->nexts = ice__arena_alloc(scope->planner.arena, self->count, sizeof(void *)));
    for (size_t i = 0; i < self->count; i++) {
        const ice_expr *step = self->steps[i];
        if (!ice__expr_calls(step, "step") || step->count != 3 ||
            step->items[0]->value.type != ICE__TYPE(STRING))
            return ice__fail(ICE_INVALID, "each state needs a name, a start and a step");
        ICE__TRY(ice__error_in(bind_start(scope, self, i), "%s", state_name(self, i)));
    }
    for (unsigned round = 0; round < MOST_WIDENINGS; round++) {
        bool widened = false;
        ICE__TRY(bind_nexts(scope, self, &widened));
        if (!widened) return NULL;
    }
    return ice__fail(ICE_TYPE, "a state's type widens with every step; cast the step to one type");
}

static ice_error *bind_fold(ice__scope *scope, const ice_expr *arguments, ice__relation *out) {
    const ice__planner *planner = &scope->planner;
    const ice__relation *input = scope->inputs[0];
    if (input->having)
        return ice__fail(ICE_INVALID, "cannot follow having; filter its result instead");
    fold states;
    ice__named_terms columns = {0};
    ice__term_list all = {0};
    ICE__TRY(ice__bind_columns(scope, input->group_keys, &columns));
    ICE__TRY(bind_states(scope, arguments, &states));
    size_t key_count = columns.terms.count;
    ICE__TRY(ice__note_origins(scope, ice__terms_of(columns.terms), key_count + states.count, out));

    for (size_t i = 0; i < states.count; i++) {
        ICE__TRY(
            ice__term_cast(planner, states.starts[i], states.types[i], false, &states.starts[i]));
        ICE__TRY(
            ice__term_cast(planner, states.nexts[i], states.types[i], false, &states.nexts[i]));
        ICE__TRY(ice__named_add(planner->arena, &columns, state_name(&states, i), states.nexts[i]));
    }
    ICE__TRY(ice__term_list_add_all(planner->arena, &all, ice__terms_of(columns.terms)));
    ICE__TRY(
        ice__term_list_add_all(planner->arena, &all, (ice__terms){states.starts, states.count}));
    ICE__TRY(ice__bind_order(scope, input->group_order, &all));
    const ice__node *node = input->node;
    ice__terms terms = ice__terms_of(all);
    ICE__TRY(ice__lower_rowwise(scope, &node, &terms));

    size_t order_at = key_count + 2 * states.count;
    ice__node draft = {ICE__FOLD,
                       .keys = {terms.items, key_count},
                       .terms = {terms.items + key_count, states.count},
                       .starts = {terms.items + key_count + states.count, states.count},
                       .order = {terms.items + order_at, terms.count - order_at},
                       .names = columns.names};
    return ice__node_over(planner, node, draft, &out->node);
}

ice__verb_family ice__fold_verbs = {
    {"fold", 1, NULL, true, bind_fold},
    {0},
};
