/* Placeholders for outer values, and the terms of subqueries that have them. */
#include "plan/subquery/subquery.h"

typedef struct placeholder {
    ice__source source;
    const ice_expr *column;
    ice__field field;
} placeholder;

static ice_error *refuse_scan(ice__source *self, ice__run *run, const ice__scan *scan,
                              ice__stream **out) {
    (void)run, (void)scan, (void)out;
    return ice__fail(
        ICE_INVALID,
        "a filter reads column \"%s\" of another table, so its table can only be a subquery "
        "of that one; or join the two first",
        ((placeholder *)self)->field.name);
}

static const ice__source_class placeholder_class = {.cheap_to_rescan = true, .scan = refuse_scan};

const ice_expr *ice__placeholder_column(const ice__node *node) {
    bool is_one = node->kind == ICE__SCAN && node->source->methods == &placeholder_class;
    return is_one ? ((const placeholder *)node->source)->column : NULL;
}

static ice_error *make_term(const ice__planner *planner, ice__subquery subquery,
                            const ice__type *type, ice__terms args, const ice__term **out) {
    ice__term draft = {ICE__TERM_SUBQUERY, type, subquery.node->shape.low + subquery.kind,
                       .args = args};
    ICE__NEED(draft.detail = ice__arena_copy(planner->arena, &subquery, 1, sizeof subquery));
    return ice__term_make(planner, &draft, out);
}

ice_error *ice__outer_value(const ice__scope *scope, const ice_expr *column, const ice__type *type,
                            const ice__term **out) {
    ice__arena *arena = scope->planner.arena;
    placeholder *self = (placeholder *)ice__source_new(&placeholder_class, sizeof *self);
    ICE__NEED(self);
    ICE__TRY(ice__source_release_with(arena, &self->source));
    /* The scope keeps the table alive, but perhaps not the expression. */
    ice_expr copy = {.kind = ICE__EXPR_COLUMN, .table = column->table};
    ICE__NEED(copy.name = ice__arena_text(arena, column->name, strlen(column->name)));
    ICE__NEED(self->column = ice__arena_copy(arena, &copy, 1, sizeof copy));
    self->field = (ice__field){copy.name, type};
    self->source.schema = (ice__schema){&self->field, 1};
    self->source.description = "a column of an outer table";
    self->source.estimated_rows = 1;
    self->source.identity = ice__memo_key(column->table);
    ice__subquery value = {ICE__OUTER_VALUE};
    ICE__TRY(ice__node_make(&scope->planner, &(ice__node){ICE__SCAN, .source = &self->source},
                            &value.node));
    return make_term(&scope->planner, value, type, (ice__terms){0}, out);
}

ice_error *ice__subquery_with(const ice__planner *planner, ice__subquery subquery, ice__terms args,
                              const ice__term **out) {
    bool is_scalar = subquery.kind == ICE__SCALAR_SUBQUERY;
    return make_term(planner, subquery,
                     is_scalar ? subquery.node->schema.fields->type : ICE__TYPE(BOOL), args, out);
}

typedef struct search {
    const ice__scope *scope;
    ice__term_list values;
    ice__buffer placeholders;
    ice__memo seen;
} search;

static ice_error *note_placeholder(void *context, const ice__node *node, const ice__node **out) {
    search *self = context;
    const ice_expr *column = ice__placeholder_column(node);
    (void)out;
    if (!column || ice__memo_get(&self->seen, node->shape)) return NULL;
    const ice__term *value = NULL;
    ICE__TRY(ice__memo_put(&self->seen, node->shape, node));
    ICE__TRY(ice__bind(self->scope, column, &value));
    ICE__TRY(
        ice__term_cast(&self->scope->planner, value, node->schema.fields->type, false, &value));
    ice__buffer_append(&self->placeholders, &node, sizeof(void *));
    return ice__term_list_add(self->seen.arena, &self->values, value);
}

ice_error *ice__subquery_term(const ice__scope *scope, ice__subquery_kind kind,
                              const ice__node *node, const ice__term *sought,
                              const ice__term **out) {
    const ice__planner *planner = &scope->planner;
    search found = {scope, .seen = {planner->arena}};
    ice_error *error = ice__node_rewrite(planner, node, note_placeholder, &found, &node);
    if (!error) error = ice__buffer_check(&found.placeholders);
    ice__subquery subquery = {kind, node, .outer_count = found.values.count};
    if (!error)
        subquery.placeholders = ice__arena_copy(planner->arena, found.placeholders.bytes,
                                                subquery.outer_count, sizeof(void *));
    ice__buffer_free(&found.placeholders);
    ICE__TRY(error);
    ICE__NEED(subquery.placeholders);
    if (sought) ICE__TRY(ice__term_list_add(planner->arena, &found.values, sought));
    return ice__subquery_with(planner, subquery, ice__terms_of(found.values), out);
}
