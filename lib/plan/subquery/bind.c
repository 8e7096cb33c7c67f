/* Recognises the expressions that are subqueries, and checks them against their own table. */
#include "plan/catalog.h"
#include "plan/conditions.h"
#include "plan/subquery/subquery.h"

/* A parameter of this name, without a term, marks the scope of a subquery. */
#define IN_SUBQUERY "in a subquery"

static bool is_aggregate(const ice_expr *expr) {
    const ice__function *function =
        expr->kind == ICE__EXPR_CALL ? ice__function_find(expr->name) : NULL;
    return function && function->stage == ICE__AGGREGATE;
}

static bool is_membership(const ice_expr *expr) {
    return ice__expr_calls(expr, "isin") || ice__expr_calls(expr, "notin");
}

static bool verb_is(const ice__scope *scope, const char *name) {
    const ice_table *table = scope->result->table;
    return table && table->verb && strcmp(table->verb->name, name) == 0;
}

static bool goes_row_by_row(const ice__scope *scope) {
    return scope->input_count == 1 && !verb_is(scope, "agg") && !scope->inputs[0]->group_keys;
}

/* Whether a plan is an aggregate without keys, perhaps with more computed from it. */
static bool has_one_row(const ice__node *node) {
    while (node->kind == ICE__PROJECT ||
           (node->kind == ICE__JOIN && node->join == ICE__JOIN_SINGLE))
        node = node->inputs[0];
    return node->kind == ICE__GROUP && !node->keys.count;
}

/* ---- The tables that an expression reads ----------------------------------------------------- */

typedef struct reading {
    const ice__scope *scope;
    bool enters_aggregates;
    const ice_table *own; /* if set, the only table that counts as the scope's */
    ice__memo seen;

    bool reads_own, reads_any;
    bool reads_input; /* and not just tables that it derives from */
    const ice_table
        *earlier; /* such a table, if it is counted or its column did not come through */
    const ice_table *deepest;  /* of all that it names */
    const ice_table *foreign;  /* the deepest of those that the scope does not derive from... */
    const ice_table *constant; /* ...but one of a single row, which is a subquery by itself */
} reading;

static void keep_deeper(const ice_table **kept, const ice_table *table) {
    if (!*kept || table->depth > (*kept)->depth) *kept = table;
}

static bool is_own(const reading *self, const ice_expr *column) {
    if (!column->table) return true;
    return self->own ? column->table == self->own
                     : ice__scope_derives_from(self->scope, column->table);
}

/* Whether an argument is read on the same rows as its call, and not by a subquery of its own. */
static bool stays_in_scope(const reading *self, const ice_expr *call, const ice_expr *item) {
    if (ice__expr_calls(item, "as_scalar")) return false;
    if (is_membership(call) && item->kind == ICE__EXPR_OPTION) return false;
    if (is_membership(call) && call->count == 2 && item == call->items[1] &&
        item->kind == ICE__EXPR_COLUMN && !is_own(self, item))
        return false;
    return self->enters_aggregates || !is_aggregate(item) || ice__expr_calls(call, "over");
}

static void note_own(reading *self, const ice_expr *expr) {
    const ice__scope *scope = self->scope;
    self->reads_own = true;
    bool is_input = !expr->table;
    for (size_t i = 0; !is_input && i < scope->input_count; i++)
        is_input = ice__digest_equal(expr->table->identity, scope->inputs[i]->table->identity);
    self->reads_input |= is_input;
    if (!is_input && (expr->kind == ICE__EXPR_ROWS || ice__scope_find(scope, expr) == ICE__NONE))
        keep_deeper(&self->earlier, expr->table);
}

static ice_error *note_tables(reading *self, const ice_expr *expr, bool in_option) {
    if (expr->kind == ICE__EXPR_COLUMN || expr->kind == ICE__EXPR_ROWS) {
        self->reads_any = true;
        if (expr->table) keep_deeper(&self->deepest, expr->table);
        /* A bare name in where= is a column of the aggregate's table, whichever that is. */
        if (!expr->table && in_option) return NULL;
        if (is_own(self, expr)) {
            note_own(self, expr);
            return NULL;
        }
        const ice__relation *relation = NULL;
        ICE__TRY(ice__scope_use(self->scope, expr->table, &relation));
        keep_deeper(has_one_row(relation->node) ? &self->constant : &self->foreign, expr->table);
        return NULL;
    }
    if (!expr->count || ice__memo_get(&self->seen, ice__memo_key(expr))) return NULL;
    ICE__TRY(ice__memo_put(&self->seen, ice__memo_key(expr), expr));
    for (size_t i = 0; i < expr->count; i++) {
        if (stays_in_scope(self, expr, expr->items[i]))
            ICE__TRY(
                note_tables(self, expr->items[i], in_option || expr->kind == ICE__EXPR_OPTION));
    }
    return NULL;
}

static ice_error *read_tables(reading *self, const ice_expr *expr) {
    self->seen = (ice__memo){self->scope->planner.arena};
    return note_tables(self, expr, false);
}

/* ---- Checking against the subquery's table --------------------------------------------------- */

/* Checks one argument by a verb on `input`, whose groups are no concern of a subquery. */
static ice_error *apply_verb(const ice__scope *scope, const char *verb, const ice__relation *input,
                             const ice__local *outer_values, const ice_expr *argument,
                             const ice__node **out) {
    ice__relation ungrouped = {.table = input->table,
                               .node = input->node,
                               .inputs = {input->inputs[0], input->inputs[1]},
                               .origins = input->origins,
                               .twins = input->twins};
    ice__relation result = {0};
    ice__local marked = {IN_SUBQUERY, .next = outer_values};
    ice__memo checked = {scope->planner.arena};
    ice__scope inner = {scope->planner,        scope->result,      scope->context, {&ungrouped}, 1,
                        .parameters = &marked, .checked = &checked};
    ice_expr arguments = {.kind = ICE__EXPR_LIST, .items = (ice_expr **)&argument, .count = 1};
    ICE__TRY(ice__verb_find(verb)->bind(&inner, &arguments, &result));
    *out = result.node;
    return NULL;
}

/* Replaces the outer table's columns by parameters, lest the subquery's table, which may derive
 * from the outer one, take them for its own. */
typedef struct separator {
    const reading *tables;
    const ice__local *outer_values;
    size_t count;
    ice__memo done;
} separator;

static ice_error *keep_expr(const ice__scope *scope, ice_expr *made, const ice_expr **out) {
    *out = ice__scope_keep(scope, made);
    ice_expr_release(made);
    ICE__NEED(*out);
    return ice__error_copy((*out)->error);
}

static ice_error *separate_column(separator *self, const ice_expr *column, const ice_expr **out) {
    const ice__scope *scope = self->tables->scope;
    ice__local *value = NULL;
    const ice__term *outer = NULL;
    ICE__TRY(ice__bind(scope, column, &outer));
    ICE__NEW(value, scope->planner.arena, 1);
    *value = (ice__local){.label = column->name, .next = self->outer_values};
    ICE__NEED(value->name = ice__arena_format(scope->planner.arena, "outer %zu", self->count++));
    ICE__TRY(ice__outer_value(scope, column, outer->type, &value->term));
    self->outer_values = value;
    return keep_expr(scope, ice_call("parameter", ice_str(value->name)), out);
}

static ice_error *separate(separator *self, const ice_expr *expr, bool in_option,
                           const ice_expr **out) {
    *out = expr;
    if (expr->kind == ICE__EXPR_COLUMN && (expr->table || !in_option) && is_own(self->tables, expr))
        return separate_column(self, expr, out);
    if (!expr->count) return NULL;
    if ((*out = ice__memo_get(&self->done, ice__memo_key(expr)))) return NULL;
    ice_expr copy = {
        .kind = expr->kind, .depth = expr->depth + 1, .name = expr->name, .count = expr->count};
    ICE__NEED(copy.items =
                  ice__arena_copy(self->done.arena, expr->items, expr->count, sizeof(void *)));
    for (size_t i = 0; i < expr->count; i++) {
        if (stays_in_scope(self->tables, expr, expr->items[i]))
            ICE__TRY(separate(self, expr->items[i], in_option || expr->kind == ICE__EXPR_OPTION,
                              (const ice_expr **)&copy.items[i]));
    }
    ICE__NEED(*out = ice__arena_copy(self->done.arena, &copy, 1, sizeof copy));
    return ice__memo_put(&self->done, ice__memo_key(expr), *out);
}

/* `any` of a condition between two tables asks whether the other one has such a row. */
static ice_error *bind_exists(const ice__scope *scope, const ice__relation *input,
                              const ice__local *outer_values, const ice_expr *call,
                              const ice__term **out) {
    ICE__TRY(ice__expr_check_options(call, "where"));
    const ice_expr *where = ice__expr_option(call, "where");
    const ice_expr *items[] = {ice__expr_argument(call, 0),
                               ice__expr_is_absent(where) ? NULL : where};
    ice_expr conditions = {.kind = ICE__EXPR_LIST, .items = (ice_expr **)items, .count = 2};
    const ice__node *node = NULL;
    ICE__TRY(apply_verb(scope, "filter", input, outer_values, &conditions, &node));
    ICE__TRY(ice__subquery_term(scope, ICE__EXISTS_SUBQUERY, node, NULL, out));
    return ice__expr_calls(call, "any")
               ? NULL
               : ice__term_call(&scope->planner, "not", ICE__TERMS(*out), out);
}

/* In `f.filter((t.a == f.a).any())` the two are two tables, as in ibis, even if f derives from t
 * or one of them has a single row. */
static ice_error *read_as_two_tables(const ice__scope *scope, const ice_expr *call,
                                     reading *tables) {
    if (!goes_row_by_row(scope)) return NULL;
    if (tables->reads_own && tables->constant) {
        tables->foreign = tables->constant;
        return NULL;
    }
    reading apart = {scope, .own = scope->inputs[0]->table};
    ICE__TRY(read_tables(&apart, call));
    if (apart.reads_own && apart.foreign &&
        !ice__digest_equal(apart.foreign->identity, apart.own->identity))
        *tables = apart;
    return NULL;
}

ice_error *ice__bind_foreign_aggregate(const ice__scope *scope, const ice_expr *call,
                                       const ice__term **out) {
    *out = NULL;
    bool asks_any = ice__expr_calls(call, "any") || ice__expr_calls(call, "notany");
    reading tables = {scope};
    ICE__TRY(read_tables(&tables, call));
    if (asks_any && !tables.foreign) ICE__TRY(read_as_two_tables(scope, call, &tables));
    /* In `totals.mutate(share=_.n / t.count())` the count is that of t, which totals came from. */
    if (!tables.foreign && tables.earlier && !tables.reads_input && goes_row_by_row(scope))
        tables = (reading){scope, .foreign = tables.earlier};
    const ice_table *table = tables.foreign || tables.reads_own ? tables.foreign : tables.constant;
    if (!table) return NULL;

    const ice__relation *input = NULL;
    const ice__node *node = NULL;
    separator outer = {&tables, .done = {scope->planner.arena}};
    ICE__TRY(ice__scope_use(scope, table, &input));
    if (tables.reads_own) ICE__TRY(separate(&outer, call, false, &call));
    if (asks_any && tables.reads_own)
        return bind_exists(scope, input, outer.outer_values, call, out);
    ICE__TRY(apply_verb(scope, "agg", input, outer.outer_values, call, &node));
    return ice__subquery_term(scope, ICE__SCALAR_SUBQUERY, node, NULL, out);
}

ice_error *ice__bind_foreign_column(const ice__scope *scope, const ice_expr *column,
                                    const ice__term **out) {
    const ice__relation *relation = NULL;
    ICE__TRY(ice__scope_use(scope, column->table, &relation));
    const ice__node *node = relation->node;
    size_t position = ice__schema_find(node->schema, column->name);
    if (position == ICE__NONE) return NULL;
    if (has_one_row(node)) {
        ICE__TRY(ice__node_pick(&scope->planner, node, &position, 1, &node));
        return ice__subquery_term(scope, ICE__SCALAR_SUBQUERY, node, NULL, out);
    }
    if (!verb_is(scope, "filter") && !ice__local_find(scope->parameters, IN_SUBQUERY)) return NULL;
    return ice__outer_value(scope, column, node->schema.fields[position].type, out);
}

/* ---- as_scalar, isin and notin --------------------------------------------------------------- */

/* The plan of a whole table, or of an expression over the table that it names or else the scope's.
 * Leaves `*out` NULL for an expression of literals. */
static ice_error *plan_of(const ice__scope *scope, const ice_expr *expr, const ice__node **out) {
    ice_expr wrapped = {.kind = ICE__EXPR_LIST, .items = (ice_expr **)&expr, .count = 1};
    reading rows = {scope}, all = {scope, .enters_aggregates = true};
    ICE__TRY(read_tables(&rows, &wrapped));
    ICE__TRY(read_tables(&all, &wrapped));
    const ice_table *table = rows.reads_any ? rows.deepest : all.deepest;
    if (!all.reads_any || (!table && !scope->input_count)) return NULL;
    const ice__relation *input = scope->inputs[0];
    if (table) ICE__TRY(ice__scope_use(scope, table, &input));
    ICE__TRY(apply_verb(scope, rows.reads_any ? "select" : "agg", input, NULL, expr, out));
    size_t count = (*out)->schema.count;
    return count == 1 ? NULL
                      : ice__fail(ICE_INVALID, "a subquery must have one column, not %zu", count);
}

static ice_error *bind_as_scalar(const ice__scope *scope, const ice_expr *call,
                                 const ice__term **out) {
    const ice_expr *value = ice__expr_argument(call, 0);
    if (!value || call->count != 1) return ice__fail(ICE_INVALID, "as_scalar takes one argument");
    const ice__node *node = NULL;
    ICE__TRY(plan_of(scope, value, &node));
    return node ? ice__subquery_term(scope, ICE__SCALAR_SUBQUERY, node, NULL, out)
                : ice__bind(scope, value, out);
}

/* Casts the sought value and the subquery's column to the type in which they compare. */
static ice_error *make_isin(const ice__scope *scope, const ice__term *sought, const ice__node *node,
                            const ice__term **out) {
    const ice__planner *planner = &scope->planner;
    const ice__term *pair[] = {sought, NULL};
    ICE__TRY(ice__node_column(planner, node, 0, &pair[1]));
    ICE__TRY(ice__terms_unify(planner, pair, 2));
    if (pair[1]->kind != ICE__TERM_COLUMN)
        ICE__TRY(ice__node_over(planner, node, (ice__node){ICE__PROJECT, .terms = {pair + 1, 1}},
                                &node));
    return ice__subquery_term(scope, ICE__ISIN_SUBQUERY, node, pair[0], out);
}

/* One positional argument is a subquery if its table is a foreign one. */
static ice_error *find_values(const ice__scope *scope, const ice_expr *call, const ice_expr **out) {
    *out = ice__expr_option(call, "values");
    if (*out || call->count != 2 || is_aggregate(call->items[1])) return NULL;
    reading tables = {scope};
    ICE__TRY(read_tables(&tables, call->items[1]));
    if (tables.foreign && !tables.reads_own) *out = call->items[1];
    return NULL;
}

static ice_error *bind_membership(const ice__scope *scope, const ice_expr *call,
                                  const ice__term **out) {
    const ice__planner *planner = &scope->planner;
    const ice_expr *values = NULL;
    ICE__TRY(find_values(scope, call, &values));
    if (!values) return NULL;
    const ice__term *sought = NULL, *term = NULL;
    const ice__node *node = NULL;
    ICE__TRY(ice__bind(scope, ice__expr_argument(call, 0), &sought));
    ICE__TRY(plan_of(scope, values, &node));
    if (!node ||
        (node->schema.fields->type->kind == ICE__LIST && sought->type->kind != ICE__LIST)) {
        ICE__TRY(ice__bind(scope, values, &term));
        ICE__TRY(ice__blame(scope, call,
                            ice__term_call(planner, "isin", ICE__TERMS(sought, term), out)));
    } else {
        ICE__TRY(ice__error_in(make_isin(scope, sought, node, out), "%s", call->name));
    }
    return ice__expr_calls(call, "isin") ? NULL
                                         : ice__term_call(planner, "not", ICE__TERMS(*out), out);
}

ice__form_family ice__subquery_forms = {
    {"as_scalar", bind_as_scalar},
    {"isin", bind_membership},
    {"notin", bind_membership},
    {0},
};
