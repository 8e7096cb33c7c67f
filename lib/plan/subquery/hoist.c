/* Replaces subqueries by joins. */
#include "plan/conditions.h"
#include "plan/subquery/subquery.h"

typedef struct hoister {
    const ice__scope *scope;
    const ice__planner *planner;
    const ice__node *node;
    bool takes_outer_values;
    ice__memo done;
} hoister;

/* Appends one join, whose last column is the result. */
static ice_error *join_with(hoister *self, ice__join_kind kind, const ice__node *right,
                            ice__terms conditions, const ice__term **out) {
    ICE__TRY(ice__node_join(self->planner, kind, self->node, right, conditions, &self->node));
    return ice__node_column(self->planner, self->node, self->node->schema.count - 1, out);
}

/* Turns terms of a decorrelated subquery into ones over its join with the node. */
static ice_error *over_join(const hoister *self, ice__terms values, const ice__node *right,
                            ice__terms *terms) {
    ice__term_list replacements = {0};
    ICE__TRY(ice__term_list_add_all(self->planner->arena, &replacements, values));
    for (size_t i = 0; i < right->schema.count; i++) {
        const ice__term *column = NULL;
        ICE__TRY(ice__term_column(self->planner, self->node->schema.count + i,
                                  right->schema.fields[i].type, &column));
        ICE__TRY(ice__term_list_add(self->planner->arena, &replacements, column));
    }
    return ice__terms_substitute(self->planner, *terms, ice__terms_of(replacements), terms);
}

static ice_error *join_decorrelated(hoister *self, ice__join_kind kind,
                                    const ice__decorrelated *inner, ice__terms values,
                                    const ice__term **out) {
    ice__terms conditions = ice__terms_of(inner->conditions);
    ICE__TRY(over_join(self, values, inner->node, &conditions));
    return join_with(self, kind, inner->node, conditions, out);
}

static ice_error *hoist_scalar(hoister *self, ice__decorrelated *inner, ice__terms values,
                               const ice__term **out) {
    const ice__planner *planner = self->planner;
    ice__terms result = ice__terms_of(inner->columns);
    bool is_guarded = !inner->allows_no_row && (result.items[0]->kind != ICE__TERM_COLUMN ||
                                                result.items[0]->index < values.count);
    const ice__term *has_row = NULL;
    if (is_guarded) {
        ICE__TRY(ice__term_literal(planner, ICE__TYPE(BOOL), &(uint8_t){1}, &has_row));
        ICE__TRY(ice__node_extend(planner, inner->node, ICE__TERMS(has_row), &inner->node));
    }
    ICE__TRY(over_join(self, values, inner->node, &result));
    ICE__TRY(join_decorrelated(self, ICE__JOIN_SINGLE, inner, values, &has_row));
    *out = result.items[0];
    if (!is_guarded) return NULL;
    const ice__term *null = NULL;
    ICE__TRY(ice__term_literal(planner, (*out)->type, NULL, &null));
    return ice__term_call(planner, "cases", ICE__TERMS(has_row, *out, null), out);
}

static ice_error *hoist_plain_isin(hoister *self, const ice__node *right, const ice__term *sought,
                                   const ice__term **out) {
    const ice__planner *planner = self->planner;
    const ice__term *value = NULL, *equal = NULL;
    if (sought->kind != ICE__TERM_COLUMN) {
        ICE__TRY(ice__node_extend(planner, self->node, ICE__TERMS(sought), &self->node));
        ICE__TRY(ice__node_column(planner, self->node, self->node->schema.count - 1, &sought));
    }
    ICE__TRY(ice__term_column(planner, self->node->schema.count, sought->type, &value));
    ICE__TRY(ice__term_call(planner, "eq", ICE__TERMS(sought, value), &equal));
    return join_with(self, ICE__JOIN_MARK, right, ICE__TERMS(equal), out);
}

/* True if an equal row exists, and otherwise NULL if one exists that might have been equal. */
static ice_error *hoist_two_step_isin(hoister *self, const ice__decorrelated *inner,
                                      ice__terms values, const ice__term *sought,
                                      const ice__term **out) {
    const ice__planner *planner = self->planner;
    const ice__term *found[2], *null = NULL;
    for (size_t step = 0; step < 2; step++) {
        ice__terms conditions = ice__terms_of(inner->conditions),
                   value = ice__terms_of(inner->columns);
        ice__term_list all = {0};
        const ice__term *equal = NULL;
        ICE__TRY(over_join(self, values, inner->node, &conditions));
        ICE__TRY(over_join(self, values, inner->node, &value));
        ICE__TRY(ice__term_call(planner, "eq", ICE__TERMS(sought, value.items[0]), &equal));
        if (step) ICE__TRY(ice__term_call(planner, "isnull", ICE__TERMS(equal), &equal));
        ICE__TRY(ice__term_list_add_all(planner->arena, &all, conditions));
        ICE__TRY(ice__term_list_add(planner->arena, &all, equal));
        ICE__TRY(join_with(self, ICE__JOIN_EXISTS, inner->node, ice__terms_of(all), &found[step]));
    }
    ICE__TRY(ice__term_literal(planner, ICE__TYPE(BOOL), NULL, &null));
    ICE__TRY(ice__term_call(planner, "and", ICE__TERMS(found[1], null), out));
    return ice__term_call(planner, "or", ICE__TERMS(found[0], *out), out);
}

static ice_error *hoist_one(hoister *self, const ice__subquery *subquery, ice__terms args,
                            const ice__term **out) {
    ice__terms values = {args.items, subquery->outer_count};
    const ice__term *sought = args.count > values.count ? args.items[values.count] : NULL;
    if (!values.count && sought && sought->type->kind != ICE__NULL)
        return hoist_plain_isin(self, subquery->node, sought, out);
    if (!values.count && !sought && subquery->kind != ICE__EXISTS_SUBQUERY)
        return join_with(self, ICE__JOIN_SINGLE, subquery->node, (ice__terms){0}, out);
    ice__decorrelated inner;
    ICE__TRY(ice__decorrelate(self->planner, subquery, self->node, values, &inner));
    if (sought) return hoist_two_step_isin(self, &inner, values, sought, out);
    if (subquery->kind == ICE__SCALAR_SUBQUERY) return hoist_scalar(self, &inner, values, out);
    return join_decorrelated(self, ICE__JOIN_EXISTS, &inner, values, out);
}

static ice_error *check_arguments(ice__terms args) {
    for (size_t i = 0; i < args.count; i++) {
        unsigned plain = 1U << ICE__TERM_COLUMN | 1U << ICE__TERM_CONSTANT | 1U << ICE__TERM_CALL;
        if (ice__term_has(args.items[i], ICE__TERM_LAMBDA))
            plain |= 1U << ICE__TERM_LAMBDA | 1U << ICE__TERM_PARAMETER;
        if (args.items[i]->kinds & ~plain)
            return ice__fail(ICE_UNSUPPORTED,
                             "a subquery cannot take a lambda's parameter or a fold's state");
    }
    return NULL;
}

static ice_error *hoist_term(void *context, const ice__term *term, const ice__term **out) {
    hoister *self = context;
    if (!ice__term_has(term, ICE__TERM_SUBQUERY)) *out = term;
    if (term->kind != ICE__TERM_SUBQUERY) return NULL;
    const ice__subquery *subquery = term->detail;
    if (subquery->kind == ICE__OUTER_VALUE && !self->takes_outer_values) return NULL;
    if ((*out = ice__memo_get(&self->done, term->digest))) return NULL;
    /* What is sought may be a window's result, or another subquery's. */
    ice__terms args;
    bool took_outer_values = self->takes_outer_values;
    self->takes_outer_values = true;
    ICE__TRY(ice__terms_rewrite(self->planner, term->args, hoist_term, self, &args));
    self->takes_outer_values = took_outer_values;
    ICE__TRY(ice__lower_rowwise(self->scope, &self->node, &args));
    ICE__TRY(check_arguments(args));
    ICE__TRY(hoist_one(self, subquery, args, out));
    return ice__memo_put(&self->done, term->digest, *out);
}

static ice_error *find_outer_value(void *found, const ice__term *term, const ice__term **out) {
    if (term->kind != ICE__TERM_SUBQUERY) return NULL;
    const ice_expr *column = ice__placeholder_column(((const ice__subquery *)term->detail)->node);
    if (column) *(const ice_expr **)found = column;
    *out = term;
    return NULL;
}

/* A filter on nothing but another table's columns is a slip, and not the start of a subquery. */
static ice_error *check_reads_input(const ice__planner *planner, ice__terms terms) {
    const ice_expr *outer = NULL;
    for (size_t i = 0; i < terms.count; i++) {
        if (ice__term_has(terms.items[i], ICE__TERM_COLUMN)) return NULL;
    }
    ICE__TRY(ice__terms_rewrite(planner, terms, find_outer_value, (void *)&outer, &terms));
    return outer ? ice__fail(ICE_INVALID,
                             "column \"%s\" belongs to another table; join that table first",
                             outer->name)
                 : NULL;
}

ice_error *ice__hoist_subqueries(const ice__scope *scope, const ice__node **node,
                                 ice__terms *terms) {
    hoister self = {scope, &scope->planner, *node, .done = {scope->planner.arena}};
    /* Outer values go last, so that the other joins need not carry them. */
    ICE__TRY(ice__terms_rewrite(self.planner, *terms, hoist_term, &self, terms));
    /* In SQL, which has no verb's input, a subquery says what it is. */
    if (scope->input_count && scope->inputs[0]->table)
        ICE__TRY(check_reads_input(self.planner, *terms));
    self.takes_outer_values = true;
    ICE__TRY(ice__terms_rewrite(self.planner, *terms, hoist_term, &self, terms));
    *node = self.node;
    return NULL;
}
