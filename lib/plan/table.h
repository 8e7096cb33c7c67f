/* Tables as users build them: a DAG of verbs over sources. Checking a verb gives a relation. */
#pragma once

#include <uv.h>

#include "plan/expr.h"
#include "plan/node.h"

typedef struct ice__relation ice__relation;
typedef struct ice__scope ice__scope;

/* A row of the table of verbs. */
typedef struct ice__verb {
    const char *name;
    size_t input_count;
    const char *options; /* the keywords that it takes, as "how,lname,rname" */
    bool takes_groups;   /* whether it may follow group_by */
    /* Lowers the verb: sets out->node, and out->origins if any column passes through unchanged.
     * `arguments` is a list. Its errors need not name the verb. */
    ice_error *(*bind)(ice__scope *scope, const ice_expr *arguments, ice__relation *out);
} ice__verb;

/* A family of rows, from one file of plan/verbs/. It ends with a row without a name. */
typedef const ice__verb ice__verb_family[];

/* What a table needs of its connection, which the API layer embeds this in. */
typedef struct ice__context {
    atomic_size_t references;
    ice__settings settings;
    void (*destroy)(struct ice__context *self);
    ice_table *(*collect)(ice_table *table); /* for a verb whose columns depend on values */
    const struct ice__form *sql;             /* checks a call of "sql": an expression as text */
} ice__context;

struct ice_table {
    atomic_size_t references; /* 0 for a static one */
    ice_error *error;
    ice__context *context;
    const ice__verb *verb; /* NULL for a leaf, which reads a source */
    ice_table *inputs[2];
    ice_expr *arguments;
    unsigned depth;
    bool reads_files;
    ice__digest recipe; /* as an expression's: the chain as it was written, whatever the types */

    uv_mutex_t lock;         /* guards the rest */
    ice__source *source;     /* a leaf's latest */
    ice__digest identity;    /* equal for tables that were built alike; set by the first check */
    ice__relation *relation; /* the latest check; stale once a leaf has another source */
    /* The schema that was last lent to the user. The arena keeps earlier ones valid. */
    const ice__relation *lent;
    const char **lent_type_names;
    ice__arena texts;
};

/* A leaf, and the source that it had when a relation was checked. */
typedef struct ice__leaf {
    ice_table *table;
    ice__source *source;
} ice__leaf;

/* A checked table. Immutable and shared; its nodes and terms live in its arena or in those of the
 * relations that it keeps alive. */
struct ice__relation {
    atomic_size_t references;
    ice__arena arena;
    const ice_table *table; /* for identity */
    const ice__node *node;  /* its columns have distinct names */

    const ice__relation *inputs[2];
    /* For each column, the input column that it is unchanged, counting the left's and then the
     * right's, or ICE__NONE. NULL if there is none. It lets `t.filter(...).select(t.x)` find x. */
    const size_t *origins;
    /* Optional, of a join: for each column, a second input column that it is equal to. */
    const size_t *twins;

    /* Between group_by and the verb that uses the groups: lists, or NULL. */
    const ice_expr *group_keys, *group_order, *having;

    ice__leaf *leaves; /* each once, those of subqueries too */
    size_t leaf_count;
    bool chosen_by_type;    /* a selector, here or below, went by types that may be guesses */
    int64_t good_until;     /* seconds since 1970: a plan that says "today" is stale tomorrow */
    const ice_expr *blamed; /* while it is checked: the call that had a type error */
};

/* These take over their errors, sources, tables and expressions, and never return NULL. */
ice_table *ice__table_failed(ice_error *error);
ice_table *ice__table_from_source(ice__context *context, ice__source *source);
/* The table is not checked yet. ice_verb is this and then ice__table_check. */
ice_table *ice__table_apply(const char *verb, ice_table *input, ice_table *other,
                            ice_expr *arguments);
/* The same for a front end's own verb, which is not in the table. */
ice_table *ice__table_apply_row(const ice__verb *row, ice_table *input, ice_table *other,
                                ice_expr *arguments);

/* Gives the table's relation, checking again whatever is stale. A type error that may rest on a
 * guessed type is only reported once the guess is confirmed. */
ICE__MUST_USE ice_error *ice__table_check(const ice_table *table, ice__relation **out);
void ice__relation_release(ice__relation *relation); /* NULL is fine */

/* Takes over a table, and gives it back checked, or else a failed one. */
ice_table *ice__table_checked(ice_table *table);
/* The relation of the latest check that succeeded, stale or not, or NULL. */
ice__relation *ice__table_latest_relation(const ice_table *table);
/* Whether a chain of verbs leads from `ancestor` to `table`. */
bool ice__table_derives_from(const ice_table *table, const ice_table *ancestor);
/* The rows of a table that is held in memory, else NULL. */
const struct ice__memory_source *ice__held_rows(const ice_table *table);

void ice__context_release(ice__context *context);

/* A leaf's latest source, which the caller releases. */
ice__source *ice__leaf_source(const ice_table *leaf);
/* Settles the guessed types of the columns in `wanted` (NULL for all), and sets `*changed` if the
 * leaf has another source now. */
ICE__MUST_USE ice_error *ice__leaf_confirm(ice__leaf leaf, ice__run *run, const bool *wanted,
                                           bool *changed);
/* Gives a leaf another source, which it takes over. */
void ice__leaf_replace(ice_table *leaf, ice__source *source);
