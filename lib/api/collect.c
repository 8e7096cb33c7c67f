/* Running a plan into memory, and showing tables. */
#include "api/grid.h"
#include "api/plans/plans.h"
#include "api/query.h"

#include "column/column.h"
#include "exec/collect.h"
#include "io/memory_lend.h"
#include "plan/explain.h"

static ice_error *collect_coded(ice__query *query, void *result) {
    const ice__node *plan = NULL;
    ICE__TRY(ice__query_refresh(query, &plan));
    return ice__execute_coded(&query->executor, plan, query->schema, result);
}

static ice_error *collect_flat(ice__query *query, void *result) {
    const ice__node *plan = NULL;
    ICE__TRY(ice__query_refresh(query, &plan));
    /* The rows of a resumed node that is the whole plan need no second copy. */
    if (plan->kind == ICE__SCAN && plan->source == query->reuse.latest_rows &&
        ice__schema_equal(plan->source->schema, query->schema) &&
        plan->column_count == query->schema.count) {
        *(ice__source **)result = ice__source_retain(plan->source);
        return NULL;
    }
    return ice__execute(&query->executor, plan, query->schema, result);
}

static ice_table *collect(ice_table *table, bool flat) {
    table = ice__delegated(table);
    const ice__memory_source *held = ice__held_rows(table);
    if (table && table->error) return table;
    if (held && held->layout.built_here &&
        !(flat && ice__chunks_have_codes(&held->chunks, ICE__NONE)))
        return table;
    if (held && flat && ice__memory_can_lend(held)) return table;
    ice__query query;
    ice__source *rows = NULL;
    ice_error *error = ice__query_begin(&query, table, ICE__TO_COLLECT);
    if (!error && query.answer) rows = ice__source_retain(query.answer);
    if (!error && !rows) error = ice__query_run(&query, flat ? collect_flat : collect_coded, &rows);
    if (!error && !query.answer) error = ice__query_keep(&query, rows);
    if (error)
        ice__source_release(rows);
    else
        rows->description = "memory";
    ice__query_end(&query, !held);
    ice_table *result = error ? ice__table_failed(error)
                              : ice__table_checked(ice__table_from_source(table->context, rows));
    ice_release(table);
    return result;
}

ice_table *ice_collect(ice_table *table) { return collect(table, false); }
ice_table *ice_collect_flat(ice_table *table) { return collect(table, true); }

ice_error *ice_node_hash(const ice_table *table, char **out) {
    ice__relation *relation = NULL;
    ice__buffer text = {0};
    char digits[ICE__DIGEST_TEXT_SIZE] = "";
    ice_error *error = ice__table_check(table, &relation);
    if (!error) ice__digest_format(relation->node->shape, digits);
    ice__relation_release(relation);
    ice__buffer_put(&text, digits);
    return ice__give_text(error, &text, out);
}

static ice_error *format_lazy(const ice_table *table, ice__buffer *text) {
    ice__relation *relation = NULL;
    ICE__TRY(ice__table_check(table, &relation));
    ice__buffer_put(text, relation->group_keys ? "Grouped table\n" : "Lazy table\n");
    ice__explain_schema(relation->node->schema, text);
    ice__buffer_put(text, "Plan\n");
    ice_error *error = ice__explain(relation->node, text);
    ice__relation_release(relation);
    return error;
}

typedef struct row_gatherer {
    ice__consumer consumer;
    ice__rows rows;
    size_t wanted;
} row_gatherer;

static ice_error *gather_rows(ice__consumer *consumer, ice__worker *worker,
                              const ice__batch *batch) {
    (void)worker;
    row_gatherer *self = (row_gatherer *)consumer;
    size_t rows = ICE__MIN(batch->rows, self->wanted - self->rows.batch.rows);
    return ice__rows_append(&self->rows, &(ice__batch){batch->columns, batch->column_count, rows});
}

static ice_error *format_held(const ice_table *table, const ice__memory_source *held,
                              size_t max_rows, bool as_html, ice__buffer *text) {
    ice__schema schema = held->source.schema;
    row_gatherer first = {{gather_rows}, .wanted = max_rows};
    ice__run run;
    ice__stream *rows = NULL;
    ice_error *error = ice__run_begin(&run, &table->context->settings);
    if (!error) error = ice__rows_init(&first.rows, run.settings.memory, schema);
    if (!error)
        error = ice__chunks_stream(&run, &held->chunks, &held->layout, NULL, schema.count, &rows);
    for (size_t morsel = 0;
         !error && morsel < rows->morsel_count && first.rows.batch.rows < max_rows; morsel++)
        error = rows->read(rows, run.workers, morsel, &first.consumer);
    if (!error)
        error = ice__format_grid(schema, &first.rows.batch, held->chunks.rows, as_html, text);
    ice__rows_free(&first.rows);
    ice__run_end(&run);
    return error;
}

ice_error *ice_format(const ice_table *table, size_t max_rows, char **out) {
    const ice__memory_source *held = ice__held_rows(table);
    ice__buffer text = {0};
    return ice__give_text(held ? format_held(table, held, max_rows, false, &text)
                               : format_lazy(table, &text),
                          &text, out);
}

ice_error *ice_format_html(const ice_table *table, size_t max_rows, char **out) {
    const ice__memory_source *held = ice__held_rows(table);
    ice__buffer text = {0};
    ice_error *error = held ? format_held(table, held, max_rows, true, &text)
                       : table && table->error
                           ? ice__error_copy(table->error)
                           : ice__fail(ICE_INVALID, "only a collected table has rows to show");
    return ice__give_text(error, &text, out);
}
