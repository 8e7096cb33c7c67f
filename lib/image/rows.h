/* Between stored tables and lazy ones. */
#pragma once

#include "image/table.h"
#include "plan/table.h"

/* One attempt at a query. */
typedef struct ice__computation {
    ice__run *run;
    const ice__node *node; /* as it was checked */
    ice__stream *rows;
    bool is_refreshed; /* it goes on from a stored state */
} ice__computation;

typedef ice_error *ice__row_taker(void *context, const ice__computation *computation);

/* What this layer needs of a connection. */
typedef struct ice__engine {
    ice__context *context;
    ice_connection *connection;
    /* Runs a table's query. `take` is called again if a guessed type proves wrong. */
    ice_error *(*compute)(const ice_table *table, ice__row_taker *take, void *context);
    /* Opens files as SQL's read_csv, read_json or read_parquet does. */
    ice_table *(*read)(ice_connection *connection, const char *function, const ice_expr *arguments);
} ice__engine;

/* Rows that have been written, and are not yet published. */
typedef struct ice__written {
    ice__stored_table table; /* without its hash and its derivation */
    size_t *drafts;
    bool is_refreshed;
} ice__written;

/* Writes a lazy table's rows. `earlier`, which may be NULL, is a version whose objects it may
 * share, or if it `extends` that, one whose rows come first. */
ICE__MUST_USE ice_error *ice__rows_write(ice__store *store, const ice__engine *engine,
                                         const ice_table *table, const ice__stored_table *earlier,
                                         bool extends, ice__written *out);

/* A lazy table of some of a stored one's objects, or a failed one. `name` is for plans. Unless it
 * is NULL, `lineage` names the table in the cache in place of the objects: see ice__object_set. */
ice_table *ice__rows_read(ice__store *store, ice__context *context, const ice__stored_table *table,
                          ice__objects objects, const char *name, const ice__digest *lineage);
