/* A SELECT, clause by clause. */
#include "column/cell.h"
#include "lang/sql/lower.h"
#include "plan/analytic.h"

/* A count that is as good as none, and to which another can be added. */
#define ALL_ROWS ((int64_t)1 << 61)

/* What is computed for each row or group: the outputs, and then whatever else the later clauses
 * need. Those clauses read it as columns. */
typedef struct projection {
    ice__sql_scope *scope;
    ice__term_list terms;
    ice__term_list order, distinct_on;
    const ice__term *qualify;
} projection;

static ice_error *column_for(projection *self, const ice__term *term, const ice__term **out) {
    size_t position = 0;
    ICE__TRY(ice__term_list_intern(self->scope->arena, &self->terms, term, &position));
    return ice__term_column(self->scope->planner, position, term->type, out);
}

/* In ORDER BY and DISTINCT ON, a number or a bare name means an output first. */
static ice_error *bind_key(projection *self, const cJSON *node, const ice__term **out) {
    const ice__sql_scope *scope = self->scope;
    const cJSON *name = ice__sql_first(ice__sql_get(node, "ColumnRef"), "fields");
    size_t output = ICE__NONE;
    ICE__TRY(ice__sql_ordinal(scope, node, &output));
    /* After a set operation there are no tables, so the name of one is passed over. */
    size_t dots = name && name->next && !name->next->next && ice__sql_get(scope->select, "larg");
    if (name && (!name->next || dots))
        output = ice__sql_find_name(
            &scope->outputs, ice__sql_token_of(&scope->lowering->syntax, node)[2 * dots].text);
    if (output != ICE__NONE)
        return ice__term_column(scope->planner, output, self->terms.items[output]->type, out);
    ICE__TRY(ice__sql_bind(scope, node, out));
    return column_for(self, *out, out);
}

static ice_error *bind_order(projection *self) {
    const ice__sql_scope *scope = self->scope;
    ICE__SQL_EACH(item, scope->select, "sortClause") {
        const cJSON *node = ice__sql_get(item->child, "node");
        bool is_all = ice__sql_is(ice__sql_token_of(&scope->lowering->syntax, node), "all");
        for (size_t i = 0; i < (is_all ? scope->outputs.terms.count : 1); i++) {
            const ice__term *key = NULL;
            ICE__TRY(is_all ? column_for(self, self->terms.items[i], &key)
                            : bind_key(self, node, &key));
            ICE__TRY(ice__sql_sort_key(scope, item->child, key, &key));
            ICE__TRY(ice__term_list_add(scope->arena, &self->order, key));
        }
    }
    return NULL;
}

static ice_error *bind_later_clauses(projection *self) {
    const ice__sql_scope *scope = self->scope;
    ICE__TRY(
        ice__term_list_add_all(scope->arena, &self->terms, ice__terms_of(scope->outputs.terms)));
    ICE__TRY(bind_order(self));
    ICE__SQL_EACH(item, scope->select, "distinctClause") {
        const ice__term *key = NULL;
        if (item->child) ICE__TRY(bind_key(self, item, &key));
        if (key) ICE__TRY(ice__term_list_add(scope->arena, &self->distinct_on, key));
    }
    ICE__SQL_EACH(item, scope->select, "windowClause") {
        const ice__sql_token *word = ice__sql_token_of(&scope->lowering->syntax, item);
        if (!word->is_extension || !ice__sql_is(word, "qualify")) continue;
        const cJSON *condition = ice__sql_first(item->child, "partitionClause");
        if (condition->next)
            return ice__sql_locate(scope, condition->next,
                                   ice__fail(ICE_INVALID, "QUALIFY takes one condition"));
        ICE__TRY(ice__sql_bind(scope, condition, &self->qualify));
        ICE__TRY(ice__sql_locate(scope, condition, ice__sql_need_truth(scope, &self->qualify)));
        ICE__TRY(column_for(self, self->qualify, &self->qualify));
    }
    return NULL;
}

/* ---- From the rows of FROM to the projection ------------------------------------------------- */

static ice_error *group_and_project(projection *self, const ice__node **node) {
    const ice__sql_scope *scope = self->scope;
    const cJSON *having = ice__sql_get(scope->select, "havingClause");
    ice__term_list all = {0};
    ICE__TRY(ice__term_list_add_all(scope->arena, &all, ice__terms_of(self->terms)));
    if (having) {
        ice__sql_scope in_having = *scope;
        in_having.prefers_outputs = true;
        const ice__term *test = NULL;
        ICE__TRY(ice__sql_bind(&in_having, having, &test));
        if (test->kinds & (1U << ICE__TERM_ANALYTIC | 1U << ICE__TERM_UNNEST))
            return ice__sql_locate(
                scope, having,
                ice__fail(ICE_INVALID, "HAVING cannot have a window function or unnest"));
        ICE__TRY(ice__sql_locate(scope, having, ice__sql_need_truth(scope, &test)));
        ICE__TRY(ice__term_list_add(scope->arena, &all, test));
    }
    ice__terms terms = ice__terms_of(all);
    ICE__TRY(ice__sql_group(scope, &terms, node));
    if (having) ICE__TRY(ice__sql_filter(scope, terms.items[--terms.count], node));
    const char **names = NULL;
    ICE__NEW_ZEROED(names, scope->arena, terms.count);
    for (size_t i = 0; i < scope->outputs.terms.count; i++) names[i] = scope->outputs.names[i];
    return ice__sql_project(scope, terms, names, node);
}

/* ---- After the projection -------------------------------------------------------------------- */

/* Keeps the rows whose ranking, from 0, is in start..end-1. Either may be NULL. */
static ice_error *keep_ranks(const ice__sql_scope *scope, const char *ranking,
                             ice__window_spec window, const ice__term *start, const ice__term *end,
                             const ice__node **node) {
    const ice__term *rank = NULL, *test = NULL;
    ICE__TRY(ice__term_call(scope->planner, ranking, (ice__terms){0}, &rank));
    ice__terms terms = {&rank, 1};
    ICE__TRY(ice__terms_over(scope->planner, terms, window, false, &terms));
    ICE__TRY(ice__lower_rowwise(&scope->lowering->scope, node, &terms));
    for (size_t i = 0; i < 2; i++) {
        const ice__term *bound = i ? end : start;
        if (!bound) continue;
        ICE__TRY(ice__term_call(scope->planner, i ? "lt" : "ge", ICE__TERMS(terms.items[0], bound),
                                &test));
        ICE__TRY(ice__sql_filter(scope, test, node));
    }
    return NULL;
}

static ice_error *keep_distinct(projection *self, const ice__node **node) {
    const ice__sql_scope *scope = self->scope;
    ice__term_list keys = self->distinct_on;
    bool is_plain = !keys.count;
    if (is_plain) ICE__TRY(ice__node_columns(scope->planner, *node, &keys));
    if (is_plain) keys.count = scope->outputs.terms.count;
    bool orders_by_others = false;
    for (size_t i = 0; i < self->order.count; i++)
        orders_by_others |= self->order.items[i]->args.items[0]->index >= keys.count;
    if (is_plain && !orders_by_others)
        return ice__node_over(scope->planner, *node,
                              (ice__node){ICE__GROUP, .keys = ice__terms_of(keys)}, node);
    const ice__term *one = NULL;
    ICE__TRY(ice__sql_integer(scope, 1, &one));
    return keep_ranks(scope, "row_number",
                      (ice__window_spec){ice__terms_of(keys), ice__terms_of(self->order)}, NULL,
                      one, node);
}

/* NULL, which is what LIMIT ALL says, is as good as no clause. */
static ice_error *bind_count(const ice__sql_scope *scope, const cJSON *node, int64_t otherwise,
                             const ice__term **out) {
    const ice__term *count = NULL;
    ICE__TRY(ice__sql_integer(scope, otherwise, out));
    if (!node) return NULL;
    ICE__TRY(ice__sql_bind(scope, node, &count));
    ICE__TRY(ice__term_cast(scope->planner, count, ICE__TYPE(INT64), false, &count));
    ICE__TRY(ice__term_call(scope->planner, "coalesce", ICE__TERMS(count, *out), out));
    bool fits = (*out)->kind == ICE__TERM_CONSTANT
                    ? ice__cell_integer(&(*out)->value, 0) >= 0
                    : ice__term_has(*out, ICE__TERM_SUBQUERY) &&
                          !((*out)->kinds & (1U << ICE__TERM_COLUMN | 1U << ICE__TERM_AGGREGATE |
                                             1U << ICE__TERM_ANALYTIC | 1U << ICE__TERM_UNNEST));
    return fits ? NULL
                : ice__fail(ICE_INVALID,
                            "LIMIT and OFFSET take a subquery or a constant that is not negative");
}

static ice_error *sort_and_limit(projection *self, const ice__node **node) {
    const ice__sql_scope *scope = self->scope;
    const ice__term *counts[2], *end = NULL, *most = NULL;
    ICE__TRY(ice__sql_integer(scope, ALL_ROWS, &most));
    for (size_t i = 0; i < 2; i++) {
        const cJSON *count = ice__sql_get(scope->select, i ? "limitCount" : "limitOffset");
        ICE__TRY(
            ice__sql_locate(scope, count, bind_count(scope, count, i ? ALL_ROWS : 0, &counts[i])));
        ICE__TRY(ice__term_call(scope->planner, "least", ICE__TERMS(counts[i], most), &counts[i]));
    }
    ICE__TRY(ice__term_call(scope->planner, "add", (ice__terms){counts, 2}, &end));
    ice__terms order = ice__terms_of(self->order);
    if (ice__sql_says(scope->select, "limitOption", "LIMIT_OPTION_WITH_TIES")) {
        ICE__TRY(keep_ranks(scope, "rank", (ice__window_spec){.order = order}, NULL, end, node));
        end = counts[1] = most;
    }
    if (order.count)
        ICE__TRY(ice__node_over(scope->planner, *node,
                                (ice__node){ICE__SORT, .order = order, .limit = ICE__NO_LIMIT},
                                node));
    if (counts[0]->kind != ICE__TERM_CONSTANT || counts[1]->kind != ICE__TERM_CONSTANT)
        return keep_ranks(scope, "row_number", (ice__window_spec){0}, counts[0], end, node);
    ice__node limit = {ICE__LIMIT, .limit = (uint64_t)ice__cell_integer(&counts[1]->value, 0),
                       .offset = (uint64_t)ice__cell_integer(&counts[0]->value, 0)};
    if (limit.limit == ALL_ROWS) limit.limit = ICE__NO_LIMIT;
    return limit.limit != ICE__NO_LIMIT || limit.offset
               ? ice__node_over(scope->planner, *node, limit, node)
               : NULL;
}

/* ---- The whole ------------------------------------------------------------------------------- */

/* Sets the scope's rows and outputs. */
static ice_error *bind_source(ice__sql_scope *scope) {
    const cJSON *select = scope->select, *where = ice__sql_get(select, "whereClause");
    const ice__node *node = NULL;
    if (ice__sql_get(select, "larg")) ICE__TRY(ice__sql_lower_set(scope, select, &node));
    if (ice__sql_get(select, "valuesLists"))
        ICE__TRY(ice__sql_lower_values(scope, select, NULL, &node));
    if (node) {
        ICE__TRY(ice__sql_rows_of(scope, node, NULL, &scope->from));
        return ice__sql_all_columns(scope, node, &scope->outputs);
    }
    ICE__TRY(ice__sql_add_from(scope, select, "fromClause"));
    ICE__TRY(ice__sql_apply_sample_clause(scope));
    ICE__TRY(ice__sql_add_outputs(scope, ice__sql_first(select, "targetList"), NULL));
    if (!scope->outputs.terms.count) return ice__fail(ICE_INVALID, "SELECT has no columns");
    const ice__term *condition = NULL;
    if (where) ICE__TRY(ice__sql_bind_condition(scope, where, &condition));
    return where
               ? ice__sql_locate(scope, where, ice__sql_filter(scope, condition, &scope->from.node))
               : NULL;
}

static ice_error *lower_clauses(ice__sql_scope *scope, const ice__node **out) {
    const cJSON *select = scope->select;
    ICE__TRY(ice__sql_refuse(scope, select,
                             (const char *[]){"intoClause", "SELECT INTO", "lockingClause",
                                              "FOR UPDATE or SHARE", NULL}));
    ICE__TRY(ice__sql_add_ctes(scope, select));
    ICE__TRY(bind_source(scope));
    projection self = {scope};
    *out = scope->from.node;
    ICE__TRY(bind_later_clauses(&self));
    ICE__TRY(group_and_project(&self, out));
    if (self.qualify) ICE__TRY(ice__sql_filter(scope, self.qualify, out));
    if (ice__sql_get(select, "distinctClause")) ICE__TRY(keep_distinct(&self, out));
    ICE__TRY(sort_and_limit(&self, out));
    return ice__node_pick(scope->planner, *out, NULL, scope->outputs.terms.count, out);
}

ice_error *ice__sql_lower_select(const ice__sql_scope *scope, const cJSON *select,
                                 const ice__node **out) {
    ice__sql_scope own = ice__sql_inner_scope(scope, scope->link);
    own.select = select;
    return ice__sql_locate(scope, select, lower_clauses(&own, out));
}
