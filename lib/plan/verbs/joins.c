/* The verbs join and asof_join. */
#include "plan/catalog.h"
#include "plan/conditions.h"
#include "plan/shorthand.h"

/* A join in the making. Its conditions read the columns of the verb's own two inputs. */
typedef struct draft {
    const ice__scope *scope;
    size_t left_count, right_count;
    ice__term_list conditions;
    ice__term_list hoisted[2]; /* their subqueries and windows, over one side's columns */
    bool equates_only;
    size_t *classes; /* for each column, one that it is known to equal: a union-find forest */
} draft;

static size_t class_of(const size_t *classes, size_t column) {
    while (classes[column] != column) column = classes[column];
    return column;
}

static void unite(size_t *classes, size_t a, size_t b) {
    a = class_of(classes, a);
    b = class_of(classes, b);
    classes[ICE__MAX(a, b)] = ICE__MIN(a, b);
}

/* ---- Predicates ------------------------------------------------------------------------------ */

static ice__scope one_side(const ice__scope *scope, size_t side) {
    ice__scope alone = *scope;
    alone.inputs[0] = scope->inputs[side];
    alone.inputs[1] = NULL;
    alone.input_count = 1;
    alone.checked = NULL;
    return alone;
}

static ice_error *compare_keys(draft *self, const char *comparison, const ice__named_terms keys[2],
                               size_t index) {
    const ice__planner *planner = &self->scope->planner;
    const ice__term *left = keys[0].terms.items[index], *right = NULL, *condition = NULL;
    ICE__TRY(ice__term_shift(planner, keys[1].terms.items[index], 0, (ptrdiff_t)self->left_count,
                             &right));
    ICE__TRY(ice__error_in(ice__term_call(planner, comparison, ICE__TERMS(left, right), &condition),
                           "the keys %s and %s", keys[0].names[index], keys[1].names[index]));
    if (left->kind == ICE__TERM_COLUMN && right->kind == ICE__TERM_COLUMN)
        unite(self->classes, left->index, right->index);
    return ice__term_conjuncts(planner->arena, condition, &self->conditions);
}

static ice_error *bind_key_pair(draft *self, const char *comparison, const ice_expr *left,
                                const ice_expr *right) {
    ice__named_terms keys[2] = {0};
    for (size_t side = 0; side < 2; side++) {
        ice__scope alone = one_side(self->scope, side);
        ICE__TRY(ice__error_in(ice__bind_columns(&alone, side ? right : left, &keys[side]),
                               "in the %s table", side ? "right" : "left"));
    }
    if (keys[0].terms.count != keys[1].terms.count)
        return ice__fail(ICE_INVALID, "%zu left keys are paired with %zu right ones",
                         keys[0].terms.count, keys[1].terms.count);
    for (size_t i = 0; i < keys[0].terms.count; i++)
        ICE__TRY(compare_keys(self, comparison, keys, i));
    return NULL;
}

/* A name alone is a key of both tables, unless just one has it and there it is a boolean. */
static bool is_shared_key(const draft *self, const ice_expr *expr) {
    if (expr->kind != ICE__EXPR_COLUMN) return false;
    size_t found = 0, booleans = 0;
    for (size_t side = 0; side < 2; side++) {
        ice__schema schema = self->scope->inputs[side]->node->schema;
        size_t column = ice__schema_find(schema, expr->name);
        found += column != ICE__NONE;
        booleans += column != ICE__NONE && schema.fields[column].type->kind == ICE__BOOL;
    }
    return !booleans || (found == 2 && !expr->table);
}

static ice_error *bind_predicate(draft *self, const char *comparison, const ice_expr *expr) {
    if (!expr || expr->kind == ICE__EXPR_OPTION) return NULL;
    if (expr->kind == ICE__EXPR_LIST) {
        for (size_t i = 0; i < expr->count; i++)
            ICE__TRY(bind_predicate(self, comparison, expr->items[i]));
        return NULL;
    }
    if (ice__expr_calls(expr, "key_pair"))
        return bind_key_pair(self, comparison, ice__expr_argument(expr, 0),
                             ice__expr_argument(expr, 1));
    if (is_shared_key(self, expr)) {
        ice_expr name = {.kind = ICE__EXPR_COLUMN, .name = expr->name};
        return bind_key_pair(self, comparison, &name, &name);
    }
    return ice__bind_predicates(self->scope, expr, &self->conditions);
}

/* As in ibis, keys are merged only where every predicate is an equality. */
static void note_equalities(draft *self, const ice_expr *expr) {
    if (expr->kind == ICE__EXPR_OPTION || ice__expr_calls(expr, "key_pair") ||
        is_shared_key(self, expr))
        return;
    if (expr->kind == ICE__EXPR_LIST || ice__expr_calls(expr, "and")) {
        for (size_t i = 0; i < expr->count; i++) note_equalities(self, expr->items[i]);
        return;
    }
    self->equates_only &= ice__expr_calls(expr, "eq");
    if (!self->equates_only) return;
    size_t columns[2];
    for (size_t i = 0; i < 2; i++) {
        const ice_expr *operand = ice__expr_argument(expr, i);
        columns[i] = operand && operand->kind == ICE__EXPR_COLUMN
                         ? ice__scope_find(self->scope, operand)
                         : ICE__NONE;
    }
    if (columns[0] != ICE__NONE && columns[1] != ICE__NONE)
        unite(self->classes, columns[0], columns[1]);
}

/* ---- Subqueries and windows in predicates ---------------------------------------------------- */

/* Until both sides have their final widths, hoisted terms take turns after all other columns. */
static ice_error *set_aside_for(draft *self, size_t side, const ice__term *term,
                                const ice__term **out) {
    const ice__planner *planner = &self->scope->planner;
    size_t position = 0;
    ICE__TRY(ice__term_list_intern(planner->arena, &self->hoisted[side], term, &position));
    return ice__term_column(planner, self->left_count + self->right_count + position * 2 + side,
                            term->type, out);
}

static ice_error *set_aside(void *context, const ice__term *term, const ice__term **out) {
    draft *join = context;
    const ice__planner *planner = &join->scope->planner;
    if (term->kind == ICE__TERM_UNNEST)
        return ice__fail(ICE_INVALID, "a predicate cannot unnest; make that a column first");
    if (term->kind != ICE__TERM_SUBQUERY && term->kind != ICE__TERM_AGGREGATE &&
        term->kind != ICE__TERM_ANALYTIC)
        return NULL;
    unsigned sides = 0;
    ICE__TRY(ice__term_sides(planner, term, join->left_count, &sides));
    if (sides == ICE__READS_BOTH)
        return ice__fail(
            ICE_UNSUPPORTED,
            "a subquery or aggregate in a predicate reads both tables; filter after the join");
    size_t side = sides == ICE__READS_RIGHT;
    if (side) ICE__TRY(ice__term_shift(planner, term, 0, -(ptrdiff_t)join->left_count, &term));
    return set_aside_for(join, side, term, out);
}

/* Makes the join node, and says where each of the verb's input columns is in it. */
static ice_error *make_join(draft *self, ice__join_kind kind, size_t **positions,
                            const ice__node **out) {
    const ice__planner *planner = &self->scope->planner;
    ice__terms conditions;
    ICE__TRY(
        ice__terms_rewrite(planner, ice__terms_of(self->conditions), set_aside, self, &conditions));
    size_t width = self->left_count + self->right_count, start = 0;
    ICE__NEW(*positions, planner->arena,
             width + 2 * (self->hoisted[0].count + self->hoisted[1].count));
    const ice__node *inputs[2];
    for (size_t side = 0; side < 2; side++) {
        ice__scope alone = one_side(self->scope, side);
        ice__terms extra = ice__terms_of(self->hoisted[side]);
        inputs[side] = alone.inputs[0]->node;
        for (size_t i = 0; i < inputs[side]->schema.count; i++)
            (*positions)[side * self->left_count + i] = start + i;
        ICE__TRY(ice__lower_rowwise(&alone, &inputs[side], &extra));
        for (size_t i = 0; i < extra.count; i++)
            (*positions)[width + i * 2 + side] = start + inputs[side]->schema.count + i;
        ICE__TRY(ice__node_extend(planner, inputs[side], extra, &inputs[side]));
        start += inputs[side]->schema.count;
    }
    ICE__TRY(ice__terms_renumber(planner, conditions, *positions, &conditions));
    return ice__node_join(planner, kind, inputs[0], inputs[1], conditions, out);
}

/* ---- Names ----------------------------------------------------------------------------------- */

static ice__digest name_key(const char *name) { return ice__digest_of(name, strlen(name)); }

/* A name that is taken even after its template, as by an earlier join's, gets a number. */
static ice_error *claim_name(ice__memo *taken, const char **name) {
    const char *stem = *name;
    for (size_t number = 2; ice__memo_get(taken, name_key(*name)); number++)
        ICE__NEED(*name = ice__arena_format(taken->arena, "%s_%zu", stem, number));
    return ice__memo_put(taken, name_key(*name), *name);
}

/* For each column, the other side's column of the same name, or ICE__NONE. */
static ice_error *find_namesakes(const draft *self, const char **names, size_t **out) {
    ice__memo left = {self->scope->planner.arena};
    ICE__NEW(*out, left.arena, self->left_count + self->right_count);
    for (size_t i = 0; i < self->left_count + self->right_count; i++) {
        const char **namesake =
            i < self->left_count ? NULL : ice__memo_get(&left, name_key(names[i]));
        (*out)[i] = namesake ? (size_t)(namesake - names) : ICE__NONE;
        if (namesake) (*out)[namesake - names] = i;
        if (i < self->left_count) ICE__TRY(ice__memo_put(&left, name_key(names[i]), &names[i]));
    }
    return NULL;
}

static bool is_merged(const draft *self, size_t column, size_t namesake) {
    return namesake != ICE__NONE && self->equates_only &&
           class_of(self->classes, column) == class_of(self->classes, namesake);
}

static ice_error *rename_clashes(const draft *self, const ice_expr *arguments,
                                 const size_t *namesakes, const char **names) {
    const char *templates[] = {"", "{name}_right"};
    ICE__TRY(ice__expr_text(ice__expr_option(arguments, "lname"), "lname=", &templates[0]));
    ICE__TRY(ice__expr_text(ice__expr_option(arguments, "rname"), "rname=", &templates[1]));
    ice__memo taken = {self->scope->planner.arena};
    size_t width = self->left_count + self->right_count;
    for (size_t i = 0; i < width; i++) {
        if (namesakes[i] == ICE__NONE || is_merged(self, i, namesakes[i]))
            ICE__TRY(ice__memo_put(&taken, name_key(names[i]), names[i]));
    }
    for (size_t i = 0; i < width; i++) {
        if (namesakes[i] == ICE__NONE || is_merged(self, i, namesakes[i])) continue;
        const char *format = templates[i >= self->left_count], *name = names[i];
        if (*format) ICE__TRY(ice__format_name(taken.arena, format, "name", &name, &names[i]));
        ICE__TRY(claim_name(&taken, &names[i]));
    }
    return NULL;
}

static ice_error *lower_join(draft *self, ice__join_kind kind, const ice_expr *arguments,
                             ice__relation *out) {
    const ice__planner *planner = &self->scope->planner;
    const ice__node *join = NULL;
    size_t *positions = NULL, *namesakes = NULL, *origins = NULL, *twins = NULL;
    ICE__TRY(make_join(self, kind, &positions, &join));
    if (!ice__join_gives_pairs(kind)) return ice__pass_columns(self->scope, join, out);

    size_t width = self->left_count + self->right_count;
    const char **names = NULL;
    ICE__NEW(names, planner->arena, width);
    ICE__NEW(origins, planner->arena, width);
    ICE__NEW(twins, planner->arena, width);
    for (size_t i = 0; i < width; i++) {
        bool is_right = i >= self->left_count;
        names[i] = self->scope->inputs[is_right]
                       ->node->schema.fields[i - is_right * self->left_count]
                       .name;
    }
    ICE__TRY(find_namesakes(self, names, &namesakes));
    ICE__TRY(rename_clashes(self, arguments, namesakes, names));
    ice__named_terms columns = {0};
    for (size_t i = 0; i < width; i++) {
        bool merged = is_merged(self, i, namesakes[i]);
        if (merged && i >= self->left_count) continue;
        origins[columns.terms.count] = i;
        twins[columns.terms.count] = merged ? namesakes[i] : ICE__NONE;
        const ice__term *column = NULL;
        ICE__TRY(ice__node_column(planner, join, positions[i], &column));
        ICE__TRY(ice__named_add(planner->arena, &columns, names[i], column));
    }
    out->origins = origins;
    out->twins = twins;
    return ice__node_over(
        planner, join,
        (ice__node){ICE__PROJECT, .terms = ice__terms_of(columns.terms), .names = columns.names},
        &out->node);
}

/* ---- The verbs ------------------------------------------------------------------------------- */

static ice_error *start_draft(ice__scope *scope, draft *out) {
    *out =
        (draft){scope, scope->inputs[0]->node->schema.count, scope->inputs[1]->node->schema.count};
    ICE__NEW(out->classes, scope->planner.arena, out->left_count + out->right_count);
    for (size_t i = 0; i < out->left_count + out->right_count; i++) out->classes[i] = i;
    return NULL;
}

/* Columns that the inner join before this one made equal, in a chain of joins. */
static void inherit_equalities(draft *self) {
    const ice__relation *left = self->scope->inputs[0];
    if (!left->twins || left->node->kind != ICE__PROJECT) return;
    const ice__node *earlier = left->node->inputs[0];
    for (size_t i = 0;
         earlier->kind == ICE__JOIN && earlier->join == ICE__JOIN_INNER && i < earlier->terms.count;
         i++) {
        const ice__term *condition = earlier->terms.items[i];
        size_t found = ICE__NONE;
        for (size_t column = 0; ice__term_calls(condition, "eq") && column < self->left_count;
             column++) {
            const ice__term *term = left->node->terms.items[column];
            if (!ice__term_equal(term, condition->args.items[0]) &&
                !ice__term_equal(term, condition->args.items[1]))
                continue;
            if (found != ICE__NONE) unite(self->classes, found, column);
            found = column;
        }
    }
}

/* Row numbers read no column that would say which side they are of, so they are set aside here. */
static ice_error *pair_by_position(draft *self) {
    if (self->conditions.count)
        return ice__fail(ICE_INVALID, "a positional join takes no predicates");
    const ice__planner *planner = &self->scope->planner;
    const ice__term *numbers[2], *condition = NULL;
    for (size_t side = 0; side < 2; side++) {
        ICE__TRY(ice__term_call(planner, "row_number", (ice__terms){0}, &numbers[side]));
        ICE__TRY(set_aside_for(self, side, numbers[side], &numbers[side]));
    }
    ICE__TRY(ice__term_call(planner, "eq", (ice__terms){numbers, 2}, &condition));
    return ice__term_list_add(planner->arena, &self->conditions, condition);
}

static ice_error *bind_join(ice__scope *scope, const ice_expr *arguments, ice__relation *out) {
    static const struct {
        const char *how;
        ice__join_kind kind;
    } kinds[] = {
        {"inner", ICE__JOIN_INNER}, {"left", ICE__JOIN_LEFT},      {"right", ICE__JOIN_RIGHT},
        {"outer", ICE__JOIN_OUTER}, {"semi", ICE__JOIN_SEMI},      {"anti", ICE__JOIN_ANTI},
        {"cross", ICE__JOIN_INNER}, {"left_semi", ICE__JOIN_SEMI}, {"positional", ICE__JOIN_OUTER},
    };
    const char *how = "inner";
    ICE__TRY(ice__expr_text(ice__expr_option(arguments, "how"), "how=", &how));
    if (strcmp(how, "any_inner") == 0 || strcmp(how, "any_left") == 0)
        return ice__fail(ICE_UNSUPPORTED,
                         "Icefold does not have ibis's %s join; join with right.distinct(on=key)",
                         how);
    size_t row = 0;
    while (row < ICE__COUNT(kinds) && strcmp(kinds[row].how, how) != 0) row++;
    if (row == ICE__COUNT(kinds))
        return ice__fail(
            ICE_INVALID,
            "how= must be inner, left, right, outer, semi, anti, cross or positional, not \"%s\"",
            how);

    draft self;
    ICE__TRY(start_draft(scope, &self));
    ICE__TRY(bind_predicate(&self, "eq", arguments));
    self.equates_only = strcmp(how, "inner") == 0;
    note_equalities(&self, arguments);
    inherit_equalities(&self);
    if (strcmp(how, "positional") == 0) ICE__TRY(pair_by_position(&self));
    return lower_join(&self, kinds[row].kind, arguments, out);
}

/* Keeps the match within `tolerance` of the left row, by a bound from the far side. */
static ice_error *add_tolerance(draft *self, ice__condition on, const ice_expr *tolerance) {
    const ice__planner *planner = &self->scope->planner;
    const ice__term *distance = NULL, *limit = NULL;
    bool looks_back = on.sign == ICE__LEFT_ABOVE;
    ICE__TRY(ice__bind(self->scope, tolerance, &distance));
    ICE__TRY(
        ice__term_call(planner, looks_back ? "sub" : "add", ICE__TERMS(on.left, distance), &limit));
    ICE__TRY(
        ice__term_call(planner, looks_back ? "le" : "ge", ICE__TERMS(limit, on.right), &limit));
    return ice__term_list_add(planner->arena, &self->conditions, limit);
}

static ice_error *bind_asof_join(ice__scope *scope, const ice_expr *arguments, ice__relation *out) {
    draft self;
    ICE__TRY(start_draft(scope, &self));
    ICE__TRY(bind_predicate(&self, "ge", arguments));
    ice__condition on = {ICE__UNRELATED};
    if (self.conditions.count == 1)
        ICE__TRY(
            ice__condition_of(&scope->planner, self.conditions.items[0], self.left_count, &on));
    if (!ice__is_inequality(on))
        return ice__fail(ICE_INVALID,
                         "`on` must be a column's name, or one inequality between the two tables");
    const ice__term *nearest = self.conditions.items[--self.conditions.count];
    ICE__TRY(bind_predicate(&self, "eq", ice__expr_option(arguments, "predicates")));
    const ice_expr *tolerance = ice__expr_option(arguments, "tolerance");
    if (!ice__expr_is_absent(tolerance))
        ICE__TRY(ice__error_in(add_tolerance(&self, on, tolerance), "tolerance="));
    ICE__TRY(ice__term_list_add(scope->planner.arena, &self.conditions, nearest));
    return lower_join(&self, ICE__JOIN_ASOF, arguments, out);
}

ice__verb_family ice__join_verbs = {
    {"join", 2, "how,lname,rname", false, bind_join},
    {"asof_join", 2, "predicates,tolerance,lname,rname", false, bind_asof_join},
    {0},
};
