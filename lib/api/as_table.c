/* Finding the table that an expression on its own belongs to. */
#include "api/connection.h"
#include "column/arrow/build.h"
#include "io/memory_source.h"
#include "plan/function.h"

typedef struct table_search {
    const ice_table *rowwise; /* the latest table whose rows the expression follows */
    const ice_table *reduced; /* the latest of those that it only aggregates */
    ice__memo seen;
} table_search;

/* `windowed`: an aggregate here gives a value for each row. */
static ice_error *search(table_search *self, const ice_expr *expr, bool reduced, bool windowed) {
    ice__digest key = {(uintptr_t)expr, (unsigned)reduced << 1 | windowed};
    if (ice__memo_get(&self->seen, key)) return NULL;
    ICE__TRY(ice__memo_put(&self->seen, key, expr));
    const ice_table **found = reduced ? &self->reduced : &self->rowwise;
    if (expr->table && (!*found || ice__table_derives_from(expr->table, *found)))
        *found = expr->table;

    const ice__function *function =
        expr->kind == ICE__EXPR_CALL ? ice__function_find(expr->name) : NULL;
    reduced |= ice__expr_calls(expr, "as_scalar") ||
               (function && function->stage == ICE__AGGREGATE && !windowed);
    windowed |= ice__expr_calls(expr, "over");
    for (size_t i = 0; i < expr->count; i++) {
        bool is_subquery = i && (ice__expr_calls(expr, "isin") || ice__expr_calls(expr, "notin"));
        ICE__TRY(search(self, expr->items[i], reduced || is_subquery, windowed));
    }
    return NULL;
}

static ice_error *make_one_row(ice__run *run, ice__source **out) {
    ice__chunk_builder *builder = NULL;
    ice__chunks chunks = {0};
    ice_error *error = ice__chunk_builder_create(run->settings.memory, run->settings.isa,
                                                 (ice__schema){0}, &builder);
    if (!error)
        error = ice__chunk_builder_append(builder, &run->arena, &(ice__batch){.rows = 1}, &chunks);
    if (!error) error = ice__chunk_builder_seal(builder, &chunks);
    ice__chunk_builder_destroy(builder);
    return error ? error : ice__memory_source_from_chunks(run, (ice__schema){0}, &chunks, out);
}

/* A table of one row and no columns. */
static ice_table *one_row(ice_connection *connection) {
    ice_error *error = ice__connection_check(connection);
    if (error) return ice__table_failed(error);
    ice__source *source = NULL;
    ice__run run;
    error = ice__run_begin(&run, &connection->context.settings);
    if (!error) error = make_one_row(&run, &source);
    ice__run_end(&run);
    return error ? ice__table_failed(error) : ice__table_from_source(&connection->context, source);
}

ice_table *ice_as_table(ice_connection *connection, ice_expr *expr) {
    ice__arena arena = {0};
    table_search found = {.seen = {.arena = &arena}};
    ice_error *error = expr ? search(&found, expr, false, false) : NULL;
    ice__arena_free(&arena);
    if (error) return ice_select(ice__table_failed(error), expr);
    if (found.rowwise) return ice_select(ice_retain(found.rowwise), expr);
    return found.reduced ? ice_agg(ice_retain(found.reduced), expr)
                         : ice_select(one_row(connection), expr);
}
