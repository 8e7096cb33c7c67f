/* Helpers that all parts of the lowering share. */
#include "lang/sql/lower.h"

#include "plan/catalog.h"
#include "plan/functions/expect.h"
#include "plan/subquery/subquery.h"

ice_error *ice__sql_locate(const ice__sql_scope *scope, const cJSON *tree, ice_error *error) {
    if (!error || scope->lowering->located) return error;
    scope->lowering->located = true;
    return ice__sql_error_at(ice__sql_token_of(&scope->lowering->syntax, tree), error);
}

ice_error *ice__sql_refuse(const ice__sql_scope *scope, const cJSON *body,
                           const char *const *fields) {
    for (; *fields; fields += 2) {
        const cJSON *field = ice__sql_get(body, fields[0]);
        if (!field) continue;
        const ice__sql_syntax *syntax = &scope->lowering->syntax;
        bool has_position = ice__sql_token_of(syntax, field) != syntax->tokens.first;
        return ice__sql_locate(scope, has_position ? field : body, ice__sql_unsupported(fields[1]));
    }
    return NULL;
}

ice__sql_scope ice__sql_inner_scope(const ice__sql_scope *scope, ice__sql_link *link) {
    return (ice__sql_scope){scope->lowering, scope->planner, scope->arena, link, scope->ctes};
}

ice_expr *ice__sql_slot(ice__scope *slots, const ice__term *term) {
    ice__arena *arena = slots->planner.arena;
    ice__local local = {ice__arena_format(arena, "%p", (const void *)term), term,
                        ice__type_name(arena, term->type), slots->parameters};
    const ice__local *kept = local.name ? ice__arena_copy(arena, &local, 1, sizeof local) : NULL;
    if (!kept) return ice__expr_failed(ice__out_of_memory());
    slots->parameters = kept;
    return ice_call("parameter", ice_str(local.name));
}

ice_expr *ice__sql_slots(ice__scope *slots, ice__terms terms) {
    ice__expr_list list = {0};
    for (size_t i = 0; i < terms.count; i++)
        ice__expr_list_add(&list, ice__sql_slot(slots, terms.items[i]));
    return ice__expr_list_finish(&list);
}

ice_error *ice__sql_check(const ice__scope *slots, ice_expr *expr, const ice__term **out) {
    ice_error *error = ice__bind(slots, expr, out);
    ice_expr_release(expr);
    return error;
}

ice_error *ice__sql_verb(const ice__scope *slots, const char *verb, const ice__node *left,
                         const ice__node *right, ice_expr *arguments, const ice__node **out) {
    ice__relation inputs[] = {{.node = left}, {.node = right}}, result = {0};
    ice__scope scope = *slots;
    scope.inputs[0] = &inputs[0];
    scope.inputs[1] = right ? &inputs[1] : NULL;
    scope.input_count = right ? 2 : 1;
    ice_error *error = arguments->error ? ice__error_copy(arguments->error)
                                        : ice__verb_find(verb)->bind(&scope, arguments, &result);
    ice_expr_release(arguments);
    *out = result.node;
    return error;
}

ice_error *ice__sql_project(const ice__sql_scope *scope, ice__terms terms, const char *const *names,
                            const ice__node **node) {
    ICE__TRY(ice__lower_rowwise(&scope->lowering->scope, node, &terms));
    return ice__node_over(scope->planner, *node,
                          (ice__node){ICE__PROJECT, .terms = terms, .names = names}, node);
}

ice_error *ice__sql_all_columns(const ice__sql_scope *scope, const ice__node *node,
                                ice__named_terms *out) {
    for (size_t i = 0; i < node->schema.count; i++) {
        const ice__term *column = NULL;
        ICE__TRY(ice__node_column(scope->planner, node, i, &column));
        ICE__TRY(ice__named_add(scope->arena, out, node->schema.fields[i].name, column));
    }
    return NULL;
}

ice_error *ice__sql_integer(const ice__sql_scope *scope, int64_t value, const ice__term **out) {
    return ice__term_literal(scope->planner, ICE__TYPE(INT64), &value, out);
}

ice_error *ice__sql_null(const ice__sql_scope *scope, const ice__type *type,
                         const ice__term **out) {
    return ice__term_literal(scope->planner, type, NULL, out);
}

ice_error *ice__sql_connect(const ice__sql_scope *scope, const char *connective, ice__terms terms,
                            const ice__term **out) {
    const ice__term *halves[] = {terms.items[0], NULL};
    size_t half = terms.count / 2;
    if (!half) {
        *out = halves[0];
        return NULL;
    }
    ICE__TRY(ice__sql_connect(scope, connective, (ice__terms){terms.items, half}, &halves[0]));
    ICE__TRY(ice__sql_connect(scope, connective,
                              (ice__terms){terms.items + half, terms.count - half}, &halves[1]));
    return ice__term_call(scope->planner, connective, (ice__terms){halves, 2}, out);
}

ice_error *ice__sql_text_term(const ice__sql_scope *scope, const char *text,
                              const ice__term **out) {
    return ice__text_term(scope->planner, ice__string_from(text, strlen(text)), out);
}

static ice__digest name_key(const char *name) { return ice__digest_of(name, strlen(name)); }

ice_error *ice__sql_name_apart(const ice__sql_scope *scope, const ice__node **node) {
    ice__named_terms columns = {0};
    ice__memo first = {scope->arena};
    ICE__TRY(ice__sql_all_columns(scope, *node, &columns));
    for (size_t i = columns.terms.count; i--;)
        ICE__TRY(ice__memo_put(&first, name_key(columns.names[i]), &columns.names[i]));
    if (first.count == columns.terms.count) return NULL;
    for (const char **name = columns.names; name < columns.names + columns.terms.count; name++) {
        const char *stem = *name;
        for (size_t number = 1; ice__memo_get(&first, name_key(*name)) != name; number++) {
            ICE__NEED(*name = ice__arena_format(scope->arena, "%s_%zu", stem, number));
            if (!ice__memo_get(&first, name_key(*name)))
                ICE__TRY(ice__memo_put(&first, name_key(*name), name));
        }
    }
    return ice__sql_project(scope, ice__terms_of(columns.terms), columns.names, node);
}

ice_error *ice__sql_unnest(const ice__sql_scope *scope, const ice__term **term) {
    ice__scope slots = scope->lowering->scope;
    ice_expr *list = ice__sql_slot(&slots, *term);
    return ice__sql_check(&slots, ice_call("unnest", list), term);
}

ice_error *ice__sql_restrict(const ice__sql_scope *scope, const ice__term *condition,
                             const ice__term **term) {
    ice__scope slots = scope->lowering->scope;
    ice_expr *both = ice__sql_slots(&slots, ICE__TERMS(*term, condition));
    return ice__sql_check(&slots, ice_call("where", both), term);
}

ice_error *ice__sql_aggregate(const ice__sql_scope *scope, ice__terms keys, ice__terms values,
                              const ice__node **node) {
    ice__scope slots = scope->lowering->scope;
    ice_expr *by = ice__sql_slots(&slots, keys), *aggregates = ice__sql_slots(&slots, values);
    return ice__sql_verb(&slots, "agg", *node, NULL, ICE_LIST(aggregates, ice_option("by", by)),
                         node);
}

unsigned ice__sql_kinds(ice__terms terms) {
    unsigned kinds = 0;
    for (size_t i = 0; i < terms.count; i++) kinds |= terms.items[i]->kinds;
    return kinds;
}

static ice_error *note_subquery(void *kinds, const ice__term *term, const ice__term **out) {
    if (!ice__term_has(term, ICE__TERM_SUBQUERY)) *out = term;
    if (term->kind == ICE__TERM_SUBQUERY)
        *(unsigned *)kinds |= 1U << ((const ice__subquery *)term->detail)->kind;
    return NULL;
}

ice_error *ice__sql_subquery_kinds(const ice__sql_scope *scope, ice__terms terms, unsigned *out) {
    *out = 0;
    return ice__terms_rewrite(scope->planner, terms, note_subquery, out, &terms);
}
