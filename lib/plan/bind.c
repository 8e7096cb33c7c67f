/* From expressions to terms. */
#include "plan/catalog.h"
#include "plan/recall.h"
#include "plan/resolve.h"
#include "plan/user_function.h"

/* A shallow expression is quicker to check again than to look up. */
#define REMEMBERED_DEPTH 4

#define AGGREGATE_OPTIONS "where,order_by,distinct"

ice_error *ice__named_add(ice__arena *arena, ice__named_terms *list, const char *name,
                          const ice__term *term) {
    size_t count = list->terms.count, capacity = list->terms.capacity;
    ICE__TRY(ice__term_list_add(arena, &list->terms, term));
    if (list->terms.capacity != capacity) {
        const char **names = NULL;
        ICE__NEW(names, arena, list->terms.capacity);
        for (size_t i = 0; i < count; i++) names[i] = list->names[i];
        list->names = names;
    }
    list->names[count] = name;
    return NULL;
}

const ice__local *ice__local_find(const ice__local *locals, const char *name) {
    while (locals && strcmp(locals->name, name) != 0) locals = locals->next;
    return locals;
}

ice_error *ice__blame(const ice__scope *scope, const ice_expr *call, ice_error *error) {
    if (!error || error->is_static) return error;
    if (!scope->result->blamed) scope->result->blamed = ice__scope_keep(scope, call);
    ice__buffer operands = {0};
    for (size_t i = 0; ice__expr_argument(call, i) && i < 4; i++) {
        const char *name = "?";
        ice_error_free(ice__default_name(scope, ice__expr_argument(call, i), &name));
        ice__buffer_format(&operands, "%s%.120s", i ? ", " : "", name ? name : "?");
    }
    error = ice__error_in(error, "%s(%s)", call->name, ice__buffer_text(&operands));
    ice__buffer_free(&operands);
    return error;
}

static void release_expr(void *expr) { ice_expr_release(expr); }

const ice_expr *ice__scope_keep(const ice__scope *scope, const ice_expr *expr) {
    ice_error *error = ice__arena_defer(scope->planner.arena, release_expr, ice_expr_retain(expr));
    ice_error_free(error);
    return error ? NULL : expr;
}

/* A list among the arguments is spread out, and so is a selector. */
static ice_error *bind_operand(const ice__scope *scope, const ice_expr *expr,
                               ice__term_list *args) {
    ice__arena *arena = scope->planner.arena;
    const ice__form *form = expr->kind == ICE__EXPR_CALL ? ice__form_find(expr->name) : NULL;
    if (form && !form->bind) {
        ice__named_terms columns = {0};
        ICE__TRY(form->expand(scope, expr, &columns));
        return ice__term_list_add_all(arena, args, ice__terms_of(columns.terms));
    }
    if (expr->kind == ICE__EXPR_LIST) {
        for (size_t i = 0; i < expr->count; i++)
            ICE__TRY(bind_operand(scope, expr->items[i], args));
        return NULL;
    }
    const ice__term *term = NULL;
    ICE__TRY(ice__bind(scope, expr, &term));
    return ice__term_list_add(arena, args, term);
}

static ice_error *bind_keyword(const ice__scope *scope, const ice_expr *call,
                               const ice__function *function, const ice_expr *option,
                               ice__term_list *args) {
    size_t position = ice__keyword_position(function->parameters, option->name);
    if (position == ICE__NONE) {
        if (function->stage == ICE__AGGREGATE &&
            ice__keyword_position(AGGREGATE_OPTIONS, option->name) != ICE__NONE)
            return NULL;
        return ice__blame(scope, call,
                          ice__fail(ICE_INVALID, "has no option \"%s\"", option->name));
    }
    const ice_expr *value = option->items[0];
    if (ice__expr_is_absent(value) && position >= function->min_args) return NULL;
    if (value->kind == ICE__EXPR_LIST && position == args->count)
        return bind_operand(scope, value, args);
    const ice__term *null = NULL;
    ICE__TRY(ice__term_literal(&scope->planner, ICE__TYPE(NULL), NULL, &null));
    while (args->count <= position) ICE__TRY(ice__term_list_add(scope->planner.arena, args, null));
    return ice__bind(scope, value, &args->items[position]);
}

static ice_error *bind_arguments(const ice__scope *scope, const ice_expr *call,
                                 const ice__function *function, ice__term_list *args) {
    for (size_t i = 0; i < call->count; i++) {
        const ice_expr *item = call->items[i];
        bool counted = item->kind == ICE__EXPR_ROWS && function->stage == ICE__AGGREGATE;
        if (item->kind != ICE__EXPR_OPTION && !counted) ICE__TRY(bind_operand(scope, item, args));
    }
    for (size_t i = 0; i < call->count; i++) {
        if (call->items[i]->kind == ICE__EXPR_OPTION)
            ICE__TRY(bind_keyword(scope, call, function, call->items[i], args));
    }
    return NULL;
}

static ice_error *bind_where(const ice__scope *scope, const ice_expr *where,
                             const ice__term **out) {
    ice__term_list parts = {0};
    if (!ice__expr_is_absent(where)) ICE__TRY(ice__bind_predicates(scope, where, &parts));
    *out = parts.count ? parts.items[0] : NULL;
    for (size_t i = 1; i < parts.count; i++)
        ICE__TRY(ice__term_call(&scope->planner, "and", ICE__TERMS(*out, parts.items[i]), out));
    return NULL;
}

typedef struct aggregate_options {
    const ice__planner *planner;
    const ice__term *where;
    bool distinct;
} aggregate_options;

/* A function may be short for an expression over several aggregates, which all get the options. */
static ice_error *apply_options(void *context, const ice__term *term, const ice__term **out) {
    const aggregate_options *options = context;
    if (term->kind != ICE__TERM_AGGREGATE) return NULL;
    ice__term draft = *term;
    draft.distinct |= options->distinct;
    if (options->where && draft.where)
        ICE__TRY(ice__term_call(options->planner, "and", ICE__TERMS(options->where, draft.where),
                                &draft.where));
    else if (options->where)
        draft.where = options->where;
    return ice__term_make(options->planner, &draft, out);
}

ice_error *ice__restrict_aggregates(const ice__scope *scope, const ice_expr *predicates,
                                    const ice__term **term) {
    if (!ice__term_has(*term, ICE__TERM_AGGREGATE))
        return ice__fail(ICE_INVALID, "where applies to an aggregate");
    aggregate_options options = {&scope->planner};
    ICE__TRY(bind_where(scope, predicates, &options.where));
    return ice__term_rewrite(&scope->planner, *term, apply_options, &options, term);
}

static ice_error *bind_aggregate(const ice__scope *scope, const ice_expr *call,
                                 const ice__function *function, const ice__term **out) {
    ICE__TRY(ice__bind_foreign_aggregate(scope, call, out));
    if (*out) return NULL;
    ice__term_list args = {0}, order = {0};
    const ice_expr *first = ice__expr_argument(call, 0);
    if (ice__expr_calls(call, "nunique") && (!first || first->kind == ICE__EXPR_ROWS)) {
        function = ice__function_find("nunique_rows");
        ICE__TRY(ice__node_columns(&scope->planner, scope->inputs[0]->node, &args));
    }
    ICE__TRY(bind_arguments(scope, call, function, &args));

    if (function->flags & ICE__TAKES_ORDER) {
        const ice_expr *keys = ice__expr_option(call, "order_by");
        if (ice__expr_is_absent(keys))
            keys = scope->input_count ? scope->inputs[0]->group_order : NULL;
        ICE__TRY(ice__bind_order(scope, keys, &order));
    }
    aggregate_options options = {&scope->planner};
    ICE__TRY(bind_where(scope, ice__expr_option(call, "where"), &options.where));
    ICE__TRY(ice__expr_bool(ice__expr_option(call, "distinct"), "distinct=", &options.distinct));
    ICE__TRY(ice__blame(scope, call,
                        ice__term_apply(&scope->planner, function, ice__terms_of(args),
                                        ice__terms_of(order), out)));
    if (!options.where && !options.distinct) return NULL;
    return ice__term_rewrite(&scope->planner, *out, apply_options, &options, out);
}

static ice_error *bind_call(const ice__scope *scope, const ice_expr *call, const ice__term **out) {
    ICE__TRY(ice__recall(scope, call, out));
    if (*out) return NULL;
    const ice__form *form =
        ice__expr_calls(call, "sql") ? scope->context->sql : ice__form_find(call->name);
    if (form && !form->bind) {
        ice__named_terms columns = {0};
        ICE__TRY(form->expand(scope, call, &columns));
        if (columns.terms.count != 1)
            return ice__fail(ICE_INVALID, "a selector gives %zu columns where one is needed",
                             columns.terms.count);
        *out = columns.terms.items[0];
    } else if (form) {
        ICE__TRY(form->bind(scope, call, out));
    }
    if (*out) return NULL;

    const ice__function *function =
        call->function ? &call->function->row : ice__function_find(call->name);
    if (!function) return ice__fail(ICE_UNSUPPORTED, "Icefold has no function \"%s\"", call->name);
    if (function->stage != ICE__SCALAR && scope->no_aggregates)
        return ice__blame(
            scope, call,
            ice__fail(ICE_INVALID, "%s is not allowed in %s",
                      function->stage == ICE__AGGREGATE ? "an aggregate" : "a window function",
                      scope->no_aggregates));
    if (function->stage == ICE__AGGREGATE) return bind_aggregate(scope, call, function, out);
    ice__term_list args = {0};
    ICE__TRY(bind_arguments(scope, call, function, &args));
    return ice__blame(
        scope, call,
        ice__term_apply(&scope->planner, function, ice__terms_of(args), (ice__terms){0}, out));
}

static ice_error *bind_call_once(const ice__scope *scope, const ice_expr *call,
                                 const ice__term **out) {
    bool remembered = scope->checked && call->depth >= REMEMBERED_DEPTH && call->references > 1;
    const ice__term *term = remembered ? ice__memo_get(scope->checked, ice__memo_key(call)) : NULL;
    if (!term) {
        ICE__TRY(bind_call(scope, call, &term));
        if (remembered) ICE__NEED(ice__scope_keep(scope, call));
        if (remembered) ICE__TRY(ice__memo_put(scope->checked, ice__memo_key(call), term));
    }
    *out = term;
    return NULL;
}

ice_error *ice__bind(const ice__scope *scope, const ice_expr *expr, const ice__term **out) {
    if (!expr) return ice__fail(ICE_INVALID, "an argument is missing");
    switch (expr->kind) {
    case ICE__EXPR_COLUMN: return ice__bind_column(scope, expr, out);
    case ICE__EXPR_LITERAL: return ice__term_constant(&scope->planner, &expr->value, out);
    case ICE__EXPR_CALL: return bind_call_once(scope, expr, out);
    case ICE__EXPR_ALIAS: return ice__bind(scope, expr->items[0], out);
    case ICE__EXPR_LIST: {
        ice__term_list items = {0};
        ICE__TRY(bind_operand(scope, expr, &items));
        return ice__term_call(&scope->planner, "array", ice__terms_of(items), out);
    }
    case ICE__EXPR_ROWS:
        return ice__fail(ICE_INVALID, "a whole table stands where a value is needed");
    case ICE__EXPR_OPTION:
        return ice__fail(ICE_INVALID, "%s= stands where a value is needed", expr->name);
    default: return ice__error_copy(expr->error);
    }
}

/* Each column of a table that the input derives from: `joined.select(left, right.x)`. */
static ice_error *bind_whole_table(const ice__scope *scope, const ice_table *table,
                                   ice__named_terms *out) {
    const ice__relation *relation = NULL;
    ICE__TRY(ice__scope_use(scope, table, &relation));
    for (size_t i = 0; i < relation->node->schema.count; i++) {
        ice_expr column = {.kind = ICE__EXPR_COLUMN,
                           .name = relation->node->schema.fields[i].name,
                           .table = (ice_table *)table};
        ICE__TRY(ice__bind_columns(scope, &column, out));
    }
    return NULL;
}

ice_error *ice__bind_columns(const ice__scope *scope, const ice_expr *exprs,
                             ice__named_terms *out) {
    if (!exprs || exprs->kind == ICE__EXPR_OPTION) return NULL;
    if (exprs->kind == ICE__EXPR_ROWS) return bind_whole_table(scope, exprs->table, out);
    if (exprs->kind == ICE__EXPR_LIST) {
        for (size_t i = 0; i < exprs->count; i++)
            ICE__TRY(ice__bind_columns(scope, exprs->items[i], out));
        return NULL;
    }
    const ice__form *form = exprs->kind == ICE__EXPR_CALL ? ice__form_find(exprs->name) : NULL;
    if (form && form->expand) return form->expand(scope, exprs, out);
    const ice__term *term = NULL;
    const char *name = NULL;
    ICE__TRY(ice__bind(scope, exprs, &term));
    ICE__TRY(ice__default_name(scope, exprs, &name));
    return ice__named_add(scope->planner.arena, out, name, term);
}

ice_error *ice__bind_order(const ice__scope *scope, const ice_expr *exprs, ice__term_list *out) {
    ice__named_terms keys = {0};
    ICE__TRY(ice__bind_columns(scope, exprs, &keys));
    for (size_t i = 0; i < keys.terms.count; i++) {
        const ice__term *key = keys.terms.items[i];
        if (key->kind != ICE__TERM_SORT_KEY)
            ICE__TRY(ice__term_make(
                &scope->planner,
                &(ice__term){ICE__TERM_SORT_KEY, key->type, .args = ICE__TERMS(key)}, &key));
        ICE__TRY(ice__term_list_add(scope->planner.arena, out, key));
    }
    return NULL;
}

ice_error *ice__bind_predicates(const ice__scope *scope, const ice_expr *exprs,
                                ice__term_list *out) {
    ice__named_terms predicates = {0};
    ICE__TRY(ice__bind_columns(scope, exprs, &predicates));
    for (size_t i = 0; i < predicates.terms.count; i++) {
        const ice__term *predicate = predicates.terms.items[i];
        if (predicate->type->kind > ICE__BOOL)
            return ice__fail(ICE_TYPE, "%s is %s, where a boolean is needed", predicates.names[i],
                             ice__type_name(scope->planner.arena, predicate->type));
        ICE__TRY(ice__term_cast(&scope->planner, predicate, ICE__TYPE(BOOL), false, &predicate));
        ICE__TRY(ice__term_conjuncts(scope->planner.arena, predicate, out));
    }
    return NULL;
}
