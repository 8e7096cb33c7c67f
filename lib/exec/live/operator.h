/* The operators of a live view: one for each node of its plan.
 *
 * A row-wise operator passes a change on at once. One with a state only adds the change to its
 * bags. When it is flushed, after all those below it, it compares what they hold with their
 * journals, and gives its new rows less its old ones. So no expression above it ever sees a row
 * that is in neither. */
#pragma once

#include "exec/live/bag.h"
#include "exec/operator.h"

typedef struct ice__live ice__live;

typedef struct ice__live_size {
    size_t rows, bytes;
} ice__live_size;

typedef struct ice__live_class {
    /* Takes 1 to settings.batch_rows rows from one of the node's inputs. */
    ice_error *(*push)(ice__live *self, size_t side, const ice__delta *change);
    /* The rest are for an operator with a state. It is flushed if it is dirty, and at the start. */
    ice_error *(*flush)(ice__live *self);
    void (*end)(ice__live *self, bool commit);
    void (*destroy)(ice__live *self);
    void (*measure)(const ice__live *self, ice__live_size *size);
    const char *method; /* for explain */
} ice__live_class;

typedef struct ice__live_reader {
    ice__live *to;
    size_t side;
    struct ice__live_reader *next;
} ice__live_reader;

/* Operators live in the arena of the view's run, and work on its first worker. */
struct ice__live {
    const ice__live_class *methods;
    const ice__node *node;
    ice__worker *worker;
    ice__live_reader *readers;
    ice__live *next; /* in an order in which inputs come first */
    bool dirty;
    uint64_t rows_given, rows_given_last; /* in the open transaction, and in the latest commit */
};

/* Gives a zeroed struct of `size` bytes that starts with an operator, or NULL. */
void *ice__live_new(ice__run *run, const ice__live_class *methods, const ice__node *node,
                    size_t size);
ICE__MUST_USE ice_error *ice__live_connect(ice__live *from, ice__live *to, size_t side);
/* Hands at most settings.batch_rows rows to an operator's readers. It is an ice__delta_taker. */
ICE__MUST_USE ice_error *ice__live_emit(void *live, const ice__delta *change);
/* The same, without any columns after the node's own. */
ICE__MUST_USE ice_error *ice__live_emit_own(void *live, const ice__delta *change);

static inline void ice__measure_bag(const ice__bag *bag, ice__live_size *size) {
    size->rows += bag->count;
    size->bytes += ice__bag_bytes(bag);
}

/* Keeps these rows of a change. */
ICE__MUST_USE ice_error *ice__delta_pick(ice__arena *arena, const ice__delta *change,
                                         const uint32_t *picks, size_t count, ice__delta *out);
/* The rows of a change that has weights, with those as a last column. */
ICE__MUST_USE ice_error *ice__delta_as_batch(ice__arena *arena, const ice__delta *change,
                                             ice__batch *out);
/* The columns of `left`, then those of `right`, which has as many rows. */
ICE__MUST_USE ice_error *ice__batch_beside(ice__arena *arena, const ice__batch *left,
                                           const ice__batch *right, ice__batch *out);

/* Calls `visit` on each batch's worth of the places first..end-1, polling and rewinding. */
typedef ice_error *(*ice__stretch_visitor)(void *context, size_t first, size_t count);
ICE__MUST_USE ice_error *ice__in_batches(ice__worker *worker, size_t first, size_t end,
                                         ice__stretch_visitor visit, void *context);

typedef ice_error *(*ice__delta_taker)(void *context, const ice__delta *change);
/* Hands over a change of any length in the same way. */
ICE__MUST_USE ice_error *ice__delta_in_batches(ice__worker *worker, const ice__delta *change,
                                               ice__delta_taker take, void *context);
/* Pushes all of a stream's batches from the calling thread, and finishes it. */
ICE__MUST_USE ice_error *ice__read_in_order(ice__run *run, ice__stream *stream, ice__consumer *out);

/* The weight to give for a touched row. */
typedef int64_t (*ice__touch_weigher)(const ice__bag *bag, const ice__touch *touch, void *context);
/* A row's weight now, less what it was; and the same with any weight but 0 counted as 1. */
int64_t ice__weight_gained(const ice__bag *bag, const ice__touch *touch, void *context);
int64_t ice__presence_gained(const ice__bag *bag, const ice__touch *touch, void *context);
/* Hands `take` the touched rows that `weigh` gives a weight other than 0, in batches. */
ICE__MUST_USE ice_error *ice__bag_changes(const ice__bag *bag, ice__worker *worker,
                                          ice__touch_weigher weigh, ice__delta_taker take,
                                          void *context);

/* Those that are made are destroyed with the run, even if making them fails. */
typedef ice_error *ice__live_maker(ice__run *run, const ice__node *node, ice__live **out);
ice__live_maker ice__live_pass, ice__live_scan, ice__live_filter, ice__live_project,
    ice__live_unnest, ice__live_join, ice__live_nearest, ice__live_group, ice__live_top,
    ice__live_redo;

/* Whether ice__live_group can keep a group node's aggregates. */
bool ice__live_group_fits(const ice__node *node);
