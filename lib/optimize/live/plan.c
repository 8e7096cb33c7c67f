/* The steps from a checked plan to a live one, with the two small ones: leaves, and mark joins. */
#include "io/batch_source.h"
#include "optimize/live/passes.h"
#include "plan/conditions.h"
#include "plan/function.h"

ice_error *ice__project_as(const ice__planner *planner, const ice__node *input, ice__terms terms,
                           ice__schema named, const ice__node **out) {
    const char **names = NULL;
    ICE__NEW_ZEROED(names, planner->arena, terms.count);
    for (size_t i = 0; i < named.count; i++) names[i] = named.fields[i].name;
    return ice__node_over(planner, input, (ice__node){ICE__PROJECT, .terms = terms, .names = names},
                          out);
}

ice_error *ice__join_identical(const ice__planner *planner, ice__join_kind kind,
                               const ice__node *left, ice__terms keys, const ice__node *right,
                               const ice__node **out) {
    ice__term_list conditions = {0};
    for (size_t i = 0; i < keys.count; i++) {
        const ice__term *term = NULL;
        ICE__TRY(ice__term_column(planner, left->schema.count + i, keys.items[i]->type, &term));
        ICE__TRY(ice__term_call(planner, "identical_to", ICE__TERMS(keys.items[i], term), &term));
        ICE__TRY(ice__term_list_add(planner->arena, &conditions, term));
    }
    return ice__node_join(planner, kind, left, right, ice__terms_of(conditions), out);
}

typedef struct leaf_finder {
    const ice__planner *planner;
    ice__source *const *inputs;
    size_t input_count;
    ice__live_plan *plan;
    ice__memo changing;  /* the nodes that read an input */
    ice__memo constants; /* the scan that stands in for a node that does not */
} leaf_finder;

static ice_error *add_leaf(leaf_finder *self, ice__schema schema, const char *description,
                           const ice__node *constant) {
    ice__arena *arena = self->planner->arena;
    ice__live_leaf *leaf = &self->plan->leaves[self->plan->leaf_count++];
    ice__field *fields = NULL;
    ICE__NEW(fields, arena, schema.count + 1);
    for (size_t i = 0; i < schema.count; i++) fields[i] = schema.fields[i];
    fields[schema.count] = (ice__field){"(position)", ICE__TYPE(INT64)};
    leaf->constant = constant;
    ICE__TRY(ice__schema_copy(arena, (ice__schema){fields, schema.count + 1}, &schema));
    ICE__TRY(ice__batch_source_create(arena, schema, &leaf->stand_in));
    ICE__NEED(leaf->stand_in->description =
                  ice__arena_text(arena, description, strlen(description)));
    return NULL;
}

static ice_error *stand_in_for_constant(leaf_finder *self, const ice__node *node,
                                        const ice__node **out) {
    *out = node;
    if (ice__memo_get(&self->changing, ice__memo_key(node))) return NULL;
    if ((*out = ice__memo_get(&self->constants, ice__memo_key(node)))) return NULL;
    size_t *columns = NULL;
    ICE__NEW(columns, self->planner->arena, node->schema.count);
    for (size_t i = 0; i < node->schema.count; i++) columns[i] = i;
    ICE__TRY(add_leaf(self, node->schema,
                      node->kind == ICE__SCAN ? node->source->description : "rows computed once",
                      node));
    ice__node scan = {ICE__SCAN, .source = self->plan->leaves[self->plan->leaf_count - 1].stand_in,
                      .columns = columns, .column_count = node->schema.count};
    ICE__TRY(ice__node_make(self->planner, &scan, out));
    return ice__memo_put(&self->constants, ice__memo_key(node), *out);
}

static ice_error *find_leaves(void *context, const ice__node *node, const ice__node **out) {
    leaf_finder *self = context;
    ice__node draft = *node;
    bool changes = false;
    for (size_t i = 0; node->kind == ICE__SCAN && !changes && i < self->input_count; i++) {
        changes = ice__digest_equal(node->source->identity, self->inputs[i]->identity) &&
                  ice__schema_equal(node->source->schema, self->inputs[i]->schema);
        draft.source = self->plan->leaves[i].stand_in;
    }
    for (size_t i = 0; i < node->input_count; i++)
        changes |= ice__memo_get(&self->changing, ice__memo_key(node->inputs[i])) != NULL;
    if (!changes) return NULL;
    const ice__node **inputs = NULL;
    ICE__NEED(draft.inputs = inputs =
                  ice__arena_alloc(self->planner->arena, node->input_count, sizeof(void *)));
    for (size_t i = 0; i < node->input_count; i++)
        ICE__TRY(stand_in_for_constant(self, node->inputs[i], &inputs[i]));
    ICE__TRY(ice__node_make(self->planner, &draft, out));
    return ice__memo_put(&self->changing, ice__memo_key(*out), *out);
}

static ice_error *replace_leaves(leaf_finder *self) {
    ice__live_plan *plan = self->plan;
    uint64_t nodes = 0;
    ICE__TRY(ice__node_count(self->planner, plan->root, &nodes));
    ICE__NEW(plan->leaves, self->planner->arena, self->input_count + nodes);
    for (size_t i = 0; i < self->input_count; i++)
        ICE__TRY(add_leaf(self, self->inputs[i]->schema, self->inputs[i]->description, NULL));
    ICE__TRY(ice__node_rewrite(self->planner, plan->root, find_leaves, self, &plan->root));
    return stand_in_for_constant(self, plan->root, &plan->root);
}

#define CALL(out, function, ...)                                                                   \
    ICE__TRY(ice__term_call(planner, function, ICE__TERMS(__VA_ARGS__), &(out)))

/* One row: whether `rows` has any, and whether `value` is NULL on any. It seldom changes. */
static ice_error *any_and_any_null(const ice__planner *planner, const ice__node *rows,
                                   const ice__term *value, const ice__node **out) {
    const ice__term *all = NULL, *known = NULL, *zero = NULL, *any = NULL, *any_null = NULL;
    ICE__TRY(ice__term_call(planner, "count", (ice__terms){0}, &all));
    CALL(known, "count", value);
    ICE__TRY(ice__node_over(planner, rows, (ice__node){ICE__GROUP, .terms = ICE__TERMS(all, known)},
                            out));
    ICE__TRY(ice__node_column(planner, *out, 0, &all));
    ICE__TRY(ice__node_column(planner, *out, 1, &known));
    ICE__TRY(ice__term_literal(planner, all->type, &(int64_t){0}, &zero));
    CALL(any, "gt", all, zero);
    CALL(any_null, "gt", all, known);
    return ice__project_as(planner, *out, ICE__TERMS(any, any_null), (ice__schema){0}, out);
}

/* Without a match, `isin` is NULL if the list has rows and either side has a NULL. */
static ice_error *lower_mark(void *context, const ice__node *node, const ice__node **out) {
    const ice__planner *planner = context;
    if (node->kind != ICE__JOIN || node->join != ICE__JOIN_MARK) return NULL;
    size_t width = node->inputs[0]->schema.count;
    const ice__term *const *sides = node->terms.items[0]->args.items, *listed = NULL, *mark = NULL;
    const ice__node *facts = NULL;
    ICE__TRY(ice__term_shift(planner, sides[1], 0, -(ptrdiff_t)width, &listed));
    ICE__TRY(any_and_any_null(planner, node->inputs[1], listed, &facts));
    ICE__TRY(ice__node_join(planner, ICE__JOIN_EXISTS, node->inputs[0], node->inputs[1],
                            node->terms, out));
    ICE__TRY(ice__node_join(planner, ICE__JOIN_SINGLE, *out, facts, (ice__terms){0}, out));

    ice__term_list columns = {0};
    const ice__term *null = NULL;
    ICE__TRY(ice__node_columns(planner, *out, &columns));
    ICE__TRY(ice__term_literal(planner, ICE__TYPE(BOOL), NULL, &null));
    CALL(mark, "isnull", sides[0]);
    CALL(mark, "or", mark, columns.items[width + 2]);
    CALL(mark, "and", mark, columns.items[width + 1]);
    CALL(mark, "and", mark, null);
    CALL(columns.items[width], "or", columns.items[width], mark);
    return ice__project_as(planner, *out, (ice__terms){columns.items, width + 1}, node->schema,
                           out);
}

static ice_error *tidy(const ice__planner *planner, const ice__node **root) {
    ICE__TRY(ice__prune_columns(planner, *root, root));
    return ice__fuse_projections(planner, *root, root);
}

ice_error *ice__plan_live(const ice__planner *planner, const ice__node *plan,
                          ice__source *const *inputs, size_t input_count, bool optimize,
                          ice__live_plan *out) {
    ice__memo empty = {planner->arena};
    *out = (ice__live_plan){0};
    ICE__TRY((optimize ? ice__optimize : ice__share_subplans)(planner, plan, &out->root));
    ICE__TRY(replace_leaves(&(leaf_finder){planner, inputs, input_count, out, empty, empty}));
    ICE__TRY(ice__node_rewrite(planner, out->root, lower_mark, (void *)planner, &out->root));
    if (optimize) ICE__TRY(ice__join_group_windows(planner, out->root, &out->root));
    if (optimize) ICE__TRY(ice__push_sums(planner, out->root, &out->root));
    ICE__TRY(ice__spell_out_order(planner, out));
    /* Most of the columns that give an order are read by nothing. */
    ICE__TRY(tidy(planner, &out->root));
    if (!optimize) return NULL;
    ICE__TRY(ice__join_on_comparisons(planner, out->root, &out->root));
    ICE__TRY(tidy(planner, &out->root));
    return ice__find_thresholds(planner, out->root, &out->root);
}
