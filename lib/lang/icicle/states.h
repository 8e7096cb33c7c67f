/* The states of aggregates. Each is a start, and a step that takes a whole run of facts. Where it
 * is kept depends on the contexts around the aggregate. */
#pragma once

#include "lang/icicle/frames.h"

typedef enum icicle__store_kind {
    ICICLE__IN_FOLD,  /* a state of the plan's fold */
    ICICLE__IN_GROUP, /* an item, for each key, of a list that the outer store keeps */
    ICICLE__IN_SCAN,  /* a state of a loop, in which a run is one fact */
    ICICLE__NOT_KEPT  /* the stream is all there at once, so it is one run */
} icicle__store_kind;

typedef struct icicle__store {
    icicle__store_kind kind;
    ice__digest identity;
    const icicle__frame *during, *after; /* the steps, and the final values */

    size_t input;        /* in a fold */
    bool may_lack_facts; /* in a fold: other inputs bring entities that this one does not have */
    const struct icicle__store *outer; /* in a group */
    icicle__term before;               /* in a group: the keys' places in the previous lists */
} icicle__store;

typedef struct icicle__state {
    const icicle__store *store;
    icicle__term start, previous;
    icicle__slot *slot;
    struct icicle__state *outer;
} icicle__state;

/* States with the same `key` and start are one, so the key must cover all that the step reads. */
icicle__state icicle__open_state(icicle__builder *b, const icicle__store *store, ice__digest key,
                                 icicle__term start, const ice__type *type);
/* Takes the step, and gives the final value. */
icicle__term icicle__close_state(icicle__builder *b, const icicle__state *state, icicle__term next);

/* Whether a store's states are parts of the plan's fold. */
bool icicle__is_in_fold(const icicle__store *store);
/* Lets the step that closes the state replace an earlier one of less reach. */
void icicle__want_reach(const icicle__state *state, int64_t reach);

/* A key from what a step does and what it reads. */
ice__digest icicle__key(const char *what, const icicle__term *terms, size_t count);
#define KEY(what, ...)                                                                             \
    icicle__key(what, (icicle__term[]){__VA_ARGS__},                                               \
                sizeof((icicle__term[]){__VA_ARGS__}) / sizeof(icicle__term))

/* The number of a stream's items: before this run, and in the end. */
icicle__term icicle__count_items(icicle__builder *b, const icicle__store *store,
                                 const icicle__frame *stream, icicle__term *previous);
/* A column of the fold that is true for every entity that has facts. */
icicle__term icicle__has_facts(icicle__builder *b, const icicle__store *store);

/* A state of a loop. Its `previous` value is that after the previous item. */
icicle__state icicle__open_loop_state(icicle__builder *b, const icicle__frame *loop,
                                      const char *name, icicle__term start, const ice__type *type);

typedef enum icicle__loop_kind {
    ICICLE__FROM_START,
    ICICLE__FROM_FIRST, /* the starts have a value for each item, and the first one's is taken */
    ICICLE__RUNNING     /* gives the value after each item, and not the final one */
} icicle__loop_kind;

/* Runs as much of a loop as one of its closed states needs, and gives that state's value. */
icicle__term icicle__run_loop(icicle__builder *b, const icicle__store *store,
                              const icicle__state *wanted, icicle__loop_kind kind);
