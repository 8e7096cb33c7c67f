/* FROM, and its joins. */

#include "lang/sql/functions.h"

/* A join in the making. Its rows are those of both sides, over the left's columns and the right's.
 */
typedef struct join {
    const cJSON *body; /* NULL for a comma */
    const char *how;   /* as the verb has it */
    bool is_asof;
    ice__sql_rows left, right;
    ice__sql_scope before; /* has the left side */
    ice__sql_link link;    /* from the right side to that */
    bool is_joined;        /* the right side's node has the columns of both */
} join;

static ice_error *lower_item(const ice__sql_scope *scope, const cJSON *item, ice__sql_rows *out);

static ice_error *lower_subquery(const ice__sql_scope *scope, const cJSON *body,
                                 ice__sql_rows *out) {
    const ice__node *node = NULL;
    ICE__TRY(ice__sql_lower_select(scope, ice__sql_get(body, "subquery")->child, &node));
    ICE__TRY(ice__sql_name_apart(scope, &node));
    ICE__TRY(ice__sql_rows_of(scope, node, NULL, out));
    return ice__sql_apply_alias(body, out);
}

static ice_error *shift_columns(const ice__planner *planner, ice__sql_rows rows, size_t by) {
    for (size_t i = 0; i < rows.count; i++)
        ICE__TRY(ice__term_shift(planner, rows.columns[i].term, 0, (ptrdiff_t)by,
                                 &rows.columns[i].term));
    return NULL;
}

static bool is_on_true(const cJSON *body) {
    const cJSON *constant = ice__sql_get(ice__sql_get(body, "quals"), "A_Const");
    return ice__sql_get(ice__sql_get(constant, "boolval"), "boolval") != NULL;
}

/* An item may read those before it, with LATERAL or without. A function is simply unnested beside
 * them, unless a condition must say which rows are padded. */
static ice_error *lower_right(const ice__sql_scope *scope, const cJSON *item, join *self) {
    self->before = ice__sql_inner_scope(scope, scope->link);
    self->before.from = self->left;
    self->link = (ice__sql_link){&self->before, .is_lateral = true};
    ice__sql_scope inner = ice__sql_inner_scope(scope, &self->link);
    bool keeps_left = strcmp(self->how, "left") == 0;
    if (ice__sql_get(item, "RangeFunction") && !self->is_asof &&
        (keeps_left ? is_on_true(self->body) : strcmp(self->how, "inner") == 0))
        ICE__TRY(ice__sql_lower_function(&self->before, item->child, keeps_left, &self->right,
                                         &self->is_joined));
    else
        ICE__TRY(lower_item(&inner, item, &self->right));
    return self->is_joined
               ? NULL
               : shift_columns(scope->planner, self->right, self->left.node->schema.count);
}

/* ---- USING ----------------------------------------------------------------------------------- */

/* The two columns become one in the left's place, which has the value of the side that is kept. */
static ice_error *merge_column(const ice__sql_scope *scope, join *self, const char *name,
                               ice__term_list *conditions) {
    ice__sql_column *left = NULL, *right = NULL;
    const ice__term *test = NULL;
    ICE__TRY(ice__error_in(ice__sql_need_column(scope, self->left, NULL, name, &left),
                           "on the left of the join"));
    ICE__TRY(ice__error_in(ice__sql_need_column(scope, self->right, NULL, name, &right),
                           "on the right of the join"));
    ICE__TRY(ice__sql_call_function(scope, "=", ICE__TERMS(left->term, right->term), &test));
    ICE__TRY(ice__term_list_add(scope->arena, conditions, test));
    right->is_merged = true;
    if (!ice__sql_among(self->how, "right outer")) return NULL;
    ice__sql_column merged = {NULL, left->name, right->term}, *columns = NULL;
    if (*self->how == 'o')
        ICE__TRY(ice__term_call(scope->planner, "coalesce", ICE__TERMS(left->term, right->term),
                                &merged.term));
    left->is_merged = true;
    size_t place = (size_t)(left - self->left.columns);
    ICE__NEW(columns, scope->arena, self->left.count + 1);
    for (size_t i = 0; i < self->left.count; i++) columns[i + (i >= place)] = self->left.columns[i];
    columns[place] = merged;
    self->left = (ice__sql_rows){self->left.node, columns, self->left.count + 1};
    return NULL;
}

static ice_error *merge_columns(const ice__sql_scope *scope, join *self,
                                ice__term_list *conditions) {
    ICE__SQL_EACH(name, self->body, "usingClause")
    ICE__TRY(merge_column(scope, self, ice__sql_string(name), conditions));
    for (size_t i = 0; ice__sql_get(self->body, "isNatural") && i < self->right.count; i++) {
        ice__sql_column *shared = NULL, *column = &self->right.columns[i];
        if (!column->is_merged)
            ICE__TRY(ice__sql_find_column(self->left, NULL, column->name, &shared));
        if (shared) ICE__TRY(merge_column(scope, self, column->name, conditions));
    }
    if (!self->is_asof || !conditions->count) return NULL;
    const ice__term **last = &conditions->items[conditions->count - 1];
    return ice__term_calls(*last, "eq") ? ice__term_call(scope->planner, "ge", (*last)->args, last)
                                        : NULL;
}

/* ---- Joins ----------------------------------------------------------------------------------- */

static ice_error *join_nearest(const ice__sql_scope *scope, const join *self,
                               ice__term_list conditions, const ice__node **out) {
    const ice__planner *planner = scope->planner;
    const ice__node *right = self->right.node;
    ice__term_list ordered = {0}, nearest = {0};
    for (size_t i = 0; i < conditions.count; i++) {
        ice__condition condition;
        ICE__TRY(ice__condition_of(planner, conditions.items[i], self->left.node->schema.count,
                                   &condition));
        ICE__TRY(ice__term_list_add(scope->arena,
                                    ice__is_inequality(condition) ? &nearest : &ordered,
                                    conditions.items[i]));
    }
    if (nearest.count != 1 || ice__sql_kinds(ice__terms_of(conditions)) & 1U << ICE__TERM_SUBQUERY)
        return ice__fail(ICE_INVALID,
                         "an ASOF join needs one inequality between its tables, and no subquery");
    ICE__TRY(ice__term_list_add(scope->arena, &ordered, nearest.items[0]));
    ICE__TRY(ice__node_join(planner, ICE__JOIN_ASOF, self->left.node, right, ice__terms_of(ordered),
                            out));
    /* The inequality holds just for the rows that found a match. */
    return *self->how == 'l' ? NULL : ice__sql_filter(scope, nearest.items[0], out);
}

static ice_error *join_lateral(const join *self, ice__terms on, const ice__node **out) {
    if (self->is_asof || !ice__sql_among(self->how, "left semi anti"))
        return ice__fail(
            ICE_INVALID,
            "the right side of a RIGHT, FULL, ASOF or POSITIONAL join cannot read the left");
    if (ice__sql_kinds(on) & 1U << ICE__TERM_SUBQUERY)
        return ice__sql_unsupported("a subquery in the ON of a lateral outer join");
    ice__join_kind kind = *self->how == 'l'   ? ICE__JOIN_LEFT
                          : *self->how == 's' ? ICE__JOIN_SEMI
                                              : ICE__JOIN_ANTI;
    return ice__sql_join_lateral(&self->link, kind, self->right.node, on, out);
}

static ice_error *make_join(const ice__sql_scope *scope, const join *self,
                            ice__term_list conditions, const ice__node **out) {
    bool is_inner = strcmp(self->how, "inner") == 0 && !self->is_asof,
         is_lateral = self->link.values.count > 0;
    *out = self->right.node;
    if (!is_inner) {
        if (self->is_joined) return NULL;
        if (is_lateral) return join_lateral(self, ice__terms_of(conditions), out);
        if (self->is_asof) return join_nearest(scope, self, conditions, out);
        ice__scope slots = scope->lowering->scope;
        ice_expr *on = ice__sql_slots(&slots, ice__terms_of(conditions));
        return ice__sql_verb(&slots, "join", self->left.node, self->right.node,
                             ICE_LIST(on, ice_option("how", ice_str(self->how))), out);
    }
    if (is_lateral)
        ICE__TRY(ice__sql_join_lateral(&self->link, ICE__JOIN_INNER, *out, (ice__terms){0}, out));
    else if (!self->is_joined)
        ICE__TRY(ice__node_join(scope->planner, ICE__JOIN_INNER, self->left.node, *out,
                                (ice__terms){0}, out));
    if (!conditions.count || is_on_true(self->body)) return NULL;
    const ice__term *all = NULL;
    ICE__TRY(ice__sql_connect(scope, "and", ice__terms_of(conditions), &all));
    return ice__sql_filter(scope, all, out);
}

static ice_error *add_right(const ice__sql_scope *scope, const cJSON *item, join *self,
                            ice__sql_rows *out) {
    ice__term_list conditions = {0};
    ICE__TRY(ice__sql_locate(scope, item, lower_right(scope, item, self)));
    bool keeps_left_only = ice__sql_among(self->how, "semi anti");
    ICE__TRY(merge_columns(scope, self, &conditions));

    ice__sql_scope both = ice__sql_inner_scope(scope, scope->link);
    both.from.count = self->left.count + self->right.count;
    ICE__NEW(both.from.columns, scope->arena, both.from.count);
    for (size_t i = 0; i < both.from.count; i++)
        both.from.columns[i] = i < self->left.count ? self->left.columns[i]
                                                    : self->right.columns[i - self->left.count];
    const cJSON *on = ice__sql_get(self->body, "quals");
    const ice__term *condition = NULL;
    if (on) ICE__TRY(ice__sql_bind_condition(&both, on, &condition));
    if (on) ICE__TRY(ice__term_conjuncts(scope->arena, condition, &conditions));
    *out = (ice__sql_rows){NULL, both.from.columns,
                           keeps_left_only ? self->left.count : both.from.count};
    ICE__TRY(make_join(scope, self, conditions, &out->node));
    return ice__sql_apply_alias(self->body, out);
}

/* The word for which dialect.c has put in a table that does not exist, or NULL. */
static const ice__sql_token *marker_at(const ice__sql_scope *scope, const cJSON *item) {
    if (!ice__sql_get(item, "RangeVar")) return NULL;
    const ice__sql_token *word = ice__sql_token_of(&scope->lowering->syntax, item);
    return word->is_extension ? word : NULL;
}

static ice_error *lower_join(const ice__sql_scope *scope, const cJSON *body, ice__sql_rows *out) {
    static const char *const kinds[][2] = {
        {"JOIN_LEFT", "left"}, {"JOIN_RIGHT", "right"}, {"JOIN_FULL", "outer"}};
    join self = {body, "inner"};
    for (size_t i = 0; i < ICE__COUNT(kinds); i++)
        if (ice__sql_says(body, "jointype", kinds[i][0])) self.how = kinds[i][1];
    const cJSON *left = ice__sql_get(body, "larg"), *right = ice__sql_get(body, "rarg");
    const ice__sql_token *word = marker_at(scope, left);
    if (word) { /* DESCRIBE or SUMMARIZE */
        ICE__TRY(lower_item(scope, right, out));
        return ice__sql_reshape(scope, word, NULL, out);
    }
    word = marker_at(scope, ice__sql_get(ice__sql_get(left, "JoinExpr"), "rarg"));
    if (word) left = ice__sql_get(left->child, "larg");
    if (word && ice__sql_is(word, "pivot unpivot on")) {
        ICE__TRY(lower_item(scope, left, out));
        return ice__sql_locate(scope, right, ice__sql_reshape(scope, word, right->child, out));
    }
    if (word) {
        self.is_asof = ice__sql_is(word, "asof");
        if (!self.is_asof)
            self.how = ice__sql_is(word, "semi")   ? "semi"
                       : ice__sql_is(word, "anti") ? "anti"
                                                   : "positional";
    }
    ICE__TRY(lower_item(scope, left, &self.left));
    return ice__sql_locate(scope, right, add_right(scope, right, &self, out));
}

static ice_error *lower_by_kind(const ice__sql_scope *scope, const cJSON *item,
                                ice__sql_rows *out) {
    if (ice__sql_get(item, "RangeVar")) return ice__sql_lower_named(scope, item->child, out);
    if (ice__sql_get(item, "JoinExpr")) return lower_join(scope, item->child, out);
    if (ice__sql_get(item, "RangeSubselect")) return lower_subquery(scope, item->child, out);
    if (ice__sql_get(item, "RangeTableSample")) {
        ICE__TRY(lower_item(scope, ice__sql_get(item->child, "relation"), out));
        return ice__sql_apply_table_sample(scope, item->child, &out->node);
    }
    if (!ice__sql_get(item, "RangeFunction")) return ice__sql_unsupported("XMLTABLE");
    ice__sql_scope alone = ice__sql_inner_scope(scope, scope->link);
    return ice__sql_lower_function(&alone, item->child, false, out, &(bool){false});
}

static ice_error *lower_item(const ice__sql_scope *scope, const cJSON *item, ice__sql_rows *out) {
    return ice__sql_locate(scope, item, lower_by_kind(scope, item, out));
}

ice_error *ice__sql_add_from(ice__sql_scope *scope, const cJSON *body, const char *key) {
    ICE__SQL_EACH(item, body, key) {
        join comma = {.how = "inner", .left = scope->from};
        ICE__TRY(scope->from.node ? add_right(scope, item, &comma, &scope->from)
                                  : lower_item(scope, item, &scope->from));
    }
    return scope->from.node
               ? NULL
               : ice__sql_scan_series(scope->planner, ICE__SQL_ONE_ROW, &scope->from.node);
}
