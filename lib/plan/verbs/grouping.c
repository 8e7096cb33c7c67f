/* The verbs that give a row for each group. */
#include "plan/catalog.h"

static ice_error *bind_group_by(ice__scope *scope, const ice_expr *arguments, ice__relation *out) {
    ice__named_terms keys = {0};
    ICE__TRY(ice__bind_columns(scope, arguments, &keys));
    out->group_keys = arguments;
    return ice__pass_columns(scope, scope->inputs[0]->node, out);
}

static ice_error *bind_having(ice__scope *scope, const ice_expr *arguments, ice__relation *out) {
    if (!scope->inputs[0]->group_keys) return ice__fail(ICE_INVALID, "must follow group_by");
    ice__term_list predicates = {0};
    ICE__TRY(ice__bind_predicates(scope, arguments, &predicates));
    ICE__TRY(ice__keep_grouping(scope, out));
    return ice__scope_join_lists(scope, out->having, arguments, &out->having);
}

/* Splits expressions over aggregates into the aggregates and what is computed from them. */
typedef struct splitter {
    const ice__scope *scope;
    ice__terms keys;
    ice__term_list aggregates;
} splitter;

static ice_error *split_term(void *context, const ice__term *term, const ice__term **out) {
    splitter *self = context;
    const ice__planner *planner = &self->scope->planner;
    for (size_t i = 0; i < self->keys.count; i++) {
        if (ice__term_equal(term, self->keys.items[i]))
            return ice__term_column(planner, i, term->type, out);
    }
    if (term->kind == ICE__TERM_COLUMN)
        return ice__fail(ICE_INVALID, "column \"%s\" is neither a key nor inside an aggregate",
                         self->scope->inputs[0]->node->schema.fields[term->index].name);
    if (term->kind != ICE__TERM_AGGREGATE) return NULL;
    size_t position = 0;
    ICE__TRY(ice__term_list_intern(planner->arena, &self->aggregates, term, &position));
    return ice__term_column(planner, self->keys.count + position, term->type, out);
}

/* Makes the group node. Keys and arguments may themselves hold windows or subqueries. */
static ice_error *lower_group(const ice__scope *scope, ice__named_terms keys,
                              ice__term_list aggregates, const ice__node **out) {
    ice__arena *arena = scope->planner.arena;
    ice__term_list operands = {0};
    ICE__TRY(ice__term_list_add_all(arena, &operands, ice__terms_of(keys.terms)));
    for (size_t i = 0; i < aggregates.count; i++) {
        const ice__term *aggregate = aggregates.items[i];
        ICE__TRY(ice__term_list_add_all(arena, &operands, aggregate->args));
        ICE__TRY(ice__term_list_add_all(arena, &operands, aggregate->order));
        if (aggregate->where) ICE__TRY(ice__term_list_add(arena, &operands, aggregate->where));
    }
    const ice__node *input = scope->inputs[0]->node;
    ice__terms lowered = ice__terms_of(operands);
    ICE__TRY(ice__lower_rowwise(scope, &input, &lowered));

    size_t next = keys.terms.count;
    for (size_t i = 0; input != scope->inputs[0]->node && i < aggregates.count; i++) {
        ice__term draft = *aggregates.items[i];
        draft.args.items = lowered.items + next;
        draft.order.items = draft.args.items + draft.args.count;
        next += draft.args.count + draft.order.count;
        if (draft.where) draft.where = lowered.items[next++];
        ICE__TRY(ice__term_make(&scope->planner, &draft, &aggregates.items[i]));
    }
    ice__node group = {ICE__GROUP, .keys = {lowered.items, keys.terms.count},
                       .terms = ice__terms_of(aggregates)};
    return ice__node_over(&scope->planner, input, group, out);
}

/* Gives `columns`, which are over keys and aggregates, for the groups where `having` holds. */
static ice_error *lower_aggregation(const ice__scope *scope, ice__named_terms keys,
                                    ice__named_terms columns, ice__terms having,
                                    ice__relation *out) {
    const ice__planner *planner = &scope->planner;
    splitter split = {scope, ice__terms_of(keys.terms)};
    ice__terms results = ice__terms_of(columns.terms);
    ICE__TRY(ice__note_origins(scope, results, results.count, out));
    ICE__TRY(ice__terms_rewrite(planner, results, split_term, &split, &results));
    ICE__TRY(ice__terms_rewrite(planner, having, split_term, &split, &having));

    const ice__node *node = NULL;
    ICE__TRY(lower_group(scope, keys, split.aggregates, &node));
    ICE__TRY(ice__lower_rowwise(scope, &node, &having));
    if (having.count)
        ICE__TRY(ice__node_over(planner, node, (ice__node){ICE__FILTER, .terms = having}, &node));
    ICE__TRY(ice__lower_rowwise(scope, &node, &results));
    return ice__node_over(planner, node,
                          (ice__node){ICE__PROJECT, .terms = results, .names = columns.names},
                          &out->node);
}

static ice_error *bind_agg(ice__scope *scope, const ice_expr *arguments, ice__relation *out) {
    const ice__relation *input = scope->inputs[0];
    ice__named_terms keys = {0}, columns = {0};
    ice__term_list having = {0};
    ICE__TRY(ice__bind_columns(scope, input->group_keys, &keys));
    ICE__TRY(ice__bind_columns(scope, ice__expr_option(arguments, "by"), &keys));
    for (size_t i = 0; i < keys.terms.count; i++)
        ICE__TRY(
            ice__named_add(scope->planner.arena, &columns, keys.names[i], keys.terms.items[i]));
    ICE__TRY(ice__bind_columns(scope, arguments, &columns));
    if (!columns.terms.count) return ice__fail(ICE_INVALID, "needs a key or an aggregate");
    ICE__TRY(ice__bind_predicates(scope, input->having, &having));
    ICE__TRY(ice__bind_predicates(scope, ice__expr_option(arguments, "having"), &having));
    return lower_aggregation(scope, keys, columns, ice__terms_of(having), out);
}

/* keep=None: the key occurs once. */
static ice_error *occurs_once(const ice__planner *planner, ice__term_list *having) {
    const ice__term *count = NULL, *one = NULL;
    ICE__TRY(ice__term_call(planner, "count", (ice__terms){0}, &count));
    ICE__TRY(ice__term_literal(planner, ICE__TYPE(INT64), &(int64_t){1}, &one));
    ICE__TRY(ice__term_call(planner, "eq", ICE__TERMS(count, one), &count));
    return ice__term_list_add(planner->arena, having, count);
}

static ice_error *bind_distinct(ice__scope *scope, const ice_expr *arguments, ice__relation *out) {
    const ice__planner *planner = &scope->planner;
    const ice__node *input = scope->inputs[0]->node;
    const ice_expr *on = ice__expr_option(arguments, "on"),
                   *keep = ice__expr_option(arguments, "keep");
    const char *which = "first";
    ICE__TRY(ice__expr_text(keep, "keep=", &which));
    if (strcmp(which, "first") != 0 && strcmp(which, "last") != 0)
        return ice__fail(ICE_INVALID, "keep= must be \"first\", \"last\" or None, not \"%s\"",
                         which);

    ice__named_terms keys = {0}, columns = {0};
    ice__term_list all = {0}, having = {0};
    const ice__term *with_nulls = NULL;
    ICE__TRY(ice__term_literal(planner, ICE__TYPE(BOOL), &(uint8_t){1}, &with_nulls));
    ICE__TRY(ice__node_columns(planner, input, &all));
    if (ice__expr_is_absent(on))
        keys.terms = all;
    else
        ICE__TRY(ice__bind_columns(scope, on, &keys));
    for (size_t i = 0; i < all.count; i++) {
        const ice__term *column = all.items[i];
        bool is_key = keys.terms.items == all.items;
        for (size_t k = 0; !is_key && k < keys.terms.count; k++)
            is_key = ice__term_equal(column, keys.terms.items[k]);
        if (!is_key)
            ICE__TRY(ice__term_call(planner, which, ICE__TERMS(column, with_nulls), &column));
        ICE__TRY(ice__named_add(planner->arena, &columns, input->schema.fields[i].name, column));
    }
    if (keep && ice__expr_is_absent(keep)) ICE__TRY(occurs_once(planner, &having));
    ICE__TRY(lower_aggregation(scope, keys, columns, ice__terms_of(having), out));
    return ice__pass_columns(scope, out->node, out);
}

ice__verb_family ice__grouping_verbs = {
    {"group_by", 1, NULL, false, bind_group_by},
    {"having", 1, NULL, true, bind_having},
    {"agg", 1, "by,having", true, bind_agg},
    {"distinct", 1, "on,keep", false, bind_distinct},
    {0},
};
