/* Turning the items of lists into rows, and the fields of structs into columns. */
#include "plan/functions/expect.h"
#include "plan/hoist.h"

typedef struct hoister {
    const ice__planner *planner;
    size_t first_column;
    ice__term_list lists;
} hoister;

static ice_error *hoist_innermost(void *context, const ice__term *term, const ice__term **out) {
    hoister *self = context;
    if (!ice__term_has(term, ICE__TERM_UNNEST)) *out = term;
    if (term->kind != ICE__TERM_UNNEST || ice__term_has(term->args.items[0], ICE__TERM_UNNEST))
        return NULL;
    size_t position = 0;
    ICE__TRY(
        ice__term_list_intern(self->planner->arena, &self->lists, term->args.items[0], &position));
    return ice__term_column(self->planner, self->first_column + position, term->type, out);
}

ice_error *ice__hoist_unnests(const ice__scope *scope, const ice__node **node, ice__terms *terms) {
    for (;;) {
        hoister self = {&scope->planner, (*node)->schema.count};
        ICE__TRY(ice__terms_rewrite(self.planner, *terms, hoist_innermost, &self, terms));
        if (!self.lists.count) return NULL;
        ICE__TRY(ice__node_over(self.planner, *node,
                                (ice__node){ICE__UNNEST, .terms = ice__terms_of(self.lists)},
                                node));
    }
}

static size_t find_column(const ice__named_terms *columns, const char *name) {
    for (size_t i = 0; i < columns->terms.count; i++)
        if (strcmp(columns->names[i], name) == 0) return i;
    return ICE__NONE;
}

static ice_error *add_node_column(const ice__planner *planner, const ice__node *node, size_t index,
                                  const char *name, ice__named_terms *columns) {
    const ice__term *column = NULL;
    ICE__TRY(ice__term_column(planner, index, node->schema.fields[index].type, &column));
    return ice__named_add(planner->arena, columns, name, column);
}

/* The input's columns, with the item in place of the list or after them, and then its index. */
static ice_error *project_unnested(const ice__scope *scope, const ice__node *node, const char *name,
                                   const char *offset, ice__relation *out) {
    const ice__planner *planner = &scope->planner;
    ice__schema input = scope->inputs[0]->node->schema;
    size_t item = node->schema.count - 2, replaced = ice__schema_find(input, name), *origins = NULL;
    if (offset && (ice__schema_find(input, offset) != ICE__NONE || strcmp(offset, name) == 0))
        return ice__fail(ICE_INVALID, "there is already a column \"%s\" for offset=", offset);
    ice__named_terms columns = {0};
    for (size_t i = 0; i < input.count; i++)
        ICE__TRY(add_node_column(planner, node, i == replaced ? item : i, input.fields[i].name,
                                 &columns));
    if (replaced == ICE__NONE) ICE__TRY(add_node_column(planner, node, item, name, &columns));
    if (offset) ICE__TRY(add_node_column(planner, node, item + 1, offset, &columns));

    ICE__NEW(origins, planner->arena, columns.terms.count);
    for (size_t i = 0; i < columns.terms.count; i++)
        origins[i] = i < input.count && i != replaced ? i : ICE__NONE;
    out->origins = origins;
    ice__node draft = {ICE__PROJECT, .terms = ice__terms_of(columns.terms), .names = columns.names};
    return ice__node_over(planner, node, draft, &out->node);
}

static ice_error *bind_unnest(ice__scope *scope, const ice_expr *arguments, ice__relation *out) {
    ice__named_terms lists = {0};
    ICE__TRY(ice__bind_columns(scope, arguments, &lists));
    if (lists.terms.count != 1)
        return ice__fail(ICE_INVALID, "takes one column, not %zu", lists.terms.count);
    const ice__type *type = lists.terms.items[0]->type;
    if (type->kind != ICE__LIST)
        return ice__fail(ICE_TYPE, "\"%s\" is %s, where an array is needed", lists.names[0],
                         ice__type_name(scope->planner.arena, type));
    const char *offset = NULL;
    ice__node draft = {ICE__UNNEST, .terms = ice__terms_of(lists.terms)};
    ICE__TRY(ice__expr_text(ice__expr_option(arguments, "offset"), "offset=", &offset));
    ICE__TRY(ice__expr_bool(ice__expr_option(arguments, "keep_empty"),
                            "keep_empty=", &draft.keep_empty));
    const ice__node *node = scope->inputs[0]->node;
    ICE__TRY(ice__lower_rowwise(scope, &node, &draft.terms));
    ICE__TRY(ice__node_over(&scope->planner, node, draft, &node));
    return project_unnested(scope, node, lists.names[0], offset, out);
}

static ice_error *add_fields(const ice__planner *planner, const ice__term *record, const char *name,
                             ice__named_terms *columns) {
    if (record->type->kind != ICE__STRUCT)
        return ice__fail(ICE_TYPE, "\"%s\" is %s, where a struct is needed", name,
                         ice__type_name(planner->arena, record->type));
    for (size_t i = 0; i < record->type->children.count; i++) {
        const char *field = record->type->children.fields[i].name;
        const ice__term *term = NULL;
        ICE__TRY(ice__text_term(planner, ice__string_from(field, strlen(field)), &term));
        ICE__TRY(ice__term_call(planner, "getitem", ICE__TERMS(record, term), &term));
        size_t place = find_column(columns, field);
        if (place == ICE__NONE)
            ICE__TRY(ice__named_add(planner->arena, columns, field, term));
        else
            columns->terms.items[place] = term;
    }
    return NULL;
}

/* As in ibis, a field takes the place of a column of its name. */
static ice_error *bind_unpack(ice__scope *scope, const ice_expr *arguments, ice__relation *out) {
    const ice__planner *planner = &scope->planner;
    const ice__node *input = scope->inputs[0]->node;
    ice__named_terms structs = {0}, columns = {0};
    const ice__term **unpacked = NULL;
    ICE__TRY(ice__bind_columns(scope, arguments, &structs));
    ICE__NEED(unpacked = ice__arena_zeroed(planner->arena, input->schema.count, sizeof(void *)));
    for (size_t i = 0; i < structs.terms.count; i++) {
        const ice__term *term = structs.terms.items[i];
        if (term->kind != ICE__TERM_COLUMN)
            return ice__fail(ICE_INVALID, "%s is not a column of the table", structs.names[i]);
        unpacked[term->index] = term;
    }
    for (size_t i = 0; i < input->schema.count; i++) {
        const char *name = input->schema.fields[i].name;
        if (unpacked[i])
            ICE__TRY(add_fields(planner, unpacked[i], name, &columns));
        else if (find_column(&columns, name) == ICE__NONE)
            ICE__TRY(add_node_column(planner, input, i, name, &columns));
    }
    return ice__lower_projection(scope, columns, out);
}

ice__verb_family ice__nested_verbs = {
    {"unnest", 1, "offset,keep_empty", false, bind_unnest},
    {"unpack", 1, "", false, bind_unpack},
    {0},
};
