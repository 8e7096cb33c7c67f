/* The inside of a live view, and what changes to tables and watches need of one. */
#pragma once

#include "api/connection.h"
#include "exec/follow/follower.h"
#include "io/mutable/table.h"

/* All that is made anew when a view's files change in a way that it cannot follow. */
typedef struct ice__upkeep {
    ice__relation *relation;
    ice__view *engine;
    ice__source **inputs;      /* mutable tables and file sets, as the relation has them */
    ice__follower **followers; /* for each input; NULL for a table */
    size_t input_count;
} ice__upkeep;

/* Is woken, on any thread, when its view has changed. */
typedef struct ice__waker {
    uv_async_t signal;
    struct ice__waker *next;
} ice__waker;

struct ice_view {
    atomic_size_t references; /* 0 for a static one */
    ice_error *error;
    ice_table *table;
    ice_connection *connection; /* that of its mutable tables, if it has any */
    uv_mutex_t own_lock;
    uv_mutex_t *lock; /* guards the rest: the connection's change_lock, or without tables its own */

    ice_view *next; /* among the connection's */
    ice__upkeep upkeep;
    bool is_closed;
    bool is_touched;      /* within a transaction */
    bool is_updating;     /* within a look at its files, or a callback */
    bool is_busy;         /* within a look or a read, from which a signal handler may call us */
    bool is_orphan;       /* released within a transaction, whose end destroys it */
    ice_table *news;      /* the transaction's changes, if there is a callback */
    ice_table *unclaimed; /* changes that an earlier upkeep made, which nobody has taken */
    ice_table_callback *callback;
    void *callback_context;
    ice__waker *wakers;
};

ice_view *ice__view_retain(ice_view *view);
/* Takes over changes that ice_view_changes gave, and gives them again with the next ones. */
void ice__view_give_back(ice_view *view, ice_table *changes);

/* Builds an upkeep over the tables as they are. Files are taken as the followers of the present
 * upkeep last saw them, if there is one. */
ICE__MUST_USE ice_error *ice__upkeep_build(const ice_view *view, ice__run *run, ice__upkeep *out);
void ice__upkeep_free(ice__upkeep *upkeep);

/* A transaction of all the views over a connection's tables, under its change_lock. */
ICE__MUST_USE ice_error *ice__views_push(ice_connection *connection, const ice__source *table,
                                         const ice__delta *change, const int64_t *arrivals);
ICE__MUST_USE ice_error *ice__views_prepare(ice_connection *connection);
/* Commits and calls the callbacks, or abandons. */
void ice__views_conclude(ice_connection *connection, bool commits);
