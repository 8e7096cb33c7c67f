#include "plan/node.h"

#include "base/stack.h"

/* Raised when a plan of the same shape would give another result, to retire stored ones. */
#define SEMANTICS_VERSION 1

typedef struct schema_builder {
    ice__field *fields;
    size_t count;
} schema_builder;

static void add_fields(schema_builder *out, ice__schema schema) {
    for (size_t i = 0; i < schema.count; i++) out->fields[out->count++] = schema.fields[i];
}

/* A column that is only passed on keeps its name, which makes plans readable. */
static void add_terms(schema_builder *out, const ice__node *node, ice__terms terms) {
    for (size_t i = 0; i < terms.count; i++, out->count++) {
        const ice__term *term = terms.items[i];
        const char *name = node->names ? node->names[out->count] : NULL;
        if (!name && term->kind == ICE__TERM_COLUMN)
            name = node->inputs[0]->schema.fields[term->index].name;
        out->fields[out->count] = (ice__field){name ? name : "", term->type};
    }
}

static void add_node_fields(schema_builder *out, const ice__node *node) {
    switch (node->kind) {
    case ICE__SCAN:
        for (size_t i = 0; i < node->column_count; i++)
            out->fields[out->count++] = node->source->schema.fields[node->columns[i]];
        return;
    case ICE__PROJECT:
    case ICE__GROUP:
    case ICE__FOLD:
        add_terms(out, node, node->keys);
        add_terms(out, node, node->terms);
        return;
    default: add_fields(out, node->inputs[0]->schema);
    }
    if (node->kind == ICE__JOIN && node->join < ICE__JOIN_SEMI)
        add_fields(out, node->inputs[1]->schema);
    if (node->kind == ICE__JOIN && node->join >= ICE__JOIN_MARK)
        out->fields[out->count++] = (ice__field){"", ICE__TYPE(BOOL)};
    for (size_t i = 0; i < node->terms.count; i++) {
        const ice__type *type = node->terms.items[i]->type;
        if (node->kind == ICE__ANALYZE) out->fields[out->count++] = (ice__field){"", type};
        if (node->kind == ICE__UNNEST)
            out->fields[out->count++] = (ice__field){"", ice__item_type(type)};
    }
    if (node->kind == ICE__UNNEST) out->fields[out->count++] = (ice__field){"", ICE__TYPE(INT64)};
}

static ice_error *derive_schema(ice__arena *arena, ice__node *node) {
    if (node->kind == ICE__FILTER || node->kind == ICE__SORT || node->kind == ICE__LIMIT ||
        node->kind == ICE__UNION) {
        node->schema = node->inputs[0]->schema;
        return NULL;
    }
    size_t most = node->column_count + node->keys.count + node->terms.count + 1;
    for (size_t i = 0; i < node->input_count; i++) most += node->inputs[i]->schema.count;
    schema_builder out = {0};
    ICE__NEW(out.fields, arena, most);
    add_node_fields(&out, node);
    node->schema = (ice__schema){out.fields, out.count};
    return NULL;
}

static ice_error *absorb_terms(ice__arena *arena, ice__node *node, ice__terms *terms) {
    ICE__NEED(terms->items = ice__arena_copy(arena, terms->items, terms->count, sizeof(void *)));
    ice__digest_number(&node->shape, terms->count);
    for (size_t i = 0; i < terms->count; i++) {
        ice__digest_add(&node->shape, terms->items[i]->digest);
        node->is_volatile |= terms->items[i]->is_volatile;
    }
    return NULL;
}

static ice_error *absorb_source(ice__arena *arena, ice__node *node) {
    const ice__source *source = node->source;
    if (!node->columns) node->column_count = source->schema.count;
    size_t *columns = NULL;
    ICE__NEW(columns, arena, node->column_count);
    for (size_t i = 0; i < node->column_count; i++)
        columns[i] = node->columns ? node->columns[i] : i;
    node->columns = columns;
    node->cacheable = source->cacheable;
    ice__digest_add(&node->shape, source->identity);
    ice__digest_bytes(&node->shape, columns, node->column_count * sizeof *columns);
    return NULL;
}

static ice_error *absorb_inputs(ice__arena *arena, ice__node *node) {
    ICE__NEED(node->inputs =
                  ice__arena_copy(arena, node->inputs, node->input_count, sizeof(void *)));
    for (size_t i = 0; i < node->input_count; i++) {
        const ice__node *input = node->inputs[i];
        ice__digest_add(&node->shape, input->shape);
        node->depth = ICE__MAX(node->depth, input->depth + 1);
        node->is_volatile |= input->is_volatile;
        node->cacheable &= input->cacheable;
    }
    if (node->depth <= ICE__MAX_PLAN_DEPTH) return NULL;
    return ice__fail(ICE_UNSUPPORTED, "the plan is over %d steps deep; collect a part of it first",
                     ICE__MAX_PLAN_DEPTH);
}

ice_error *ice__node_make(const ice__planner *planner, const ice__node *draft,
                          const ice__node **out) {
    ice__arena *arena = planner->arena;
    ice__node *node = ice__arena_copy(arena, draft, 1, sizeof *node);
    ICE__NEED(node);
    node->depth = 1;
    node->is_volatile = false;
    node->cacheable = true;
    node->shape = (ice__digest){SEMANTICS_VERSION,
                                node->kind | node->join << 8 | (unsigned)node->keep_empty << 16};
    ice__digest_add(&node->shape, (ice__digest){node->limit, node->offset});
    ICE__TRY(node->kind == ICE__SCAN ? absorb_source(arena, node) : absorb_inputs(arena, node));
    ICE__TRY(absorb_terms(arena, node, &node->terms));
    ICE__TRY(absorb_terms(arena, node, &node->keys));
    ICE__TRY(absorb_terms(arena, node, &node->order));
    ICE__TRY(absorb_terms(arena, node, &node->starts));
    node->cacheable &= !node->is_volatile;

    bool has_names =
        node->kind == ICE__PROJECT || node->kind == ICE__GROUP || node->kind == ICE__FOLD;
    if (has_names && node->names)
        ICE__NEED(node->names = ice__arena_copy(
                      arena, node->names, node->keys.count + node->terms.count, sizeof(char *)));
    ICE__TRY(derive_schema(arena, node));
    if (has_names || node->kind == ICE__SCAN) ice__schema_digest(&node->shape, node->schema);
    *out = node;
    return NULL;
}

ice_error *ice__node_over(const ice__planner *planner, const ice__node *input, ice__node draft,
                          const ice__node **out) {
    draft.inputs = &input;
    draft.input_count = 1;
    return ice__node_make(planner, &draft, out);
}

ice_error *ice__node_columns(const ice__planner *planner, const ice__node *node,
                             ice__term_list *out) {
    for (size_t i = 0; i < node->schema.count; i++) {
        const ice__term *column = NULL;
        ICE__TRY(ice__term_column(planner, i, node->schema.fields[i].type, &column));
        ICE__TRY(ice__term_list_add(planner->arena, out, column));
    }
    return NULL;
}

ice_error *ice__node_pick(const ice__planner *planner, const ice__node *input,
                          const size_t *positions, size_t count, const ice__node **out) {
    ice__term_list columns = {0};
    bool same = count == input->schema.count;
    for (size_t i = 0; i < count; i++) {
        size_t position = positions ? positions[i] : i;
        const ice__term *column = NULL;
        ICE__TRY(ice__term_column(planner, position, input->schema.fields[position].type, &column));
        ICE__TRY(ice__term_list_add(planner->arena, &columns, column));
        same &= position == i;
    }
    *out = input;
    if (same) return NULL;
    return ice__node_over(planner, input,
                          (ice__node){ICE__PROJECT, .terms = ice__terms_of(columns)}, out);
}

ice_error *ice__node_with_inputs(const ice__planner *planner, const ice__node *node,
                                 const ice__node *const *inputs, const ice__node **out) {
    ice__node draft = *node;
    draft.inputs = inputs;
    *out = node;
    for (size_t i = 0; i < node->input_count; i++) {
        if (inputs[i] != node->inputs[i]) return ice__node_make(planner, &draft, out);
    }
    return NULL;
}

typedef struct walk {
    const ice__planner *planner;
    ice__node_visitor visit;
    void *context;
    ice__memo done;
    size_t root_depth;
} walk;

/* Every pass and every run begins with a rewrite, so this answers for their recursion too. */
static ice_error *check_stack(const walk *self, const ice__node *node) {
    const ice__terms lists[] = {node->terms, node->keys, node->order, node->starts};
    size_t deepest = 0;
    for (size_t i = 0; i < ICE__COUNT(lists); i++) {
        for (size_t j = 0; j < lists[i].count; j++)
            deepest = ICE__MAX(deepest, lists[i].items[j]->depth);
    }
    return ice__stack_check(self->root_depth * ICE__STACK_FOR_NODE + deepest * ICE__STACK_FOR_TERM);
}

static ice_error *rewrite(walk *self, const ice__node *node, const ice__node **out) {
    *out = ice__memo_get(&self->done, ice__memo_key(node));
    if (*out) return NULL;
    ICE__TRY(check_stack(self, node));
    const ice__node **inputs =
        ice__arena_alloc(self->planner->arena, node->input_count, sizeof(void *));
    ICE__NEED(inputs);
    for (size_t i = 0; i < node->input_count; i++)
        ICE__TRY(rewrite(self, node->inputs[i], &inputs[i]));
    ICE__TRY(ice__node_with_inputs(self->planner, node, inputs, out));
    ICE__TRY(self->visit(self->context, *out, out));
    return ice__memo_put(&self->done, ice__memo_key(node), *out);
}

ice_error *ice__node_rewrite(const ice__planner *planner, const ice__node *root,
                             ice__node_visitor visit, void *context, const ice__node **out) {
    return rewrite(&(walk){planner, visit, context, {.arena = planner->arena}, root->depth}, root,
                   out);
}

static ice_error *count_node(void *count, const ice__node *node, const ice__node **out) {
    (void)node, (void)out;
    ++*(uint64_t *)count;
    return NULL;
}

ice_error *ice__node_count(const ice__planner *planner, const ice__node *root, uint64_t *out) {
    *out = 0;
    return ice__node_rewrite(planner, root, count_node, out, &root);
}
