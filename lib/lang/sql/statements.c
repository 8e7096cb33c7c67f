/* The statements that make or change a table, each as the plan of that table's rows afterwards. */
#include "lang/sql/lower.h"
#include "plan/function.h"

/* A table that is being changed: its columns, as terms over the rows in scope->from. */
typedef struct change {
    ice__sql_scope scope;
    ice__named_terms columns;
} change;

static ice_error *begin_change(const ice__sql_scope *scope, const cJSON *body, change *out) {
    *out = (change){*scope};
    if (!ice__sql_get(body, "relation")) return ice__sql_unsupported(body->string);
    ICE__TRY(ice__sql_refuse(
        scope, body,
        (const char *[]){"returningList", "RETURNING", "onConflictClause", "ON CONFLICT", NULL}));
    ICE__TRY(ice__sql_add_ctes(&out->scope, body));
    ICE__TRY(ice__sql_lower_named(scope, ice__sql_get(body, "relation"), &out->scope.from));
    return ice__sql_all_columns(scope, out->scope.from.node, &out->columns);
}

static ice_error *finish_change(const change *self, const ice__node **out) {
    *out = self->scope.from.node;
    if (!self->columns.terms.count) return ice__fail(ICE_INVALID, "a table needs a column");
    if (ice__sql_kinds(ice__terms_of(self->columns.terms)) &
        (1U << ICE__TERM_AGGREGATE | 1U << ICE__TERM_ANALYTIC | 1U << ICE__TERM_UNNEST))
        return ice__fail(ICE_INVALID,
                         "a new value cannot have an aggregate, a window function or unnest");
    return ice__sql_project(&self->scope, ice__terms_of(self->columns.terms), self->columns.names,
                            out);
}

static ice_error *find_column(const change *self, const char *name, size_t *out) {
    *out = ice__sql_find_name(&self->columns, name);
    return *out == ICE__NONE ? ice__unknown_column(self->scope.from.node->schema, name) : NULL;
}

static ice_error *without_rows(const ice__sql_scope *scope, const ice__node **node) {
    return ice__node_over(scope->planner, *node, (ice__node){ICE__LIMIT}, node);
}

/* ---- CREATE and ALTER ------------------------------------------------------------------------ */

/* Keys and NOT NULL say something about the rows, and change none. */
static ice_error *check_constraint(const ice__sql_scope *scope, const cJSON *constraint) {
    if (ice__sql_among(ice__sql_text(constraint, "contype"),
                       "constr_null constr_notnull constr_primary constr_unique"))
        return NULL;
    return ice__sql_locate(
        scope, constraint,
        ice__sql_unsupported(ice__sql_token_of(&scope->lowering->syntax, constraint)->text));
}

static ice_error *add_column(change *self, const cJSON *definition, bool takes_default) {
    const ice__sql_scope *scope = &self->scope;
    const char *name = ice__sql_token_of(&scope->lowering->syntax, definition)->text;
    const ice__type *type = NULL;
    const ice__term *value = NULL;
    if (ice__sql_find_name(&self->columns, name) != ICE__NONE)
        return ice__fail(ICE_INVALID, "there is already a column \"%s\"", name);
    ICE__TRY(ice__sql_type(scope, ice__sql_get(definition, "typeName"), &type));
    ICE__TRY(ice__sql_null(scope, type, &value));
    ICE__SQL_EACH(item, definition, "constraints") {
        bool is_default = takes_default && ice__sql_says(item->child, "contype", "CONSTR_DEFAULT");
        ICE__TRY(is_default ? ice__sql_bind(scope, ice__sql_get(item->child, "raw_expr"), &value)
                            : check_constraint(scope, item->child));
    }
    ICE__TRY(ice__term_cast(scope->planner, value, type, false, &value));
    return ice__named_add(scope->arena, &self->columns, name, value);
}

static ice_error *lower_create(const ice__sql_scope *scope, const cJSON *body,
                               const ice__node **out) {
    ICE__TRY(
        ice__sql_refuse(scope, body,
                        (const char *[]){"inhRelations", "INHERITS or PARTITION OF", "partspec",
                                         "PARTITION BY", "ofTypename", "a typed table", NULL}));
    change self = {*scope};
    ICE__TRY(ice__sql_scan_series(scope->planner, ICE__SQL_ONE_ROW, &self.scope.from.node));
    ICE__SQL_EACH(item, body, "tableElts") {
        ICE__TRY(ice__sql_locate(
            scope, item,
            ice__sql_get(item, "ColumnDef")    ? add_column(&self, item->child, false)
            : ice__sql_get(item, "Constraint") ? check_constraint(scope, item->child)
                                               : ice__sql_unsupported("LIKE")));
    }
    ICE__TRY(finish_change(&self, out));
    return without_rows(scope, out);
}

static ice_error *lower_create_as(const ice__sql_scope *scope, const cJSON *body,
                                  const ice__node **out) {
    const cJSON *into = ice__sql_get(body, "into"),
                *select = ice__sql_get(ice__sql_get(body, "query"), "SelectStmt");
    if (!select) return ice__sql_unsupported("EXECUTE");
    ICE__TRY(ice__sql_lower_select(scope, select, out));
    ICE__TRY(ice__sql_rename(scope, into, "colNames", out));
    return ice__sql_get(into, "skipData") ? without_rows(scope, out) : NULL;
}

static ice_error *change_type(change *self, const cJSON *definition, size_t column) {
    const ice__term **value = &self->columns.terms.items[column];
    const cJSON *conversion = ice__sql_get(definition, "raw_default");
    const ice__type *type = NULL;
    ICE__TRY(ice__sql_type(&self->scope, ice__sql_get(definition, "typeName"), &type));
    if (conversion) ICE__TRY(ice__sql_bind(&self->scope, conversion, value));
    return ice__term_cast(self->scope.planner, *value, type, false, value);
}

static ice_error *alter(change *self, const cJSON *command) {
    const char *action = ice__sql_text(command, "subtype"), *name = ice__sql_text(command, "name");
    const cJSON *definition = ice__sql_first(command, "def");
    bool may_skip = ice__sql_get(command, "missing_ok") != NULL;
    if (ice__sql_among(action, "at_addconstraint"))
        return check_constraint(&self->scope, definition);
    if (ice__sql_among(action, "at_addcolumn"))
        return may_skip && ice__sql_find_name(&self->columns,
                                              ice__sql_text(definition, "colname")) != ICE__NONE
                   ? NULL
                   : add_column(self, definition, true);
    if (!ice__sql_among(action, "at_dropcolumn at_altercolumntype at_setnotnull at_dropnotnull"))
        return ice__fail(ICE_UNSUPPORTED, "this action of ALTER TABLE is not supported (%s)",
                         action + strlen("AT_"));
    if (may_skip && ice__sql_find_name(&self->columns, name) == ICE__NONE) return NULL;
    size_t column = 0;
    ICE__TRY(find_column(self, name, &column));
    if (definition) return change_type(self, definition, column);
    if (!ice__sql_among(action, "at_dropcolumn")) return NULL;
    for (self->columns.terms.count--; column < self->columns.terms.count; column++) {
        self->columns.terms.items[column] = self->columns.terms.items[column + 1];
        self->columns.names[column] = self->columns.names[column + 1];
    }
    return NULL;
}

static ice_error *lower_alter(const ice__sql_scope *scope, const cJSON *body,
                              const ice__node **out) {
    change self;
    ICE__TRY(begin_change(scope, body, &self));
    ICE__SQL_EACH(item, body, "cmds") ICE__TRY(alter(&self, item->child));
    return finish_change(&self, out);
}

static ice_error *lower_rename(const ice__sql_scope *scope, const cJSON *body,
                               const ice__node **out) {
    const char *name = scope->lowering->syntax.tokens.end[-1].text;
    change self;
    size_t column = 0;
    if (!ice__sql_get(body, "subname")) return ice__sql_unsupported(body->string);
    ICE__TRY(begin_change(scope, body, &self));
    ICE__TRY(find_column(&self, ice__sql_text(body, "subname"), &column));
    size_t other = ice__sql_find_name(&self.columns, name);
    if (other != ICE__NONE && other != column)
        return ice__fail(ICE_INVALID, "there is already a column \"%s\"", name);
    self.columns.names[column] = name;
    return finish_change(&self, out);
}

/* ---- INSERT ---------------------------------------------------------------------------------- */

/* The columns that get values, and their positions in the table. */
static ice_error *list_inserted(const change *self, const cJSON *body, ice__schema *schema,
                                size_t **positions) {
    ice__schema table = self->scope.from.node->schema;
    const cJSON *named = ice__sql_first(body, "cols");
    size_t count = named ? (size_t)cJSON_GetArraySize(ice__sql_get(body, "cols")) : table.count;
    ice__field *fields = NULL;
    ICE__NEW(fields, self->scope.arena, count);
    ICE__NEW(*positions, self->scope.arena, count);
    for (size_t i = 0; i < count; i++, named = named ? named->next : NULL) {
        size_t *position = &(*positions)[i];
        *position = i;
        if (named)
            ICE__TRY(ice__sql_refuse(&self->scope, named->child,
                                     (const char *[]){"indirection", "a part of a column", NULL}));
        if (named)
            ICE__TRY(
                ice__sql_locate(&self->scope, named,
                                find_column(self, ice__sql_text(named->child, "name"), position)));
        fields[i] = table.fields[*position];
    }
    *schema = (ice__schema){fields, count};
    const char *repeated = NULL;
    ICE__TRY(ice__schema_repeated_name(*schema, &repeated));
    return repeated ? ice__fail(ICE_INVALID, "column \"%s\" is given twice", repeated) : NULL;
}

static ice_error *lower_insert(const ice__sql_scope *outer, const cJSON *body,
                               const ice__node **out) {
    change self;
    ice__schema inserted;
    size_t *positions = NULL;
    ICE__TRY(begin_change(outer, body, &self));
    ICE__TRY(list_inserted(&self, body, &inserted, &positions));
    const ice__node *parts[] = {self.scope.from.node, NULL};
    ice__sql_scope scope = ice__sql_inner_scope(&self.scope, NULL);
    const cJSON *select = ice__sql_first(body, "selectStmt");
    if (!select) return ice__sql_unsupported("DEFAULT VALUES");
    bool is_plain = ice__sql_get(select, "valuesLists") && !ice__sql_get(select, "limitCount") &&
                    !ice__sql_get(select, "limitOffset");
    ICE__TRY(is_plain ? ice__sql_lower_values(&scope, select, &inserted, &parts[1])
                      : ice__sql_lower_select(&scope, select, &parts[1]));
    if (parts[1]->schema.count != inserted.count)
        return ice__fail(ICE_INVALID, "INSERT has %zu columns for %zu", parts[1]->schema.count,
                         inserted.count);

    const ice__term **values = self.columns.terms.items;
    for (size_t i = 0; i < self.columns.terms.count; i++)
        ICE__TRY(ice__sql_null(&scope, values[i]->type, &values[i]));
    for (size_t i = 0; i < inserted.count; i++) {
        const ice__term **value = &values[positions[i]];
        ICE__TRY(ice__node_column(scope.planner, parts[1], i, value));
        ICE__TRY(ice__error_in(
            ice__term_cast(scope.planner, *value, inserted.fields[i].type, false, value),
            "column \"%s\"", inserted.fields[i].name));
    }
    self.scope.from.node = parts[1];
    ICE__TRY(finish_change(&self, &parts[1]));
    return ice__node_make(scope.planner, &(ice__node){ICE__UNION, parts, 2}, out);
}

/* ---- UPDATE and DELETE ----------------------------------------------------------------------- */

/* Gives, in SET's order, the new values and the columns that they are for. */
static ice_error *bind_assignments(const change *self, const ice__sql_scope *scope,
                                   const cJSON *body, ice__term_list *values, size_t *positions) {
    ICE__SQL_EACH(item, body, "targetList") {
        const cJSON *value = ice__sql_get(item->child, "val"),
                    *part = ice__sql_get(value, "MultiAssignRef");
        const ice__term *term = NULL;
        size_t *position = &positions[values->count];
        ICE__TRY(ice__sql_refuse(scope, item->child,
                                 (const char *[]){"indirection", "a part of a column", NULL}));
        ICE__TRY(ice__sql_locate(scope, item,
                                 find_column(self, ice__sql_text(item->child, "name"), position)));
        const cJSON *row =
            ice__sql_get(ice__sql_get(ice__sql_get(part, "source"), "RowExpr"), "args");
        if (part && cJSON_GetArraySize(row) != ice__sql_number(part, "ncolumns"))
            return ice__sql_locate(
                scope, item,
                ice__fail(ICE_UNSUPPORTED, "SET (a, b) takes a row of as many values"));
        if (part) value = cJSON_GetArrayItem(row, ice__sql_number(part, "colno") - 1);
        ICE__TRY(ice__sql_get(value, "SetToDefault") ? ice__sql_null(scope, ICE__TYPE(NULL), &term)
                                                     : ice__sql_bind(scope, value, &term));
        ICE__TRY(ice__sql_locate(scope, item,
                                 ice__term_cast(scope->planner, term,
                                                self->columns.terms.items[*position]->type, false,
                                                &term)));
        ICE__TRY(ice__term_list_add(scope->arena, values, term));
    }
    return NULL;
}

/* Replaces a condition and values over the table and others by ones over the table's rows, each
 * joined with its one match. The values can only depend on a row's own values, so those are the
 * key. */
static ice_error *join_matches(change *self, const ice__sql_scope *joined,
                               const ice__term **condition, ice__term_list *values) {
    const ice__planner *planner = joined->planner;
    const ice__node *table = self->scope.from.node, *matches = joined->from.node;
    size_t width = table->schema.count;
    ice__term_list kept = {0}, keys = {0};
    ICE__TRY(ice__sql_filter(joined, *condition, &matches));
    ICE__TRY(ice__term_literal(planner, ICE__TYPE(BOOL), &(uint8_t){1}, condition));
    ICE__TRY(ice__node_columns(planner, table, &kept));
    for (size_t i = 0; i < width; i++) {
        const ice__term *same = NULL;
        ICE__TRY(ice__term_shift(planner, kept.items[i], 0, (ptrdiff_t)width, &same));
        ICE__TRY(ice__term_call(planner, "identical_to", ICE__TERMS(kept.items[i], same), &same));
        ICE__TRY(ice__term_list_add(planner->arena, &keys, same));
    }
    ICE__TRY(ice__term_list_add_all(planner->arena, &kept, ice__terms_of(*values)));
    ICE__TRY(ice__term_list_add(planner->arena, &kept, *condition));
    ice__terms distinct = ice__terms_of(kept);
    ICE__TRY(ice__lower_rowwise(&joined->lowering->scope, &matches, &distinct));
    ICE__TRY(ice__node_over(planner, matches, (ice__node){ICE__GROUP, .keys = distinct}, &matches));
    ICE__TRY(
        ice__node_join(planner, ICE__JOIN_SINGLE, table, matches, ice__terms_of(keys), &table));
    self->scope.from.node = table;
    for (size_t i = 0; i < values->count; i++)
        ICE__TRY(ice__node_column(planner, table, 2 * width + i, &values->items[i]));
    return ice__node_column(planner, table, table->schema.count - 1, condition);
}

static ice_error *lower_update_or_delete(const ice__sql_scope *scope, const cJSON *body,
                                         const ice__node **out) {
    const ice__planner *planner = scope->planner;
    const char *others = ice__sql_get(body, "usingClause") ? "usingClause" : "fromClause";
    const cJSON *where = ice__sql_get(body, "whereClause");
    change self;
    ICE__TRY(begin_change(scope, body, &self));
    ice__sql_scope joined = self.scope;
    ICE__TRY(ice__sql_add_from(&joined, body, others));
    const ice__term *yes = NULL, *chosen = NULL;
    ICE__TRY(ice__term_literal(planner, ICE__TYPE(BOOL), &(uint8_t){1}, &yes));
    chosen = yes;
    if (where) ICE__TRY(ice__sql_bind_condition(&joined, where, &chosen));
    ice__term_list values = {0};
    size_t *positions = NULL;
    ICE__NEW(positions, scope->arena, (size_t)cJSON_GetArraySize(ice__sql_get(body, "targetList")));
    ICE__TRY(bind_assignments(&self, &joined, body, &values, positions));
    if (ice__sql_kinds(ice__terms_of(values)) &
        (1U << ICE__TERM_AGGREGATE | 1U << ICE__TERM_ANALYTIC | 1U << ICE__TERM_UNNEST))
        return ice__fail(ICE_INVALID, "SET cannot have an aggregate, a window function or unnest");
    if (ice__sql_get(body, others)) ICE__TRY(join_matches(&self, &joined, &chosen, &values));
    for (size_t i = 0; i < values.count; i++) {
        const ice__term **column = &self.columns.terms.items[positions[i]];
        ICE__TRY(
            ice__term_call(planner, "cases", ICE__TERMS(chosen, values.items[i], *column), column));
    }
    if (values.count) return finish_change(&self, out);
    ICE__TRY(ice__term_call(planner, "identical_to", ICE__TERMS(chosen, yes), &chosen));
    ICE__TRY(ice__term_call(planner, "not", ICE__TERMS(chosen), &chosen));
    ICE__TRY(ice__sql_filter(&self.scope, chosen, &self.scope.from.node));
    return finish_change(&self, out);
}

ice_error *ice__sql_lower_statement(const ice__sql_scope *scope, const ice__node **out) {
    static const struct {
        const char *kind;
        ice_error *(*lower)(const ice__sql_scope *scope, const cJSON *body, const ice__node **out);
    } kinds[] = {
        {"SelectStmt", ice__sql_lower_select},  {"CreateStmt", lower_create},
        {"CreateTableAsStmt", lower_create_as}, {"AlterTableStmt", lower_alter},
        {"RenameStmt", lower_rename},           {"InsertStmt", lower_insert},
        {"UpdateStmt", lower_update_or_delete}, {"DeleteStmt", lower_update_or_delete},
    };
    const cJSON *root = scope->lowering->syntax.root;
    for (size_t i = 0; i < ICE__COUNT(kinds); i++)
        if (ice__sql_get(root, kinds[i].kind))
            return ice__sql_locate(scope, root, kinds[i].lower(scope, root->child, out));
    return ice__sql_unsupported(root->child->string);
}
