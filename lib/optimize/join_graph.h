/* A tree of inner, semi and anti joins, without its order: tables, and the conditions between them.
 * Conditions read the columns of all the tables, one table after another. */
#pragma once

#include "optimize/estimates.h"

#define ICE__MOST_GRAPH_TABLES 64

typedef uint64_t ice__table_set;

typedef struct ice__graph_table {
    const ice__node *node;
    size_t first_column;
    /* The right side of a semi or anti join is a filter on the tables that it `needs`. */
    ice__join_kind kind;
    ice__terms conditions;
    ice__table_set needs;
    double rows;
    double factor; /* on the rows of a set that it joins: its rows, or a filter's share */
} ice__graph_table;

typedef struct ice__graph_condition {
    const ice__term *term; /* NULL if this only corrects an estimate */
    ice__table_set tables;
    ice__table_set key_sides[2]; /* if it is an equality: the tables of each half */
    double share;
} ice__graph_condition;

/* Columns that are all equal, so that any two of their tables can be joined directly. */
typedef struct ice__graph_class {
    size_t *columns, count;
    ice__table_set tables;
    double domain;
} ice__graph_class;

typedef struct ice__join_graph {
    ice__graph_table tables[ICE__MOST_GRAPH_TABLES];
    size_t table_count, column_count;
    ice__graph_condition *conditions;
    size_t condition_count;
    ice__graph_class *classes;
    size_t class_count;
    uint8_t *table_of; /* for each column */
    size_t *outputs;   /* the columns of the tree's root */
} ice__join_graph;

/* Whether a node is a join that can be moved among its neighbours. */
bool ice__join_can_move(const ice__node *node);

/* `root` is such a join. */
ICE__MUST_USE ice_error *ice__join_graph_of(ice__estimator *estimator, const ice__node *root,
                                            ice__join_graph *out);

/* The rows that joining a set of tables gives, in whatever order. */
double ice__join_graph_rows(const ice__join_graph *graph, ice__table_set tables);
/* Whether two sets of tables have an equality between them. */
bool ice__join_graph_has_key(const ice__join_graph *graph, ice__table_set a, ice__table_set b);
