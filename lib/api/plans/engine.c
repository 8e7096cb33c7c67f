/* Tables whose rows are elsewhere, and handing their plans to whoever can run them. */
#include "api/plans/plans.h"
#include "io/unbound_source.h"

ice_table *ice_unbound(ice_connection *connection, const char *name,
                       const ice_column_type *columns) {
    ice__source *source = NULL;
    ice_error *error = ice__connection_check(connection);
    if (!error && !name) error = ice__fail(ICE_INVALID, "the name is NULL");
    if (!error) error = ice__unbound_source(name, columns, &source);
    return error ? ice__table_failed(error)
                 : ice__table_checked(ice__table_from_source(&connection->context, source));
}

void ice_set_engine(ice_connection *connection, ice_engine *engine, void *context) {
    if (ice_connection_error(connection)) return;
    connection->engine = engine;
    connection->engine_context = context;
}

/* That of the first leaf that has an engine, unless its rows are in memory. */
static const ice_connection *delegating_connection(const ice_table *table) {
    ice__relation *relation = ice__table_latest_relation(table);
    const ice_connection *found = NULL;
    for (size_t i = 0; relation && !found && i < relation->leaf_count; i++) {
        const ice_table *leaf = relation->leaves[i].table;
        if (ice__connection_of(leaf)->engine && !ice_is_collected(leaf))
            found = ice__connection_of(leaf);
    }
    ice__relation_release(relation);
    return found;
}

ice_table *ice__delegated(ice_table *table) {
    const ice_connection *connection = ice_failed(table) ? NULL : delegating_connection(table);
    if (!connection) return table;
    ice_table *rows = connection->engine(connection->engine_context, table);
    ice_release(table);
    return rows ? rows : ice__table_failed(ice__fail(ICE_CANCELLED, "the engine gave no result"));
}
