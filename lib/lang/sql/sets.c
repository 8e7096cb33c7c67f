/* Set operations, and VALUES. */
#include "lang/sql/lower.h"
#include "plan/function.h"

/* The verbs match columns by name, so each side gets their numbers for names. */
static ice_error *number_columns(const ice__sql_scope *scope, ice__terms columns,
                                 const ice__node **node) {
    const char **names = NULL;
    ICE__NEW(names, scope->arena, columns.count);
    for (size_t i = 0; i < columns.count; i++)
        ICE__NEED(names[i] = ice__arena_format(scope->arena, "%zu", i + 1));
    return ice__sql_project(scope, columns, names, node);
}

/* Gives both sides every name of either, in one order. */
static ice_error *align_by_name(const ice__sql_scope *scope, ice__named_terms sides[2]) {
    const ice__term *null = NULL;
    ice__named_terms right = {0};
    ICE__TRY(ice__sql_null(scope, ICE__TYPE(NULL), &null));
    for (size_t i = 0; i < sides[1].terms.count; i++) {
        if (ice__sql_find_name(&sides[0], sides[1].names[i]) == ICE__NONE)
            ICE__TRY(ice__named_add(scope->arena, &sides[0], sides[1].names[i], null));
    }
    for (size_t i = 0; i < sides[0].terms.count; i++) {
        size_t match = ice__sql_find_name(&sides[1], sides[0].names[i]);
        ICE__TRY(ice__named_add(scope->arena, &right, sides[0].names[i],
                                match == ICE__NONE ? null : sides[1].terms.items[match]));
    }
    sides[1] = right;
    return NULL;
}

/* Where one side has text, as in a last row that says 'Total', so does the result. */
static ice_error *prefer_text(const ice__sql_scope *scope, ice__named_terms sides[2]) {
    for (size_t side = 0; side < 2; side++) {
        for (size_t i = 0; i < sides[side].terms.count; i++)
            if (sides[!side].terms.items[i]->type->kind == ICE__STRING)
                ICE__TRY(
                    ice__sql_cast(scope, ICE__TYPE(STRING), false, &sides[side].terms.items[i]));
    }
    return NULL;
}

ice_error *ice__sql_check_widths(size_t left, size_t right) {
    if (left == right) return NULL;
    return ice__fail(ICE_INVALID, "the sides of a set operation have %zu and %zu columns", left,
                     right);
}

ice_error *ice__sql_lower_set(const ice__sql_scope *scope, const cJSON *select,
                              const ice__node **out) {
    const cJSON *operands[] = {ice__sql_get(select, "larg"), ice__sql_get(select, "rarg")};
    const cJSON *marker = ice__sql_first(ice__sql_get(operands[0], "rarg"), "targetList");
    bool by_name = marker && ice__sql_is(ice__sql_token_of(&scope->lowering->syntax, marker), "by");
    if (by_name) operands[0] = ice__sql_get(operands[0], "larg");
    const char *verb = ice__sql_says(select, "op", "SETOP_UNION")    ? "union"
                       : ice__sql_says(select, "op", "SETOP_EXCEPT") ? "difference"
                                                                     : "intersect";

    const ice__node *nodes[2];
    ice__named_terms sides[2] = {0};
    for (size_t side = 0; side < 2; side++) {
        ICE__TRY(ice__sql_lower_select(scope, operands[side], &nodes[side]));
        ICE__TRY(ice__sql_all_columns(scope, nodes[side], &sides[side]));
    }
    if (by_name) ICE__TRY(align_by_name(scope, sides));
    ICE__TRY(ice__sql_locate(scope, operands[1],
                             ice__sql_check_widths(sides[0].terms.count, sides[1].terms.count)));
    ICE__TRY(prefer_text(scope, sides));
    for (size_t side = 0; side < 2; side++)
        ICE__TRY(number_columns(scope, ice__terms_of(sides[side].terms), &nodes[side]));
    ice_expr *options = ICE_LIST(ice_option("distinct", ice_bool(!ice__sql_get(select, "all"))));
    ICE__TRY(ice__sql_locate(
        scope, operands[1],
        ice__sql_verb(&scope->lowering->scope, verb, nodes[0], nodes[1], options, out)));
    ice__term_list columns = {0};
    ICE__TRY(ice__node_columns(scope->planner, *out, &columns));
    return ice__sql_project(scope, ice__terms_of(columns), sides[0].names, out);
}

static ice_error *add_row(const ice__sql_scope *scope, const cJSON *row, const ice__schema *types,
                          size_t width, ice__term_list *columns) {
    size_t count = (size_t)cJSON_GetArraySize(ice__sql_get(row, "items")), i = 0;
    if (count != width)
        return ice__fail(ICE_INVALID, "a row has %zu value%s, not %zu", count,
                         count == 1 ? "" : "s", width);
    ICE__SQL_EACH(item, row, "items") {
        const ice__term *value = NULL;
        ICE__TRY(types && ice__sql_get(item, "SetToDefault")
                     ? ice__sql_null(scope, ICE__TYPE(NULL), &value)
                     : ice__sql_bind(scope, item, &value));
        if (types)
            ICE__TRY(ice__term_cast(scope->planner, value, types->fields[i].type, false, &value));
        if (value->kinds & (1U << ICE__TERM_AGGREGATE | 1U << ICE__TERM_ANALYTIC))
            return ice__fail(ICE_INVALID, "VALUES cannot have an aggregate or a window function");
        ICE__TRY(ice__term_list_add(scope->arena, &columns[i++], value));
    }
    return NULL;
}

/* Each column is an array, and the arrays are unnested side by side. */
ice_error *ice__sql_lower_values(const ice__sql_scope *scope, const cJSON *select,
                                 const ice__schema *types, const ice__node **out) {
    size_t width = types ? types->count
                         : (size_t)cJSON_GetArraySize(
                               ice__sql_get(ice__sql_first(select, "valuesLists")->child, "items"));
    ice__term_list *columns = NULL, lists = {0};
    ICE__NEW_ZEROED(columns, scope->arena, width);
    ICE__SQL_EACH(row, select, "valuesLists")
    ICE__TRY(ice__sql_locate(scope, row, add_row(scope, row->child, types, width, columns)));
    for (size_t i = 0; i < width; i++) {
        const ice__term *list = NULL;
        ICE__TRY(ice__sql_adapt_texts(scope, columns[i].items, columns[i].count));
        ICE__TRY(
            ice__error_in(ice__term_call(scope->planner, "array", ice__terms_of(columns[i]), &list),
                          "column %zu of VALUES", i + 1));
        ICE__TRY(ice__term_list_add(scope->arena, &lists, list));
    }
    ice__terms terms = ice__terms_of(lists);
    ICE__TRY(ice__sql_scan_series(scope->planner, ICE__SQL_ONE_ROW, out));
    ICE__TRY(ice__lower_rowwise(&scope->lowering->scope, out, &terms));
    size_t first = (*out)->schema.count;
    ICE__TRY(ice__node_over(scope->planner, *out, (ice__node){ICE__UNNEST, .terms = terms}, out));
    ice__named_terms items = {0};
    ICE__TRY(ice__sql_all_columns(scope, *out, &items));
    for (size_t i = 0; i < width; i++)
        ICE__NEED(items.names[i] = ice__arena_format(scope->arena, "col%zu", i));
    return ice__sql_project(scope, (ice__terms){items.terms.items + first, width}, items.names,
                            out);
}
