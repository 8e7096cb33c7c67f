/* From the nodes of expressions to terms. */
#include <stdio.h>

#include "lang/sql/functions.h"
#include "plan/functions/expect.h"

ice_error *ice__sql_bind_all(const ice__sql_scope *scope, const cJSON *body, const char *key,
                             ice__term_list *out) {
    ICE__SQL_EACH(item, body, key) {
        const ice__term *term = NULL;
        ICE__TRY(ice__sql_bind(scope, item, &term));
        ICE__TRY(ice__term_list_add(scope->arena, out, term));
    }
    return NULL;
}

ice_error *ice__sql_bind_row(const ice__sql_scope *scope, const cJSON *node, ice__term_list *out) {
    const cJSON *row = ice__sql_get(node, "RowExpr");
    if (ice__sql_get(row, "args")) return ice__sql_bind_all(scope, row, "args", out);
    const ice__term *term = NULL;
    ICE__TRY(ice__sql_bind(scope, node, &term));
    return ice__term_list_add(scope->arena, out, term);
}

ice_error *ice__sql_need_truth(const ice__sql_scope *scope, const ice__term **term) {
    if ((*term)->type->kind > ICE__DECIMAL && !ice__constant_string(*term))
        return ice__fail(ICE_TYPE, "a condition is %s, where a boolean is needed",
                         ice__type_name(scope->arena, (*term)->type));
    return ice__term_cast(scope->planner, *term, ICE__TYPE(BOOL), false, term);
}

ice_error *ice__sql_adapt_texts(const ice__sql_scope *scope, const ice__term **terms,
                                size_t count) {
    const ice__type *type = NULL;
    for (size_t i = 0; i < count; i++) {
        ice__kind kind = terms[i]->type->kind;
        if (kind >= ICE__BOOL && kind <= ICE__DECIMAL) type = terms[i]->type;
    }
    for (size_t i = 0; type && i < count; i++) {
        const ice__string *text = ice__constant_string(terms[i]);
        if (!text) continue;
        ICE__TRY(ice__term_cast(scope->planner, terms[i], type, true, &terms[i]));
        /* As a type error, this has the guess confirmed that made the other side a number. */
        if (ice__term_is_null(terms[i]))
            return ice__fail(ICE_TYPE, "'%.*s' is not a value of type %s",
                             (int)ICE__MIN(text->length, 100), ice__string_bytes(text),
                             ice__type_name(scope->arena, type));
    }
    return NULL;
}

ice_error *ice__sql_sort_key(const ice__sql_scope *scope, const cJSON *sort_by,
                             const ice__term *value, const ice__term **out) {
    ICE__TRY(
        ice__sql_refuse(scope, sort_by, (const char *[]){"useOp", "ORDER BY ... USING", NULL}));
    ice__term key = {ICE__TERM_SORT_KEY, value->type, .args = ICE__TERMS(value),
                     .descending = ice__sql_says(sort_by, "sortby_dir", "SORTBY_DESC"),
                     .nulls_first = ice__sql_says(sort_by, "sortby_nulls", "SORTBY_NULLS_FIRST")};
    return ice__term_make(scope->planner, &key, out);
}

ice_error *ice__sql_bind_order(const ice__sql_scope *scope, const cJSON *body, const char *key,
                               ice__term_list *out) {
    ICE__SQL_EACH(item, body, key) {
        const ice__term *term = NULL;
        ICE__TRY(ice__sql_bind(scope, ice__sql_get(item->child, "node"), &term));
        ICE__TRY(ice__sql_sort_key(scope, item->child, term, &term));
        ICE__TRY(ice__term_list_add(scope->arena, out, term));
    }
    return NULL;
}

static ice_error *negate_if(const ice__sql_scope *scope, bool negated, const ice__term **term) {
    return negated ? ice__term_call(scope->planner, "not", ICE__TERMS(*term), term) : NULL;
}

/* ---- Operators ------------------------------------------------------------------------------- */

static ice_error *apply_operator(const ice__sql_scope *scope, const char *symbol,
                                 const ice__term *left, const ice__term *right,
                                 const ice__term **out) {
    const ice__term *pair[] = {left, right};
    if (ice__sql_among(symbol, "= <> < <= > >= + - * / // % identical_to nullif"))
        ICE__TRY(ice__sql_adapt_texts(scope, pair, 2));
    bool negated = *symbol == '!';
    ICE__TRY(ice__sql_call_function(scope, symbol + negated, (ice__terms){pair, 2}, out));
    return negate_if(scope, negated, out);
}

ice_error *ice__sql_compare(const ice__sql_scope *scope, const char *symbol, ice__terms left,
                            ice__terms right, const ice__term **out) {
    if (left.count != right.count)
        return ice__fail(ICE_INVALID, "compares %zu values with %zu", left.count, right.count);
    size_t i = left.count - 1;
    ICE__TRY(apply_operator(scope, symbol, left.items[i], right.items[i], out));
    bool orders = ice__sql_among(symbol, "< <= > >=");
    if (i && !orders && !ice__sql_among(symbol, "= <> identical_to"))
        return ice__fail(ICE_TYPE, "%s does not apply to rows", symbol);
    while (i--) {
        const ice__term *earlier = NULL;
        ICE__TRY(
            apply_operator(scope, orders ? "=" : symbol, left.items[i], right.items[i], &earlier));
        ICE__TRY(ice__term_call(scope->planner, strcmp(symbol, "<>") ? "and" : "or",
                                ICE__TERMS(earlier, *out), out));
        if (!orders) continue;
        ICE__TRY(apply_operator(scope, *symbol == '<' ? "<" : ">", left.items[i], right.items[i],
                                &earlier));
        ICE__TRY(ice__term_call(scope->planner, "or", ICE__TERMS(earlier, *out), out));
    }
    return NULL;
}

static ice_error *compare_with(const ice__sql_scope *scope, const char *symbol, ice__terms left,
                               const cJSON *node, const ice__term **out) {
    ice__term_list right = {0};
    ICE__TRY(ice__sql_bind_row(scope, node, &right));
    return ice__sql_compare(scope, symbol, left, ice__terms_of(right), out);
}

static ice_error *bind_in(const ice__sql_scope *scope, ice__term_list left, const cJSON *list,
                          const ice__term **out) {
    if (left.count == 1) {
        ICE__TRY(ice__sql_bind_all(scope, list, "items", &left));
        ICE__TRY(ice__sql_adapt_texts(scope, left.items, left.count));
        return ice__sql_call_function(scope, "isin", ice__terms_of(left), out);
    }
    ice__term_list matches = {0};
    ICE__SQL_EACH(item, list, "items") {
        ICE__TRY(compare_with(scope, "=", ice__terms_of(left), item, out));
        ICE__TRY(ice__term_list_add(scope->arena, &matches, *out));
    }
    return ice__sql_connect(scope, "or", ice__terms_of(matches), out);
}

static ice_error *bind_between(const ice__sql_scope *scope, ice__terms value, const cJSON *low,
                               const cJSON *high, const ice__term **out) {
    const ice__term *above = NULL;
    ICE__TRY(compare_with(scope, ">=", value, low, &above));
    ICE__TRY(compare_with(scope, "<=", value, high, out));
    return ice__term_call(scope->planner, "and", ICE__TERMS(above, *out), out);
}

static ice_error *bind_between_either(const ice__sql_scope *scope, const char *kind,
                                      ice__terms value, const cJSON *low, const ice__term **out) {
    ICE__TRY(bind_between(scope, value, low, low->next, out));
    if (strstr(kind, "_SYM")) {
        const ice__term *reversed = NULL;
        ICE__TRY(bind_between(scope, value, low->next, low, &reversed));
        ICE__TRY(ice__term_call(scope->planner, "or", ICE__TERMS(*out, reversed), out));
    }
    return negate_if(scope, strstr(kind, "NOT_") != NULL, out);
}

/* x < ANY (list): true if it is for some item, and otherwise NULL if it is NULL for one. */
static ice_error *bind_any_item(const ice__sql_scope *scope, const char *symbol, bool all,
                                const ice__term *left, const cJSON *node, const ice__term **out) {
    const ice__planner *planner = scope->planner;
    const ice__term *list = NULL, *test = NULL;
    ICE__TRY(ice__sql_bind(scope, node, &list));
    if (list->type->kind != ICE__LIST)
        return ice__fail(ICE_TYPE, "ANY and ALL need an array or a subquery, not %s",
                         ice__type_name(scope->arena, list->type));
    if (list->kind == ICE__TERM_CONSTANT && !ice__term_is_null(list) &&
        strcmp(symbol, all ? "<>" : "=") == 0)
        return ice__sql_call_function(scope, all ? "notin" : "isin", ICE__TERMS(left, list), out);
    size_t index = scope->parameter_count;
    ICE__TRY(ice__term_make(
        planner, &(ice__term){ICE__TERM_PARAMETER, ice__item_type(list->type), index}, &test));
    ICE__TRY(apply_operator(scope, symbol, left, test, &test));
    ICE__TRY(negate_if(scope, all, &test));
    ICE__TRY(ice__term_make(
        planner, &(ice__term){ICE__TERM_LAMBDA, test->type, index, .args = ICE__TERMS(test)},
        &test));
    ICE__TRY(ice__term_call(planner, "map", ICE__TERMS(list, test), out));
    ICE__TRY(ice__sql_call_function(scope, "_any_true", ICE__TERMS(*out), out));
    return negate_if(scope, all, out);
}

static ice_error *like_as_regex(const ice__sql_scope *scope, const char *pattern,
                                const char *escape, bool any_case, const ice__term **out) {
    size_t escape_length = strlen(escape);
    ice__buffer regex = {0};
    ice__buffer_put(&regex, any_case ? "(?is)" : "(?s)");
    for (; *pattern; pattern++) {
        bool escaped =
            escape_length && strncmp(pattern, escape, escape_length) == 0 && pattern[escape_length];
        if (escaped) pattern += escape_length;
        if (strchr("\\.+*?()[]{}|^$", *pattern)) ice__buffer_put(&regex, "\\");
        if (!escaped && strchr("%_", *pattern))
            ice__buffer_put(&regex, *pattern == '%' ? ".*" : ".");
        else
            ice__buffer_append(&regex, pattern, 1);
    }
    const char *text = ice__buffer_finish(&regex, scope->arena);
    ICE__NEED(text);
    return ice__sql_text_term(scope, text, out);
}

/* The parser wraps the pattern of SIMILAR TO, and of LIKE with ESCAPE, in a call. */
static ice_error *bind_wrapped_pattern(const ice__sql_scope *scope, const char *symbol,
                                       const ice__term *text, const cJSON *call,
                                       const ice__term **out) {
    ice__term_list args = {0};
    const char *texts[2] = {0};
    ICE__TRY(ice__sql_bind_all(scope, call, "args", &args));
    if (!strstr(symbol, "~~"))
        return args.count == 1 ? apply_operator(scope, symbol, text, args.items[0], out)
                               : ice__sql_unsupported("SIMILAR TO with ESCAPE");
    for (size_t i = 0; i < 2; i++) {
        if (i >= args.count || !ice__constant_string(args.items[i]))
            return ice__sql_unsupported("ESCAPE with a pattern that is not a constant");
        ICE__TRY(ice__first_text(scope->arena, &args.items[i]->value, &texts[i]));
    }
    ICE__TRY(like_as_regex(scope, texts[0], texts[1], strchr(symbol, '*') != NULL, out));
    return apply_operator(scope, *symbol == '!' ? "!~" : "~", text, *out, out);
}

static ice_error *bind_operator(const ice__sql_scope *scope, const cJSON *body,
                                const ice__term **out) {
    const char *kind = ice__sql_text(body, "kind") + strlen("AEXPR_"),
               *symbol = ice__sql_last_name(body, "name");
    const cJSON *right = ice__sql_get(body, "rexpr"), *call = ice__sql_get(right, "FuncCall");
    if (!ice__sql_get(body, "lexpr")) {
        ICE__TRY(ice__sql_bind(scope, right, out));
        return ice__sql_call_function(scope, symbol, ICE__TERMS(*out), out);
    }
    if (ice__sql_is(ice__sql_token_of(&scope->lowering->syntax, body), "//")) symbol = "//";
    ice__term_list list = {0};
    ICE__TRY(ice__sql_bind_row(scope, ice__sql_get(body, "lexpr"), &list));
    ice__terms left = ice__terms_of(list);
    if (strstr(kind, "BETWEEN"))
        return bind_between_either(scope, kind, left, ice__sql_first(right->child, "items"), out);
    if (strstr(kind, "DISTINCT")) {
        ICE__TRY(compare_with(scope, "identical_to", left, right, out));
        return negate_if(scope, *kind == 'D', out);
    }
    if (strcmp(kind, "IN") == 0) {
        ICE__TRY(bind_in(scope, list, right->child, out));
        return negate_if(scope, *symbol != '=', out);
    }
    if (left.count == 1 && ice__sql_among(kind, "op_any op_all"))
        return bind_any_item(scope, symbol, kind[4] == 'L', left.items[0], right, out);
    if (left.count == 1 &&
        ice__sql_among(ice__sql_last_name(call, "funcname"), "like_escape similar_to_escape"))
        return bind_wrapped_pattern(scope, symbol, left.items[0], call, out);
    return compare_with(scope, strcmp(kind, "NULLIF") ? symbol : "nullif", left, right, out);
}

/* ---- Logic and choice ------------------------------------------------------------------------ */

static ice_error *bind_logic(const ice__sql_scope *scope, const cJSON *body,
                             const ice__term **out) {
    ice__term_list args = {0};
    ICE__TRY(ice__sql_bind_all(scope, body, "args", &args));
    for (size_t i = 0; i < args.count; i++) ICE__TRY(ice__sql_need_truth(scope, &args.items[i]));
    ICE__TRY(ice__sql_connect(scope, ice__sql_says(body, "boolop", "OR_EXPR") ? "or" : "and",
                              ice__terms_of(args), out));
    return negate_if(scope, ice__sql_says(body, "boolop", "NOT_EXPR"), out);
}

static ice_error *bind_null_test(const ice__sql_scope *scope, const cJSON *body,
                                 const ice__term **out) {
    ICE__TRY(ice__sql_bind(scope, ice__sql_get(body, "arg"), out));
    return ice__term_call(scope->planner,
                          ice__sql_says(body, "nulltesttype", "IS_NULL") ? "isnull" : "notnull",
                          ICE__TERMS(*out), out);
}

static ice_error *bind_truth_test(const ice__sql_scope *scope, const cJSON *body,
                                  const ice__term **out) {
    const char *test = ice__sql_text(body, "booltesttype");
    const ice__term *value = NULL;
    uint8_t truth = strstr(test, "TRUE") != NULL;
    ICE__TRY(ice__term_literal(scope->planner, ICE__TYPE(BOOL),
                               strstr(test, "UNKNOWN") ? NULL : &truth, &value));
    ICE__TRY(ice__sql_bind(scope, ice__sql_get(body, "arg"), out));
    ICE__TRY(ice__sql_need_truth(scope, out));
    ICE__TRY(ice__term_call(scope->planner, "identical_to", ICE__TERMS(*out, value), out));
    return negate_if(scope, strstr(test, "NOT") != NULL, out);
}

static ice_error *bind_case(const ice__sql_scope *scope, const cJSON *body, const ice__term **out) {
    const cJSON *subject = ice__sql_get(body, "arg"), *otherwise = ice__sql_get(body, "defresult");
    ice__term_list tests = {0}, values = {0}, args = {0};
    if (subject) ICE__TRY(ice__sql_bind_row(scope, subject, &tests));
    if (tests.count > 1) return ice__sql_unsupported("CASE on a row");
    ICE__SQL_EACH(branch, body, "args") {
        ICE__TRY(ice__sql_bind(scope, ice__sql_get(branch->child, "expr"), out));
        if (!subject) ICE__TRY(ice__sql_need_truth(scope, out));
        ICE__TRY(ice__term_list_add(scope->arena, &tests, *out));
        ICE__TRY(ice__sql_bind(scope, ice__sql_get(branch->child, "result"), out));
        ICE__TRY(ice__term_list_add(scope->arena, &values, *out));
    }
    ICE__TRY(otherwise ? ice__sql_bind(scope, otherwise, out)
                       : ice__sql_null(scope, ICE__TYPE(NULL), out));
    ICE__TRY(ice__term_list_add(scope->arena, &values, *out));
    ICE__TRY(ice__sql_adapt_texts(scope, tests.items, tests.count));
    ICE__TRY(ice__sql_adapt_texts(scope, values.items, values.count));
    size_t first = subject != NULL;
    ICE__TRY(ice__term_list_add_all(scope->arena, &args, (ice__terms){tests.items, first}));
    for (size_t i = first; i < tests.count; i++)
        ICE__TRY(ice__term_list_add_all(scope->arena, &args,
                                        ICE__TERMS(tests.items[i], values.items[i - first])));
    ICE__TRY(ice__term_list_add(scope->arena, &args, values.items[values.count - 1]));
    return ice__error_in(
        ice__term_call(scope->planner, subject ? "switch" : "cases", ice__terms_of(args), out),
        "CASE");
}

/* COALESCE, GREATEST, LEAST, ARRAY and CURRENT_DATE are syntax, but mean a function. */
static ice_error *bind_builtin(const ice__sql_scope *scope, const cJSON *body,
                               const ice__term **out) {
    const ice__sql_token *word = ice__sql_token_of(&scope->lowering->syntax, body);
    bool is_array = strcmp(body->string, "A_ArrayExpr") == 0;
    ice__term_list args = {0};
    ICE__TRY(ice__sql_bind_all(scope, body, is_array ? "elements" : "args", &args));
    ICE__TRY(ice__sql_adapt_texts(scope, args.items, args.count));
    return ice__sql_call_function(scope, is_array ? "array" : word->text, ice__terms_of(args), out);
}

static ice_error *bind_collation(const ice__sql_scope *scope, const cJSON *body,
                                 const ice__term **out) {
    const char *name = ice__sql_last_name(body, "collname");
    if (!ice__sql_among(name, "c posix binary ucs_basic default"))
        return ice__fail(ICE_UNSUPPORTED,
                         "COLLATE %s is not supported; text is ordered by its bytes", name);
    return ice__sql_bind(scope, ice__sql_get(body, "arg"), out);
}

/* ---- Nested values --------------------------------------------------------------------------- */

static ice_error *bind_row_value(const ice__sql_scope *scope, const cJSON *body,
                                 const ice__term **out) {
    ice__term_list items = {0};
    ICE__TRY(ice__sql_bind_all(scope, body, "args", &items));
    ice__scope slots = scope->lowering->scope;
    ice__expr_list fields = {0};
    for (size_t i = 0; i < items.count; i++) {
        char name[24];
        snprintf(name, sizeof name, "f%zu", i + 1);
        ice__expr_list_add(&fields, ice_as(name, ice__sql_slot(&slots, items.items[i])));
    }
    return ice__sql_check(&slots, ice_call("struct", ice__expr_list_finish(&fields)), out);
}

static ice_error *bind_subscript(const ice__sql_scope *scope, const cJSON *indices,
                                 const ice__term **term) {
    const cJSON *low = ice__sql_get(indices, "lidx"), *high = ice__sql_get(indices, "uidx");
    const ice__term *bounds[2];
    ICE__TRY(low ? ice__sql_bind(scope, low, &bounds[0]) : ice__sql_integer(scope, 1, &bounds[0]));
    ICE__TRY(high ? ice__sql_bind(scope, high, &bounds[1])
                  : ice__sql_integer(scope, -1, &bounds[1]));
    if (ice__sql_get(indices, "is_slice"))
        return ice__sql_call_function(scope, "list_slice", ICE__TERMS(*term, bounds[0], bounds[1]),
                                      term);
    return ice__sql_call_function(
        scope, (*term)->type->kind == ICE__STRUCT ? "struct_extract" : "list_extract",
        ICE__TERMS(*term, bounds[1]), term);
}

static ice_error *bind_indirection(const ice__sql_scope *scope, const cJSON *body,
                                   const ice__term **out) {
    ICE__TRY(ice__sql_bind(scope, ice__sql_get(body, "arg"), out));
    ICE__SQL_EACH(step, body, "indirection") {
        if (ice__sql_get(step, "A_Star")) return ice__sql_unsupported(".* after an expression");
        ICE__TRY(ice__sql_string(step) ? ice__sql_field(scope, ice__sql_string(step), out)
                                       : bind_subscript(scope, step->child, out));
    }
    return NULL;
}

static ice_error *bind_node(const ice__sql_scope *scope, const cJSON *node, const ice__term **out) {
    static const struct {
        const char *kind;
        ice_error *(*bind)(const ice__sql_scope *scope, const cJSON *body, const ice__term **out);
    } binders[] = {
        {"ColumnRef", ice__sql_bind_column},
        {"A_Expr", bind_operator},
        {"FuncCall", ice__sql_bind_call},
        {"BoolExpr", bind_logic},
        {"NullTest", bind_null_test},
        {"BooleanTest", bind_truth_test},
        {"CaseExpr", bind_case},
        {"TypeCast", ice__sql_bind_cast},
        {"SubLink", ice__sql_bind_subquery},
        {"CoalesceExpr", bind_builtin},
        {"MinMaxExpr", bind_builtin},
        {"A_ArrayExpr", bind_builtin},
        {"SQLValueFunction", bind_builtin},
        {"RowExpr", bind_row_value},
        {"A_Indirection", bind_indirection},
        {"CollateClause", bind_collation},
        {"GroupingFunc", ice__sql_bind_grouping},
    };
    const ice__sql_lowering *lowering = scope->lowering;
    ice_expr *literal = ice__sql_literal(&lowering->syntax, node, lowering->parameters);
    if (literal) return ice__sql_check(&lowering->scope, literal, out);
    for (size_t i = 0; i < ICE__COUNT(binders); i++)
        if (ice__sql_get(node, binders[i].kind)) return binders[i].bind(scope, node->child, out);
    if (ice__sql_get(node, "NamedArgExpr"))
        return ice__sql_unsupported("a named argument or a lambda here");
    return ice__sql_unsupported(ice__sql_token_of(&lowering->syntax, node)->text);
}

ice_error *ice__sql_bind(const ice__sql_scope *scope, const cJSON *node, const ice__term **out) {
    return ice__sql_locate(scope, node, bind_node(scope, node, out));
}
