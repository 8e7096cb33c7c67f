/* Opening plan nodes as streams (column/stream.h). */
#pragma once

#include "exec/program.h"
#include "plan/node.h"

/* One execution of a plan. */
typedef struct ice__executor {
    ice__run *run;
    ice__planner planner; /* over the run's arena */
    ice__memo shared;     /* the kept rows of shared nodes */
} ice__executor;

/* What an operator above has learnt at run time about the rows it wants, as a join has once it
 * knows its keys. A node may drop rows that fail a hint, or ignore it. One that passes a column on
 * unchanged, and whose other rows do not depend on the dropped ones, renumbers the hint and hands
 * it to its input. Hints live in the run's arena. */
typedef struct ice__hint {
    size_t column;                 /* of the node that is being opened */
    const ice__vector *low, *high; /* as in ice__bound; either may be NULL */
    const uint64_t *members;       /* likewise */
    size_t key_count; /* how many values `select` lets through at most; 0 if that is not known */
    /* Optional: as in ice__row_test, on a batch of this one column. It cannot fail on a value. */
    ice_error *(*select)(const ice__row_test *self, ice__worker *worker, const ice__batch *batch,
                         uint32_t *picks, size_t *count);
    void *context;
    const struct ice__hint *next;
} ice__hint;

/* Opens any node; `hints` may be NULL. Blocking operators do their work here. */
ICE__MUST_USE ice_error *ice__open(ice__executor *executor, const ice__node *node,
                                   const ice__hint *hints, ice__stream **out);

/* Runs an optimised plan into memory. Its columns get the names of `schema`. */
ICE__MUST_USE ice_error *ice__execute(ice__executor *executor, const ice__node *plan,
                                      ice__schema schema, ice__source **out);

/* Opens a scan node, keeping the rows where all `conjuncts` are true. */
ICE__MUST_USE ice_error *ice__open_filtered_scan(ice__executor *executor, const ice__node *node,
                                                 ice__terms conjuncts, const ice__hint *hints,
                                                 ice__stream **out);

/* Keeps the hints on columns that `terms` passes on unchanged, renumbered for the input. */
ICE__MUST_USE ice_error *ice__hints_through(ice__run *run, const ice__hint *hints, ice__terms terms,
                                            const ice__hint **out);
/* Renumbers hints for an input: column i is the input's positions[i]. ICE__NONE drops a hint. */
ICE__MUST_USE ice_error *ice__hints_renumber(ice__run *run, const ice__hint *hints,
                                             const size_t *positions, const ice__hint **out);

typedef ice_error *ice__operator(ice__executor *executor, const ice__node *node,
                                 const ice__hint *hints, ice__stream **out);
ice__operator ice__open_scan, ice__open_filter, ice__open_project, ice__open_group, ice__open_fold,
    ice__open_sort, ice__open_limit, ice__open_join, ice__open_union, ice__open_analyze,
    ice__open_unnest;

/* A stream with the morsels of `input`, each batch of which goes through `step`. A step pushes any
 * number of batches to `out`. */
typedef ice_error *(*ice__step)(void *context, ice__worker *worker, const ice__batch *batch,
                                ice__consumer *out);
ICE__MUST_USE ice_error *ice__stream_through(ice__run *run, ice__stream *input, ice__step step,
                                             void *context, ice__stream **out);
/* The morsels of each stream in turn. `streams` is copied. */
ICE__MUST_USE ice_error *ice__stream_concat(ice__run *run, ice__stream *const *streams,
                                            size_t count, ice__stream **out);
/* Replace a stream by one of its rows where all `conjuncts` are true, or that pass the hints. */
ICE__MUST_USE ice_error *ice__stream_filtered(ice__run *run, ice__terms conjuncts,
                                              ice__stream **stream);
ICE__MUST_USE ice_error *ice__apply_hints(ice__run *run, const ice__hint *hints,
                                          ice__stream **stream);
