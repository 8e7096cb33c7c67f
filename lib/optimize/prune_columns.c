/* First, from the root down, marks the columns that each node's readers need. Then, from the scans
 * up, makes each node again with those, and perhaps some that only it reads. */
#include "optimize/passes.h"

typedef struct usage {
    const ice__node *node;
    bool *needed;
    bool *input_needed; /* what this node needs of its inputs: for a join, the left's then the
                           right's */
    const ice__node *pruned;
    size_t *positions;   /* of each needed column in `pruned` */
    struct usage *below; /* the next in an order in which readers come before what they read */
} usage;

typedef struct pruner {
    const ice__planner *planner;
    ice__memo usages;
    usage *top;
} pruner;

static usage *usage_of(const pruner *self, const ice__node *node) {
    return ice__memo_get(&self->usages, ice__memo_key(node));
}

static size_t input_width(const ice__node *node) {
    if (!node->input_count) return 0;
    return node->inputs[0]->schema.count +
           (node->kind == ICE__JOIN ? node->inputs[1]->schema.count : 0);
}

static size_t input_start(const ice__node *node, size_t input) {
    return node->kind == ICE__JOIN && input ? node->inputs[0]->schema.count : 0;
}

/* How many of its inputs' columns a node's own begin with. */
static size_t passed_count(const ice__node *node) {
    if (node->kind == ICE__SCAN || node->kind == ICE__PROJECT || node->kind == ICE__GROUP ||
        node->kind == ICE__FOLD)
        return 0;
    return node->kind == ICE__JOIN && node->join >= ICE__JOIN_SEMI ? node->inputs[0]->schema.count
                                                                   : input_width(node);
}

/* Whether each of a node's terms gives a column and does nothing else. */
static bool terms_are_optional(const ice__node *node) {
    return node->kind == ICE__PROJECT || node->kind == ICE__GROUP || node->kind == ICE__ANALYZE;
}

static bool term_is_needed(const usage *use, size_t term) {
    const ice__node *node = use->node;
    return !terms_are_optional(node) || use->needed[node->schema.count - node->terms.count + term];
}

static ice_error *list_node(void *context, const ice__node *node, const ice__node **out) {
    pruner *self = context;
    usage *use = NULL;
    (void)out;
    ICE__NEW(use, self->planner->arena, 1);
    *use = (usage){node, .below = self->top};
    ICE__NEW_ZEROED(use->needed, self->planner->arena, node->schema.count);
    ICE__NEW_ZEROED(use->input_needed, self->planner->arena, input_width(node));
    self->top = use;
    return ice__memo_put(&self->usages, ice__memo_key(node), use);
}

static ice_error *mark_inputs(const pruner *self, usage *use) {
    const ice__node *node = use->node;
    ice__term_list read = {0};
    for (size_t i = 0; i < node->terms.count; i++) {
        if (term_is_needed(use, i))
            ICE__TRY(ice__term_list_add(self->planner->arena, &read, node->terms.items[i]));
    }
    ICE__TRY(ice__term_list_add_all(self->planner->arena, &read, node->keys));
    ICE__TRY(ice__term_list_add_all(self->planner->arena, &read, node->order));
    ICE__TRY(ice__term_list_add_all(self->planner->arena, &read, node->starts));
    memcpy(use->input_needed, use->needed, passed_count(node));
    ICE__TRY(ice__terms_mark_columns(self->planner, ice__terms_of(read), use->input_needed));
    for (size_t i = 0; i < node->input_count; i++) {
        usage *input = usage_of(self, node->inputs[i]);
        for (size_t c = 0; c < input->node->schema.count; c++)
            input->needed[c] |= use->input_needed[input_start(node, i) + c];
    }
    return NULL;
}

/* Gives an input with just the columns that `use` needs, and notes their new positions. A node
 * that only evaluates terms has no use for that projection. */
static ice_error *narrow_input(const pruner *self, const usage *use, size_t index, size_t first,
                               size_t *positions, const ice__node **out) {
    const usage *input = usage_of(self, use->node->inputs[index]);
    size_t start = input_start(use->node, index), count = 0, *picked = NULL;
    bool exact = use->node->kind != ICE__FILTER && passed_count(use->node);
    exact |= use->node->kind == ICE__JOIN || use->node->kind == ICE__UNION;
    ICE__NEW(picked, self->planner->arena, input->node->schema.count);
    for (size_t c = 0; c < input->node->schema.count; c++) {
        if (!use->input_needed[start + c]) continue;
        positions[start + c] = exact ? first + count : input->positions[c];
        picked[count++] = input->positions[c];
    }
    *out = input->pruned;
    return exact ? ice__node_pick(self->planner, input->pruned, picked, count, out) : NULL;
}

static ice_error *prune_scan(const pruner *self, usage *use) {
    ice__node draft = *use->node;
    size_t *columns = NULL;
    ICE__NEW(columns, self->planner->arena, draft.column_count);
    draft.columns = columns;
    draft.column_count = 0;
    for (size_t i = 0; i < use->node->column_count; i++) {
        use->positions[i] = draft.column_count;
        if (use->needed[i]) columns[draft.column_count++] = use->node->columns[i];
    }
    return ice__node_make(self->planner, &draft, &use->pruned);
}

/* Drops the terms that give no needed column, and numbers the node's own columns from `next`. */
static ice_error *prune_terms(const pruner *self, usage *use, size_t next, ice__node *draft) {
    const ice__node *node = use->node;
    size_t first_term = node->schema.count - (terms_are_optional(node) ? node->terms.count : 0),
           named = 0;
    ice__term_list terms = {0};
    const char **names = NULL;
    ICE__NEW(names, self->planner->arena, node->schema.count);
    for (size_t c = passed_count(node); c < node->schema.count; c++) {
        if (c >= first_term && !use->needed[c]) continue;
        if (c >= first_term)
            ICE__TRY(ice__term_list_add(self->planner->arena, &terms,
                                        node->terms.items[c - first_term]));
        names[named++] = node->schema.fields[c].name;
        use->positions[c] = next++;
    }
    if (terms_are_optional(node)) draft->terms = ice__terms_of(terms);
    draft->names = passed_count(node) ? NULL : names;
    return NULL;
}

static ice_error *prune(const pruner *self, usage *use) {
    const ice__planner *planner = self->planner;
    const ice__node *node = use->node;
    ICE__NEW(use->positions, planner->arena, node->schema.count);
    if (node->kind == ICE__SCAN) return prune_scan(self, use);

    size_t *positions = NULL;
    ICE__NEW_ZEROED(positions, planner->arena, input_width(node));
    const ice__node **inputs = ice__arena_alloc(planner->arena, node->input_count, sizeof(void *));
    ice__node draft = *node;
    ICE__NEED(draft.inputs = inputs);
    for (size_t i = 0; i < node->input_count; i++)
        ICE__TRY(narrow_input(self, use, i, input_start(&draft, i), positions, &inputs[i]));
    memcpy(use->positions, positions, passed_count(node) * sizeof *positions);
    ICE__TRY(prune_terms(self, use, passed_count(&draft), &draft));
    ICE__TRY(ice__terms_renumber(planner, draft.terms, positions, &draft.terms));
    ICE__TRY(ice__terms_renumber(planner, draft.keys, positions, &draft.keys));
    ICE__TRY(ice__terms_renumber(planner, draft.order, positions, &draft.order));
    ICE__TRY(ice__terms_renumber(planner, draft.starts, positions, &draft.starts));
    use->pruned = inputs[0];
    if (node->kind == ICE__ANALYZE && !draft.terms.count) {
        /* No window is needed. The input stands in, under a limit that keeps the node's flags. */
        if (!node->shared) return NULL;
        draft = (ice__node){ICE__LIMIT, inputs, 1, .limit = ICE__NO_LIMIT, .shared = true};
    }
    return ice__node_make(planner, &draft, &use->pruned);
}

static ice_error *prune_node(void *context, const ice__node *node, const ice__node **out) {
    (void)out;
    return prune(context, usage_of(context, node));
}

ice_error *ice__prune_columns(const ice__planner *planner, const ice__node *root,
                              const ice__node **out) {
    pruner self = {planner, {.arena = planner->arena}};
    ICE__TRY(ice__node_rewrite(planner, root, list_node, &self, out));
    memset(self.top->needed, true, root->schema.count);
    for (usage *use = self.top; use; use = use->below) ICE__TRY(mark_inputs(&self, use));
    ICE__TRY(ice__node_rewrite(planner, root, prune_node, &self, out));
    return ice__node_pick(planner, self.top->pruned, self.top->positions, root->schema.count, out);
}
