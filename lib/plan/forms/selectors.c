/* Selectors: forms that stand for the columns with some name, type or place, in table order. */

#include "base/ascii.h"
#include "plan/catalog.h"
#include "plan/shorthand.h"

/* The columns of the scope's input, and a cleared flag for each. */
static ice_error *begin_choice(const ice__scope *scope, ice__schema *schema, bool **chosen) {
    if (!scope->input_count) return ice__fail(ICE_INVALID, "a selector needs a table");
    *schema = scope->inputs[0]->node->schema;
    ICE__NEW_ZEROED(*chosen, scope->planner.arena, schema->count);
    return NULL;
}

static ice_error *add_chosen(const ice__scope *scope, const bool *chosen, bool wanted,
                             ice__named_terms *out) {
    return ice__add_columns(scope, chosen, wanted, 0, ICE__NONE, out);
}

/* ---- By name: "select_startswith" asks the function "startswith" about each name --------------
 */

static ice_error *expand_by_name(const ice__scope *scope, const ice_expr *call,
                                 ice__named_terms *out) {
    const char *function = call->name + strlen("select_");
    if (strcmp(function, "matches") == 0) function = "re_search";
    ice__schema schema = {0};
    bool *chosen = NULL;
    ICE__TRY(begin_choice(scope, &schema, &chosen));
    for (size_t nth = 0; nth < call->count; nth++) {
        for (size_t i = 0; i < schema.count; i++) {
            const ice__vector *fits = NULL;
            ice_expr *name = ice_str(schema.fields[i].name);
            ICE__TRY(ice__precompute(
                scope, ICE__CALL(function, name, ice_expr_retain(call->items[nth])), &fits));
            chosen[i] |= ice__is_valid(fits, 0) && *(const uint8_t *)fits->values;
        }
    }
    return add_chosen(scope, chosen, true, out);
}

/* ---- By type ----------------------------------------------------------------------------------
 */

static const struct {
    const char *name;
    ice__kind first, last;
} families[] = {
    {"numeric", ICE__INT8, ICE__DECIMAL},
    {"integer", ICE__INT8, ICE__UINT64},
    {"signedinteger", ICE__INT8, ICE__INT64},
    {"unsignedinteger", ICE__UINT8, ICE__UINT64},
    {"floating", ICE__FLOAT32, ICE__FLOAT64},
    {"decimal", ICE__DECIMAL, ICE__DECIMAL},
    {"temporal", ICE__DATE, ICE__TIMESTAMP},
    {"time", ICE__TIME, ICE__TIME},
    {"timestamp", ICE__TIMESTAMP, ICE__TIMESTAMP},
    {"interval", ICE__DURATION, ICE__INTERVAL},
    {"array", ICE__LIST, ICE__LIST},
    {"map", ICE__MAP, ICE__MAP},
    {"struct", ICE__STRUCT, ICE__STRUCT},
};

static ice_error *expand_of_type(const ice__scope *scope, const ice_expr *call,
                                 ice__named_terms *out) {
    ice__schema schema = {0};
    bool *chosen = NULL;
    const char *name = ice__expr_calls(call, "select_numeric") ? "numeric" : "";
    ICE__TRY(begin_choice(scope, &schema, &chosen));
    ICE__TRY(ice__expr_text(ice__expr_argument(call, 0), "the type", &name));
    scope->result->chosen_by_type = true;

    size_t family = 0;
    while (family < ICE__COUNT(families) && ice__casecmp(name, families[family].name) != 0)
        family++;
    const ice__type *exact = NULL;
    if (family == ICE__COUNT(families))
        ICE__TRY(ice__type_parse(scope->planner.arena, name, &exact));
    for (size_t i = 0; i < schema.count; i++) {
        const ice__type *type = schema.fields[i].type;
        chosen[i] =
            exact ? ice__type_equal(type, exact)
                  : type->kind >= families[family].first && type->kind <= families[family].last;
    }
    return add_chosen(scope, chosen, true, out);
}

/* ---- By place ---------------------------------------------------------------------------------
 */

static bool is_name(const ice_expr *place) {
    return place && place->kind == ICE__EXPR_LITERAL && place->value.type->kind == ICE__STRING;
}

/* Reads a column's name, or its number, which counts from the end if it is negative. */
static ice_error *read_place(ice__schema schema, const ice_expr *place, int64_t *out) {
    if (ice__expr_is_absent(place)) return NULL;
    if (is_name(place)) {
        size_t found = ice__schema_find(schema, place->name);
        *out = (int64_t)found;
        return found == ICE__NONE ? ice__unknown_column(schema, place->name) : NULL;
    }
    ICE__TRY(ice__expr_integer(place, "a column's place", out));
    if (*out < 0) *out += (int64_t)schema.count;
    return NULL;
}

static ice_error *expand_cols(const ice__scope *scope, const ice_expr *call,
                              ice__named_terms *out) {
    ice__schema schema = {0};
    bool *chosen = NULL;
    ICE__TRY(begin_choice(scope, &schema, &chosen));
    for (size_t i = 0; i < call->count; i++) {
        int64_t place = -1;
        ICE__TRY(read_place(schema, call->items[i], &place));
        if (place < 0 || place >= (int64_t)schema.count)
            return ice__fail(ICE_INVALID, "an index is outside the table's %zu columns",
                             schema.count);
        chosen[place] = true;
    }
    return add_chosen(scope, chosen, true, out);
}

/* As Python slices a list, but a stop that is a name is included. */
static ice_error *expand_slice(const ice__scope *scope, const ice_expr *call,
                               ice__named_terms *out) {
    ice__schema schema = {0};
    bool *chosen = NULL;
    int64_t step = 1;
    ICE__TRY(begin_choice(scope, &schema, &chosen));
    ICE__TRY(ice__expr_integer(ice__expr_argument(call, 2), "the step", &step));
    if (!step) return ice__fail(ICE_INVALID, "a slice of columns cannot have a step of 0");

    int64_t count = (int64_t)schema.count, forward = step > 0;
    int64_t start = forward ? 0 : count, stop = forward ? count : -1;
    ICE__TRY(read_place(schema, ice__expr_argument(call, 0), &start));
    ICE__TRY(read_place(schema, ice__expr_argument(call, 1), &stop));
    if (is_name(ice__expr_argument(call, 1))) stop += forward ? 1 : -1;
    start = forward ? ICE__MAX(start, 0) : ICE__MIN(start, count - 1);
    for (int64_t i = 0; i < count; i++) {
        bool inside = forward ? i >= start && i < stop : i <= start && i > stop;
        chosen[i] = inside && (i - start) % step == 0;
    }
    return add_chosen(scope, chosen, true, out);
}

/* ---- Combinations -----------------------------------------------------------------------------
 */

static ice_error *expand_combination(const ice__scope *scope, const ice_expr *call,
                                     ice__named_terms *out) {
    bool needs_all = ice__expr_calls(call, "select_all_of");
    ice__schema schema = {0};
    bool *decided = NULL; /* by a part that has the column or, if all are needed, lacks it */
    ICE__TRY(begin_choice(scope, &schema, &decided));
    for (size_t nth = 0; nth < call->count; nth++) {
        bool *part = NULL;
        ICE__TRY(ice__bind_choice(scope, call->items[nth], &part, NULL));
        for (size_t i = 0; i < schema.count; i++) decided[i] |= part[i] != needs_all;
    }
    return add_chosen(scope, decided, ice__expr_calls(call, "select_any_of"), out);
}

/* ---- Functions of each column -----------------------------------------------------------------
 */

static ice_error *add_across(const ice__scope *scope, ice__named_terms columns,
                             const ice_expr *body, const char *format, ice__named_terms *out) {
    const char *function = body->kind == ICE__EXPR_ALIAS ? body->name : "";
    if (!format) format = *function ? "{col}_{fn}" : "{col}";
    for (size_t i = 0; i < columns.terms.count; i++) {
        const char *name = columns.names[i];
        const ice__term *result = NULL;
        ice__local column = {"_", columns.terms.items[i], name, scope->parameters};
        ice__memo checked = {.arena = scope->planner.arena};
        ice__scope inner = *scope;
        inner.parameters = &column;
        inner.checked = &checked;
        ICE__TRY(ice__bind(&inner, body, &result));
        ICE__TRY(ice__format_name(scope->planner.arena, format, "col,fn",
                                  (const char *[]){name, function}, &name));
        ICE__TRY(ice__named_add(scope->planner.arena, out, name, result));
    }
    return NULL;
}

/* select_across(columns, body, ...): a body has its column as the parameter "_", and an alias
 * names its function. */
static ice_error *expand_across(const ice__scope *scope, const ice_expr *call,
                                ice__named_terms *out) {
    ice__named_terms columns = {0};
    const char *format = NULL;
    ICE__TRY(ice__blame(scope, call, ice__expr_check_options(call, "names")));
    ICE__TRY(ice__expr_text(ice__expr_option(call, "names"), "names=", &format));
    ICE__TRY(ice__bind_columns(scope, ice__expr_argument(call, 0), &columns));
    for (size_t nth = 1; ice__expr_argument(call, nth); nth++)
        ICE__TRY(add_across(scope, columns, ice__expr_argument(call, nth), format, out));
    return NULL;
}

/* A tree and not a chain, so that thousands of columns stay within the limit on depth. */
static ice_error *combine(const ice__planner *planner, const char *function, ice__terms terms,
                          const ice__term **out) {
    size_t half = terms.count / 2;
    const ice__term *left = terms.items[0], *right = NULL;
    *out = left;
    if (!half) return NULL;
    ICE__TRY(combine(planner, function, (ice__terms){terms.items, half}, &left));
    ICE__TRY(
        combine(planner, function, (ice__terms){terms.items + half, terms.count - half}, &right));
    return ice__term_call(planner, function, ICE__TERMS(left, right), out);
}

/* select_if_any(predicates) and select_if_all(predicates), which select_across may give. */
static ice_error *bind_if(const ice__scope *scope, const ice_expr *call, const ice__term **out) {
    uint8_t needs_all = ice__expr_calls(call, "select_if_all");
    ice__named_terms parts = {0};
    for (size_t i = 0; i < call->count; i++)
        ICE__TRY(ice__bind_columns(scope, call->items[i], &parts));
    for (size_t i = 0; i < parts.terms.count; i++) {
        const ice__type *type = parts.terms.items[i]->type;
        if (type->kind > ICE__BOOL)
            return ice__fail(ICE_TYPE, "%s: the predicate on \"%s\" gives %s, not a boolean",
                             call->name + strlen("select_"), parts.names[i],
                             ice__type_name(scope->planner.arena, type));
    }
    if (!parts.terms.count)
        return ice__term_literal(&scope->planner, ICE__TYPE(BOOL), &needs_all, out);
    return combine(&scope->planner, needs_all ? "and" : "or", ice__terms_of(parts.terms), out);
}

ice__form_family ice__selector_forms = {
    {"select_startswith", .expand = expand_by_name},
    {"select_endswith", .expand = expand_by_name},
    {"select_contains", .expand = expand_by_name},
    {"select_matches", .expand = expand_by_name},
    {"select_numeric", .expand = expand_of_type},
    {"select_of_type", .expand = expand_of_type},
    {"select_cols", .expand = expand_cols},
    {"select_slice", .expand = expand_slice},
    {"select_any_of", .expand = expand_combination},
    {"select_all_of", .expand = expand_combination},
    {"select_not", .expand = expand_combination},
    {"select_across", .expand = expand_across},
    {"select_if_any", .bind = bind_if},
    {"select_if_all", .bind = bind_if},
    {0},
};
