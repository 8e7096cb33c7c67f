/* The inside of a connection. */
#pragma once

#include "api/names.h"
#include "cache/folder.h"
#include "plan/table.h"

struct ice_connection {
    ice__context context;
    ice_error *error;
    bool optimizes;
    char *temp_dir;
    char *data_dir;    /* NULL for a user without a home folder */
    ice__cache *cache; /* NULL when it is off */
    atomic_uint cancellations;
    uv_mutex_t lock; /* guards last_run and names */
    ice__names names;
    /* Held to change mutable tables, to pin them, and to use a view. A thread may take it twice. */
    uv_mutex_t change_lock;
    bool is_changing;       /* whoever holds that lock is within a change */
    struct ice_view *views; /* those over this connection's mutable tables, as a list */
    ice_run_stats last_run;
    ice_engine *engine; /* NULL unless another engine runs the queries */
    void *engine_context;
};

static inline ice_connection *ice__connection_of(const ice_table *table) {
    return (ice_connection *)table->context;
}

/* Why tables cannot be made from this connection, or NULL. */
ICE__MUST_USE ice_error *ice__connection_check(const ice_connection *connection);

/* Copies a caller's options, which may be NULL or from an older header, into a whole struct. */
ICE__MUST_USE ice_error *ice__read_options(const void *given, void *whole, size_t size);

/* Hands text to the caller, for ice_free, unless there was an error. Takes over both. */
ICE__MUST_USE ice_error *ice__give_text(ice_error *error, ice__buffer *text, char **out);
