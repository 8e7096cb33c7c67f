/* Finds a cheap order for each tree of joins: the best, by trying all subsets of a few tables, and
 * otherwise by always making the cheapest join next. */
#include <math.h>

#include "optimize/join_graph.h"
#include "optimize/join_passes.h"
#include "plan/conditions.h"
#include "plan/function.h"

#define MOST_TABLES_TRIED 10
/* Against 1 for a row that probes or is given out. */
#define HELD_BYTE_COST (1.0 / 12)
#define UNKEYED_PAIR_COST 10

/* A way to join a set of tables. */
typedef struct tree {
    ice__table_set tables; /* 0 if there is no way */
    double rows, cost, bytes;
    const struct tree *left, *right; /* NULL for one table */
} tree;

static const ice__graph_table *only_table(const ice__join_graph *graph, const tree *single) {
    return &graph->tables[__builtin_ctzll(single->tables)];
}

static bool is_filter(const ice__join_graph *graph, const tree *candidate) {
    return !candidate->left && only_table(graph, candidate)->kind != ICE__JOIN_INNER;
}

static tree single_tree(const ice__join_graph *graph, size_t table) {
    return (tree){(ice__table_set)1 << table, graph->tables[table].rows, 0,
                  ice__held_bytes(graph->tables[table].node->schema)};
}

static tree joined(const ice__join_graph *graph, const tree *left, const tree *right, double rows,
                   double cost) {
    double bytes = left->bytes + (is_filter(graph, right) ? 0 : right->bytes);
    return (tree){left->tables | right->tables, rows, cost, bytes, left, right};
}

static double cost_of_holding(const tree *held, const tree *probing) {
    return held->rows * (ICE__INDEXING_BYTES + held->bytes) * HELD_BYTE_COST + probing->rows;
}

/* The cost of one join, or infinity if it is not allowed. */
static double cost_of_join(const ice__join_graph *graph, const tree *left, const tree *right,
                           double rows) {
    if (is_filter(graph, left)) return INFINITY;
    double cost = fmin(cost_of_holding(left, right), cost_of_holding(right, left)) + rows;
    if (is_filter(graph, right))
        return only_table(graph, right)->needs & ~left->tables ? INFINITY : cost;
    if (ice__join_graph_has_key(graph, left->tables, right->tables)) return cost;
    return cost + UNKEYED_PAIR_COST * left->rows * right->rows;
}

static ice_error *try_all_orders(ice__arena *arena, const ice__join_graph *graph,
                                 const tree **out) {
    size_t count = (size_t)1 << graph->table_count;
    tree *best = NULL;
    ICE__NEW_ZEROED(best, arena, count);
    for (size_t i = 0; i < graph->table_count; i++) best[(size_t)1 << i] = single_tree(graph, i);
    for (ice__table_set set = 1; set < count; set++) {
        if (best[set].tables) continue;
        best[set] = (tree){0, ice__join_graph_rows(graph, set), INFINITY};
        for (ice__table_set part = (set - 1) & set; part; part = (part - 1) & set) {
            const tree *left = &best[set ^ part], *right = &best[part];
            if (!left->tables || !right->tables || left->cost + right->cost >= best[set].cost)
                continue;
            double cost =
                left->cost + right->cost + cost_of_join(graph, left, right, best[set].rows);
            if (cost < best[set].cost) best[set] = joined(graph, left, right, best[set].rows, cost);
        }
    }
    *out = &best[count - 1];
    return NULL;
}

static ice_error *join_greedily(ice__arena *arena, const ice__join_graph *graph, const tree **out) {
    tree *trees = NULL;
    const tree *open[ICE__MOST_GRAPH_TABLES];
    size_t made = 0;
    ICE__NEW(trees, arena, graph->table_count * 2);
    for (; made < graph->table_count; made++) {
        trees[made] = single_tree(graph, made);
        open[made] = &trees[made];
    }
    for (size_t count = made; count > 1; count--) {
        tree best = {.cost = INFINITY};
        size_t kept = 0, dropped = 0;
        for (size_t pair = 0; pair < count * count; pair++) {
            const tree *left = open[pair / count], *right = open[pair % count];
            if (left == right || cost_of_join(graph, left, right, 0) >= best.cost) continue;
            double rows = ice__join_graph_rows(graph, left->tables | right->tables);
            double cost = cost_of_join(graph, left, right, rows);
            if (cost >= best.cost) continue;
            best = joined(graph, left, right, rows, cost);
            kept = pair / count;
            dropped = pair % count;
        }
        trees[made] = best;
        open[kept] = &trees[made++];
        open[dropped] = open[count - 1];
    }
    *out = &trees[made - 1];
    return NULL;
}

/* ---- From a tree back to nodes --------------------------------------------------------------- */

typedef struct reorderer {
    const ice__planner *planner;
    ice__estimator estimator;
    ice__memo done;
} reorderer;

typedef struct writer {
    reorderer *reorderer;
    const ice__planner *planner;
    const ice__join_graph *graph;
    size_t *positions; /* of each column, in the node that has it so far */
    bool *is_equated;  /* for each column: whether a join has tested it against its class */
    bool *is_placed;   /* for each condition */
} writer;

static ice_error *reorder(reorderer *self, const ice__node *node, const ice__node **out);

static bool has_column(const ice__join_graph *graph, ice__table_set tables, size_t column) {
    return tables >> graph->table_of[column] & 1;
}

static ice_error *equate(const writer *self, size_t a, size_t b, ice__term_list *out) {
    const ice__graph_table *table = &self->graph->tables[self->graph->table_of[a]];
    const ice__type *type = table->node->schema.fields[a - table->first_column].type;
    const ice__term *left = NULL, *right = NULL;
    self->is_equated[a] = self->is_equated[b] = true;
    ICE__TRY(ice__term_column(self->planner, a, type, &left));
    ICE__TRY(ice__term_column(self->planner, b, type, &right));
    ICE__TRY(ice__term_call(self->planner, "eq", ICE__TERMS(left, right), &left));
    return ice__term_list_add(self->planner->arena, out, left);
}

/* One equality joins the class's columns on the two sides, unless one table has several of them. */
static ice_error *equate_class(const writer *self, const ice__graph_class *equal, const tree *join,
                               ice__term_list *out) {
    if (!(equal->tables & join->left->tables) || !(equal->tables & join->right->tables))
        return NULL;
    size_t left = 0, right = 0;
    for (size_t i = equal->count; i-- > 0;) {
        if (has_column(self->graph, join->left->tables, equal->columns[i]))
            left = equal->columns[i];
        if (has_column(self->graph, join->right->tables, equal->columns[i]))
            right = equal->columns[i];
    }
    ICE__TRY(equate(self, left, right, out));
    for (size_t i = 0; i < equal->count; i++) {
        size_t column = equal->columns[i];
        if (self->is_equated[column] || !has_column(self->graph, join->tables, column)) continue;
        ICE__TRY(equate(self, column,
                        has_column(self->graph, join->left->tables, column) ? right : left, out));
    }
    return NULL;
}

static ice_error *conditions_of(const writer *self, const tree *join, ice__terms *out) {
    const ice__join_graph *graph = self->graph;
    if (is_filter(graph, join->right)) {
        *out = only_table(graph, join->right)->conditions;
        return NULL;
    }
    ice__term_list terms = {0};
    for (size_t i = 0; i < graph->class_count; i++)
        ICE__TRY(equate_class(self, &graph->classes[i], join, &terms));
    for (size_t i = 0; i < graph->condition_count; i++) {
        const ice__graph_condition *condition = &graph->conditions[i];
        if (!condition->term || self->is_placed[i] || condition->tables & ~join->tables) continue;
        self->is_placed[i] = true;
        ICE__TRY(ice__term_list_add(self->planner->arena, &terms, condition->term));
    }
    *out = ice__terms_of(terms);
    return NULL;
}

static ice_error *write_tree(const writer *self, const tree *top, const ice__node **out) {
    const ice__join_graph *graph = self->graph;
    if (!top->left) {
        const ice__graph_table *table = only_table(graph, top);
        for (size_t i = 0; i < table->node->schema.count; i++)
            self->positions[table->first_column + i] = i;
        return reorder(self->reorderer, table->node, out);
    }
    const ice__node *left = NULL, *right = NULL;
    ICE__TRY(write_tree(self, top->left, &left));
    ICE__TRY(write_tree(self, top->right, &right));
    for (size_t column = 0; column < graph->column_count; column++) {
        if (has_column(graph, top->right->tables, column))
            self->positions[column] += left->schema.count;
    }
    ice__terms conditions;
    ICE__TRY(conditions_of(self, top, &conditions));
    ICE__TRY(ice__terms_renumber(self->planner, conditions, self->positions, &conditions));
    ice__join_kind kind = top->right->left ? ICE__JOIN_INNER : only_table(graph, top->right)->kind;
    return ice__node_join(self->planner, kind, left, right, conditions, out);
}

static ice_error *write_graph(reorderer *self, const ice__join_graph *graph, const ice__node *root,
                              const ice__node **out) {
    ice__arena *arena = self->planner->arena;
    const tree *best = NULL;
    ICE__TRY((graph->table_count <= MOST_TABLES_TRIED ? try_all_orders
                                                      : join_greedily)(arena, graph, &best));
    writer nodes = {self, self->planner, graph};
    ICE__NEW(nodes.positions, arena, graph->column_count);
    ICE__NEW_ZEROED(nodes.is_equated, arena, graph->column_count);
    ICE__NEW_ZEROED(nodes.is_placed, arena, graph->condition_count);
    ICE__TRY(write_tree(&nodes, best, out));
    for (size_t i = 0; i < root->schema.count; i++)
        graph->outputs[i] = nodes.positions[graph->outputs[i]];
    ICE__TRY(ice__node_pick(self->planner, *out, graph->outputs, root->schema.count, out));
    return ice__stand_in_for(self->planner, root, *out, out);
}

static ice_error *reorder(reorderer *self, const ice__node *node, const ice__node **out) {
    if ((*out = ice__memo_get(&self->done, ice__memo_key(node)))) return NULL;
    ice__arena *arena = self->planner->arena;
    ice__join_graph *graph = NULL;
    if (ice__join_can_move(node)) {
        ICE__NEW(graph, arena, 1);
        ICE__TRY(ice__join_graph_of(&self->estimator, node, graph));
    }
    if (graph && graph->table_count > 2) {
        ICE__TRY(write_graph(self, graph, node, out));
    } else {
        const ice__node **inputs = ice__arena_alloc(arena, node->input_count, sizeof(void *));
        ICE__NEED(inputs);
        for (size_t i = 0; i < node->input_count; i++)
            ICE__TRY(reorder(self, node->inputs[i], &inputs[i]));
        ICE__TRY(ice__node_with_inputs(self->planner, node, inputs, out));
    }
    return ice__memo_put(&self->done, ice__memo_key(node), *out);
}

ice_error *ice__reorder_joins(const ice__planner *planner, const ice__node *root,
                              const ice__node **out) {
    reorderer self = {planner, {planner, {planner->arena}}, {planner->arena}};
    return reorder(&self, root, out);
}
