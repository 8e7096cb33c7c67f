#include "optimize/join_graph.h"

#include <math.h>

#include "optimize/join_passes.h"
#include "plan/conditions.h"

typedef struct builder {
    ice__estimator *estimator;
    const ice__planner *planner;
    ice__join_graph *graph;
    size_t tables_promised;
    ice__term_list conditions;
    ice__lineage *lineages;
} builder;

bool ice__join_can_move(const ice__node *node) {
    if (node->kind != ICE__JOIN) return false;
    /* In another place such a condition would see other rows. */
    for (size_t i = 0; i < node->terms.count; i++) {
        if (node->terms.items[i]->can_fail || node->terms.items[i]->is_volatile) return false;
    }
    if (node->join == ICE__JOIN_INNER) return true;
    return (node->join == ICE__JOIN_SEMI || node->join == ICE__JOIN_ANTI) &&
           ice__join_order_is_free(node);
}

static bool only_picks(const ice__node *node) {
    if (node->kind != ICE__PROJECT || node->shared) return false;
    for (size_t i = 0; i < node->terms.count; i++) {
        if (node->terms.items[i]->kind != ICE__TERM_COLUMN) return false;
    }
    return true;
}

/* ---- Flattening: each function gives the graph's column for each of a node's ------------------
 */

static ice_error *add_table(builder *self, const ice__node *node, size_t **out) {
    ice__join_graph *graph = self->graph;
    ice__estimate estimate;
    ICE__TRY(ice__estimate_of(self->estimator, node, &estimate));
    graph->tables[graph->table_count++] = (ice__graph_table){
        node, graph->column_count, ICE__JOIN_INNER, .rows = estimate.rows, .factor = estimate.rows};
    ICE__NEW(*out, self->planner->arena, node->schema.count);
    for (size_t i = 0; i < node->schema.count; i++) (*out)[i] = graph->column_count++;
    return NULL;
}

static ice_error *flatten_join(builder *self, const ice__node *node, size_t **out);

static ice_error *flatten(builder *self, const ice__node *node, size_t **out) {
    const ice__node *below = node;
    while (only_picks(below)) below = below->inputs[0];
    if (below->shared || !ice__join_can_move(below) ||
        self->tables_promised == ICE__MOST_GRAPH_TABLES)
        return add_table(self, node, out);
    if (node == below) return flatten_join(self, node, out);
    size_t *input = NULL;
    ICE__TRY(flatten(self, node->inputs[0], &input));
    ICE__NEW(*out, self->planner->arena, node->terms.count);
    for (size_t i = 0; i < node->terms.count; i++) (*out)[i] = input[node->terms.items[i]->index];
    return NULL;
}

static ice_error *flatten_join(builder *self, const ice__node *node, size_t **out) {
    size_t *left = NULL, *right = NULL, first_table = self->graph->table_count;
    size_t left_count = node->inputs[0]->schema.count, right_count = node->inputs[1]->schema.count;
    bool is_inner = node->join == ICE__JOIN_INNER;
    self->tables_promised++;
    ICE__TRY(flatten(self, node->inputs[0], &left));
    ICE__TRY((is_inner ? flatten : add_table)(self, node->inputs[1], &right));
    ICE__NEW(*out, self->planner->arena, left_count + right_count);
    memcpy(*out, left, left_count * sizeof *left);
    memcpy(*out + left_count, right, right_count * sizeof *right);
    ice__terms terms;
    ICE__TRY(ice__terms_renumber(self->planner, node->terms, *out, &terms));
    if (is_inner) return ice__term_list_add_all(self->planner->arena, &self->conditions, terms);

    ice__estimate before, after;
    ICE__TRY(ice__estimate_of(self->estimator, node->inputs[0], &before));
    ICE__TRY(ice__estimate_of(self->estimator, node, &after));
    ice__graph_table *filter = &self->graph->tables[self->graph->table_count - 1];
    filter->kind = node->join;
    filter->conditions = terms;
    filter->factor = after.rows / before.rows;
    filter->needs = (ice__table_set)1 << first_table; /* unless its conditions read others */
    return NULL;
}

/* ---- Conditions ------------------------------------------------------------------------------ */

typedef struct table_search {
    const ice__join_graph *graph;
    ice__table_set found;
} table_search;

static ice_error *note_table(void *context, const ice__term *term, const ice__term **out) {
    table_search *search = context;
    (void)out;
    if (term->kind == ICE__TERM_COLUMN)
        search->found |= (ice__table_set)1 << search->graph->table_of[term->index];
    return NULL;
}

static ice_error *tables_of(const builder *self, ice__terms terms, ice__table_set *out) {
    table_search search = {self->graph};
    ICE__TRY(ice__terms_rewrite(self->planner, terms, note_table, &search, &terms));
    *out = search.found;
    return NULL;
}

static ice_error *describe_columns(builder *self) {
    ice__join_graph *graph = self->graph;
    ICE__NEW(graph->table_of, self->planner->arena, graph->column_count);
    ICE__NEW(self->lineages, self->planner->arena, graph->column_count);
    for (size_t i = 0; i < graph->table_count; i++) {
        ice__graph_table *table = &graph->tables[i];
        ice__estimate estimate;
        ICE__TRY(ice__estimate_of(self->estimator, table->node, &estimate));
        memset(graph->table_of + table->first_column, (int)i, table->node->schema.count);
        memcpy(self->lineages + table->first_column, estimate.columns,
               table->node->schema.count * sizeof(ice__lineage));
        ice__table_set read = 0;
        ICE__TRY(tables_of(self, table->conditions, &read));
        read &= ~((ice__table_set)1 << i);
        if (read) table->needs = read;
    }
    return NULL;
}

static bool equates_columns(const ice__join_graph *graph, const ice__term *term) {
    if (!ice__term_calls(term, "eq") || term->args.count != 2) return false;
    const ice__term *a = term->args.items[0], *b = term->args.items[1];
    return a->kind == ICE__TERM_COLUMN && b->kind == ICE__TERM_COLUMN &&
           graph->table_of[a->index] != graph->table_of[b->index];
}

static ice_error *add_condition(const builder *self, const ice__term *term) {
    ice__join_graph *graph = self->graph;
    ice__graph_condition *condition = &graph->conditions[graph->condition_count++];
    *condition =
        (ice__graph_condition){term, .share = ice__selectivity(ICE__TERMS(term), self->lineages)};
    ICE__TRY(tables_of(self, ICE__TERMS(term), &condition->tables));
    if (!ice__term_calls(term, "eq") && !ice__term_calls(term, "identical_to")) return NULL;
    ice__table_set sides[2];
    ice__lineage keys[2];
    for (size_t i = 0; i < 2; i++) {
        ICE__TRY(tables_of(self, (ice__terms){term->args.items + i, 1}, &sides[i]));
        if (!sides[i]) return NULL;
        keys[i] = ice__lineage_of(term->args.items[i], self->lineages,
                                  graph->tables[__builtin_ctzll(sides[i])].rows);
    }
    memcpy(condition->key_sides, sides, sizeof sides);
    condition->share = 1 / ice__shared_domain(keys[0], keys[1]);
    return NULL;
}

/* `labels` has the same number for columns that are equal, and ICE__NONE for the others. */
static ice_error *add_class(const builder *self, const size_t *labels, size_t label) {
    ice__join_graph *graph = self->graph;
    ice__graph_class *equal = &graph->classes[graph->class_count++];
    *equal = (ice__graph_class){.domain = INFINITY};
    ICE__NEW(equal->columns, self->planner->arena, self->conditions.count + 1);
    for (size_t column = 0; column < graph->column_count; column++) {
        if (labels[column] != label) continue;
        for (size_t i = 0; i < equal->count; i++)
            equal->domain =
                fmin(equal->domain,
                     ice__shared_domain(self->lineages[equal->columns[i]], self->lineages[column]));
        equal->columns[equal->count++] = column;
        equal->tables |= (ice__table_set)1 << graph->table_of[column];
    }
    return NULL;
}

static ice_error *sort_conditions(const builder *self) {
    ice__join_graph *graph = self->graph;
    size_t *labels = NULL, count = self->conditions.count;
    ICE__NEW(labels, self->planner->arena, graph->column_count);
    ICE__NEW(graph->classes, self->planner->arena, count);
    ICE__NEW(graph->conditions, self->planner->arena,
             count + graph->table_count * graph->table_count / 2);
    for (size_t i = 0; i < graph->column_count; i++) labels[i] = ICE__NONE;
    for (size_t i = 0; i < count; i++) {
        const ice__term *term = self->conditions.items[i];
        if (!equates_columns(graph, term)) {
            ICE__TRY(add_condition(self, term));
            continue;
        }
        size_t a = term->args.items[0]->index, b = term->args.items[1]->index;
        size_t kept = labels[a] == ICE__NONE ? a : labels[a], replaced = labels[b];
        for (size_t column = 0; replaced != ICE__NONE && column < graph->column_count; column++) {
            if (labels[column] == replaced) labels[column] = kept;
        }
        labels[a] = labels[b] = kept;
    }
    for (size_t column = 0; column < graph->column_count; column++) {
        if (labels[column] == column) ICE__TRY(add_class(self, labels, column));
    }
    return NULL;
}

/* Classes count as independent, which the parts of a compound key are not. */
static void correct_compound_key(const builder *self, size_t a, size_t b) {
    ice__join_graph *graph = self->graph;
    ice__table_set pair = (ice__table_set)1 << a | (ice__table_set)1 << b;
    double product = 1, greatest = 1;
    for (const ice__graph_class *equal = graph->classes;
         equal < graph->classes + graph->class_count; equal++) {
        if ((equal->tables & pair) != pair) continue;
        product *= equal->domain;
        greatest = fmax(greatest, equal->domain);
    }
    if (product == greatest) return;
    double domain =
        ice__compound_domain(product, greatest, self->lineages[graph->tables[a].first_column],
                             self->lineages[graph->tables[b].first_column]);
    graph->conditions[graph->condition_count++] =
        (ice__graph_condition){.tables = pair, .share = product / domain};
}

ice_error *ice__join_graph_of(ice__estimator *estimator, const ice__node *root,
                              ice__join_graph *out) {
    *out = (ice__join_graph){0};
    builder self = {estimator, estimator->planner, out, 1};
    ICE__TRY(flatten_join(&self, root, &out->outputs));
    if (out->table_count == 2) return NULL;
    ICE__TRY(describe_columns(&self));
    ICE__TRY(sort_conditions(&self));
    for (size_t a = 0; a < out->table_count; a++) {
        for (size_t b = 0; b < a; b++) correct_compound_key(&self, a, b);
    }
    return NULL;
}

double ice__join_graph_rows(const ice__join_graph *graph, ice__table_set tables) {
    double rows = 0; /* its logarithm, since the product on the way may be beyond any float */
    for (ice__table_set rest = tables; rest; rest &= rest - 1)
        rows += log(graph->tables[__builtin_ctzll(rest)].factor);
    for (size_t i = 0; i < graph->class_count; i++) {
        int joined = __builtin_popcountll(graph->classes[i].tables & tables);
        if (joined > 1) rows -= (joined - 1) * log(graph->classes[i].domain);
    }
    for (size_t i = 0; i < graph->condition_count; i++) {
        if (!(graph->conditions[i].tables & ~tables)) rows += log(graph->conditions[i].share);
    }
    return exp(fmin(fmax(rows, 0), 200));
}

bool ice__join_graph_has_key(const ice__join_graph *graph, ice__table_set a, ice__table_set b) {
    for (size_t i = 0; i < graph->class_count; i++) {
        if (graph->classes[i].tables & a && graph->classes[i].tables & b) return true;
    }
    for (size_t i = 0; i < graph->condition_count; i++) {
        const ice__table_set *sides = graph->conditions[i].key_sides;
        if (sides[0] &&
            ((!(sides[0] & ~a) && !(sides[1] & ~b)) || (!(sides[0] & ~b) && !(sides[1] & ~a))))
            return true;
    }
    return false;
}
