/* Checking tables: at once when a verb is applied, and again whenever a source has changed. */
#include <time.h>

#include "base/stack.h"
#include "plan/scope.h"

/* Each round settles a guess, so this is only reached by a file that keeps changing its types. */
#define MOST_CONFIRMATIONS 8

void ice__relation_release(ice__relation *relation) {
    if (!relation || --relation->references) return;
    ice__arena_free(&relation->arena);
    ice__free(relation);
}

static void release_relation(void *relation) { ice__relation_release(relation); }
static void release_table(void *table) { ice_release(table); }
static bool is_fresh(const ice__relation *relation) {
    for (size_t i = 0; i < relation->leaf_count; i++) {
        ice__source *latest = ice__leaf_source(relation->leaves[i].table);
        bool same = latest == relation->leaves[i].source;
        ice__source_release(latest);
        if (!same) return false;
    }
    return relation->good_until == INT64_MAX || time(NULL) < relation->good_until;
}

static ice_error *add_leaves(ice__relation *relation, const ice__relation *used) {
    size_t known = relation->leaf_count;
    if (!known) {
        relation->leaves = used->leaves;
        relation->leaf_count = used->leaf_count;
        return NULL;
    }
    ice__leaf *leaves = NULL;
    ICE__NEW(leaves, &relation->arena, known + used->leaf_count);
    relation->leaves = memcpy(leaves, relation->leaves, known * sizeof *leaves);
    for (size_t i = 0; i < used->leaf_count; i++) {
        size_t match = 0;
        while (match < known && leaves[match].source != used->leaves[i].source) match++;
        if (match == known) leaves[relation->leaf_count++] = used->leaves[i];
    }
    return NULL;
}

ice_error *ice__scope_use(const ice__scope *scope, const ice_table *table,
                          const ice__relation **out) {
    ice__relation *user = scope->result, *used = NULL;
    ICE__TRY(ice__table_check(table, &used));
    ice_error *error = ice__arena_defer(&user->arena, release_table, ice_retain(table));
    if (error) {
        ice__relation_release(used);
        return error;
    }
    ICE__TRY(ice__arena_defer(&user->arena, release_relation, used));
    user->chosen_by_type |= used->chosen_by_type;
    user->good_until = ICE__MIN(user->good_until, used->good_until);
    *out = used;
    return add_leaves(user, used);
}

static ice_error *bind_leaf(const ice__scope *scope, ice_table *table) {
    ice__relation *relation = scope->result;
    ice__source *source = ice__leaf_source(table);
    ICE__TRY(ice__source_release_with(&relation->arena, source));
    ICE__NEW(relation->leaves, &relation->arena, 1);
    relation->leaves[relation->leaf_count++] = (ice__leaf){table, source};
    return ice__node_make(&scope->planner, &(ice__node){ICE__SCAN, .source = source},
                          &relation->node);
}

static ice_error *bind_verb(ice__scope *scope, const ice_table *table) {
    const ice__verb *verb = table->verb;
    for (size_t i = 0; i < scope->input_count; i++) {
        if (scope->inputs[i]->group_keys && !verb->takes_groups)
            return ice__fail(ICE_INVALID,
                             "cannot follow group_by, which needs agg, fold, select or mutate");
    }
    ICE__TRY(verb->bind(scope, table->arguments, scope->result));
    const char *repeated = NULL;
    ice__schema schema = scope->result->node->schema;
    if (schema.fields != scope->inputs[0]->node->schema.fields)
        ICE__TRY(ice__schema_repeated_name(schema, &repeated));
    return repeated ? ice__fail(ICE_INVALID, "two columns are named \"%s\"", repeated) : NULL;
}

/* The columns of leaves that a type error may rest on. */
typedef struct suspects {
    const ice__scope *scope;
    bool **columns; /* for each of the relation's leaves, or NULL */
    bool all;       /* a column could not be traced, since it is computed */
    ice__memo seen;
} suspects;

static ice_error *suspect_column(suspects *self, size_t position) {
    ice__relation *result = self->scope->result;
    const ice__relation *const *inputs = self->scope->inputs, *relation = NULL;
    while (position != ICE__NONE) {
        size_t left_count = inputs[0]->node->schema.count;
        relation = inputs[position >= left_count];
        if (position >= left_count) position -= left_count;
        if (!relation->table->verb) break;
        position = relation->origins ? relation->origins[position] : ICE__NONE;
        inputs = relation->inputs;
    }
    self->all |= position == ICE__NONE;
    for (size_t i = 0; position != ICE__NONE && i < result->leaf_count; i++) {
        if (result->leaves[i].source != relation->node->source) continue;
        if (!self->columns[i])
            ICE__NEW_ZEROED(self->columns[i], &result->arena, relation->node->schema.count);
        self->columns[i][position] = true;
    }
    return NULL;
}

static ice_error *find_suspects(suspects *self, const ice_expr *expr) {
    if (ice__memo_get(&self->seen, ice__memo_key(expr))) return NULL;
    ICE__TRY(ice__memo_put(&self->seen, ice__memo_key(expr), expr));
    if (expr->kind == ICE__EXPR_COLUMN)
        return suspect_column(self, ice__scope_find(self->scope, expr));
    self->all |= ice__expr_calls(expr, "parameter") || ice__expr_calls(expr, "state");
    for (size_t i = 0; i < expr->count; i++) ICE__TRY(find_suspects(self, expr->items[i]));
    return NULL;
}

/* Adds to a type error which value made each suspect column text. */
static void explain_text_columns(ice__run *run, ice__source *source, const bool *columns,
                                 ice_error **error) {
    for (size_t i = 0; columns && source->methods->explain_type && i < source->schema.count; i++) {
        if (!columns[i] || source->schema.fields[i].type->kind != ICE__STRING) continue;
        ice__buffer reason = {0};
        source->methods->explain_type(source, run, i, &reason);
        if (reason.length && !reason.failed) {
            ice_error *longer =
                ice__fail((*error)->status, "%s; %s", (*error)->text, ice__buffer_text(&reason));
            ice_error_free(*error);
            *error = longer;
        }
        ice__buffer_free(&reason);
    }
}

/* Confirms the guesses that `*error` may rest on, and says whether a source changed. */
static ice_error *confirm_guesses(const ice__scope *scope, ice__run *run, ice_error **error,
                                  bool *changed) {
    ice__relation *result = scope->result;
    bool about_types = (*error)->status == ICE_TYPE;
    suspects found = {scope, .all = about_types && !result->blamed, .seen = {&result->arena}};
    ICE__NEW_ZEROED(found.columns, &result->arena, result->leaf_count);
    if (about_types && result->blamed) ICE__TRY(find_suspects(&found, result->blamed));
    for (size_t i = 0; i < result->leaf_count; i++) {
        ice__leaf leaf = result->leaves[i];
        bool all = found.all || (!about_types && leaf.source->may_gain_columns);
        if (all || found.columns[i])
            ICE__TRY(ice__leaf_confirm(leaf, run, all ? NULL : found.columns[i], changed));
    }
    for (size_t i = 0; !*changed && i < result->leaf_count; i++)
        explain_text_columns(run, result->leaves[i].source, found.columns[i], error);
    return NULL;
}

static ice_error *second_opinion(const ice__scope *scope, ice_error *error, bool *try_again) {
    if (error->status != ICE_TYPE && error->status != ICE_INVALID) return error;
    ice__run run;
    ice_error *failure = ice__run_begin(&run, &scope->context->settings);
    if (!failure) failure = confirm_guesses(scope, &run, &error, try_again);
    ice__run_end(&run);
    if (!failure) return error;
    ice_error_free(error);
    *try_again = false;
    return failure;
}

static ice_error *bind_table(ice_table *table, ice__relation *relation, bool *try_again) {
    ice__memo checked = {.arena = &relation->arena};
    ice__scope scope = {.planner = {&relation->arena, table->context->settings.isa},
                        .result = relation,
                        .context = table->context,
                        .checked = &checked};
    if (!table->verb) return bind_leaf(&scope, table);
    for (size_t i = 0; i < table->verb->input_count; i++) {
        ICE__TRY(ice__scope_use(&scope, table->inputs[i], &scope.inputs[i]));
        relation->inputs[scope.input_count++] = scope.inputs[i];
    }
    ice_error *error = bind_verb(&scope, table);
    if (!error) return NULL;
    return ice__error_in(second_opinion(&scope, error, try_again), "%s", table->verb->name);
}

static void remember(ice_table *table, ice__relation *relation) {
    ice__digest identity = relation->node->shape;
    for (size_t i = 0; table->verb && i < table->verb->input_count; i++)
        ice__digest_add(&identity, table->inputs[i]->identity);
    /* A view exists to be a different table with the same rows. */
    if (table->verb)
        ice__digest_number(&identity, strcmp(table->verb->name, "view")
                                          ? (uintptr_t)table->verb
                                          : ice__new_dictionary_id(table));
    relation->references++;
    uv_mutex_lock(&table->lock);
    ice__relation *old = table->relation;
    if (!old && table->verb) table->identity = identity;
    table->relation = relation;
    uv_mutex_unlock(&table->lock);
    ice__relation_release(old);
}

ice__relation *ice__table_latest_relation(const ice_table *table) {
    uv_mutex_t *lock = (uv_mutex_t *)&table->lock;
    uv_mutex_lock(lock);
    ice__relation *relation = table->relation;
    if (relation) relation->references++;
    uv_mutex_unlock(lock);
    return relation;
}

ice_error *ice__table_check(const ice_table *table, ice__relation **out) {
    if (!table) return ice__fail(ICE_INVALID, "the table is NULL");
    if (table->error) return ice__error_copy(table->error);
    ice_table *self = (ice_table *)table;
    ice__relation *relation = ice__table_latest_relation(table);
    if (relation && is_fresh(relation)) {
        *out = relation;
        return NULL;
    }
    ice__relation_release(relation);
    relation = NULL;
    ICE__TRY(
        ice__stack_check(table->depth * ICE__STACK_FOR_NODE +
                         (table->arguments ? table->arguments->depth : 0) * ICE__STACK_FOR_TERM));
    for (unsigned round = 0;; round++) {
        ice__relation_release(relation);
        ICE__NEED(relation = ice__alloc(NULL, 1, sizeof *relation));
        *relation = (ice__relation){.references = 1, .table = table, .good_until = INT64_MAX};
        bool try_again = false;
        ice_error *error = bind_table(self, relation, &try_again);
        if (!error) break;
        if (!try_again || round == MOST_CONFIRMATIONS) {
            ice__relation_release(relation);
            return error;
        }
        ice_error_free(error);
    }
    remember(self, relation);
    *out = relation;
    return NULL;
}

ice_table *ice__table_checked(ice_table *table) {
    if (table->error) return table;
    ice__relation *relation = NULL;
    ice_error *error = ice__table_check(table, &relation);
    ice__relation_release(relation);
    if (!error) return table;
    ice_release(table);
    return ice__table_failed(error);
}
