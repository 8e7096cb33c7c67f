/* Running a plan into memory. A column that passes unchanged from a collected table to the result
 * is shared with that table, so adding a column costs the same however many there are. */
#include "exec/collect.h"

#include "column/arrow/build.h"
#include "column/arrow/owned.h"
#include "io/memory_source.h"
#include "optimize/passes.h"

/* With fewer, planning again takes longer than copying. */
#define LEAST_SHARED_BATCHES 4

static ice_error *compute(ice__executor *executor, const ice__node *plan, ice__schema schema,
                          bool keeps_codes, ice__chunks *out) {
    ice__stream *rows = NULL;
    ICE__TRY(ice__open(executor, plan, NULL, &rows));
    ice_error *error = (keeps_codes ? ice__chunks_collect_coded
                                    : ice__chunks_collect)(executor->run, schema, rows, out);
    ice__stream_finish(rows);
    return error;
}

/* The collected table whose rows are the node's, one for one, or NULL. */
static const ice__memory_source *table_under(const ice__node *node) {
    while ((node->kind == ICE__PROJECT || node->kind == ICE__ANALYZE) && !node->any_order)
        node = node->inputs[0];
    const ice__memory_source *held =
        node->kind == ICE__SCAN ? ice__as_memory_source(node->source) : NULL;
    return held && held->layout.built_here ? held : NULL;
}

/* The column of that table which a column of the node is, or ICE__NONE. */
static size_t origin_of(const ice__node *node, size_t column) {
    for (; node->kind != ICE__SCAN; node = node->inputs[0]) {
        if (node->kind == ICE__ANALYZE) {
            if (column >= node->inputs[0]->schema.count) return ICE__NONE;
        } else if (node->terms.items[column]->kind == ICE__TERM_COLUMN) {
            column = node->terms.items[column]->index;
        } else {
            return ICE__NONE;
        }
    }
    return node->columns[column];
}

typedef struct splice {
    const ice__chunks *old;
    ice__chunks computed;
    size_t *origins; /* for each column of the result */
    size_t column_count;
} splice;

/* The chunk that holds a row, and the row's place in it. Lowers `rows` to those left there. */
static const struct ArrowArray *chunk_at(const ice__chunks *chunks, uint64_t row, size_t *start,
                                         size_t *rows) {
    const struct ice__placed_chunk *placed = &chunks->items[ice__chunks_find(chunks, row)];
    *start = row - placed->first_row;
    *rows = ICE__MIN(*rows, (size_t)placed->chunk->array.length - *start);
    return &placed->chunk->array;
}

/* The result's chunk from `row` on, which ends where either side's does. */
static ice_error *splice_chunk(const splice *self, uint64_t row, struct ArrowArray *out) {
    size_t rows = SIZE_MAX, old_start = 0, new_start = 0;
    const struct ArrowArray *old = chunk_at(self->old, row, &old_start, &rows);
    const struct ArrowArray *computed =
        self->computed.rows ? chunk_at(&self->computed, row, &new_start, &rows) : NULL;
    ICE__TRY(ice__owned_array(rows, self->column_count, out));
    out->n_buffers = 1;
    for (size_t i = 0, next = 0; i < self->column_count; i++) {
        bool is_new = computed && self->origins[i] == ICE__NONE;
        ICE__TRY(
            ice__owned_share(is_new ? computed->children[next++] : old->children[self->origins[i]],
                             is_new ? new_start : old_start, rows, out->children[i]));
    }
    return NULL;
}

static ice_error *splice_chunks(const splice *self, ice__chunks *out) {
    while (out->rows < self->old->rows) {
        struct ArrowArray array;
        ice_error *error = splice_chunk(self, out->rows, &array);
        if (error) array.release(&array);
        ICE__TRY(error ? error : ice__chunks_add(out, &array));
    }
    return NULL;
}

static ice_error *compute_or_share(ice__executor *executor, const ice__node *plan,
                                   ice__schema schema, bool keeps_codes, ice__chunks *out) {
    const ice__planner *planner = &executor->planner;
    const ice__memory_source *held = table_under(plan);
    if (!held || held->chunks.rows < LEAST_SHARED_BATCHES * executor->run->settings.batch_rows)
        return compute(executor, plan, schema, keeps_codes, out);

    splice self = {&held->chunks, .column_count = schema.count};
    size_t *others = NULL, other_count = 0;
    ICE__NEW(self.origins, planner->arena, schema.count);
    ICE__NEW(others, planner->arena, schema.count);
    for (size_t i = 0; i < schema.count; i++) {
        size_t origin = origin_of(plan, i);
        if (origin != ICE__NONE && !keeps_codes && ice__chunks_have_codes(self.old, origin))
            origin = ICE__NONE;
        if ((self.origins[i] = origin) == ICE__NONE) others[other_count++] = i;
    }
    if (other_count == schema.count) return compute(executor, plan, schema, keeps_codes, out);

    ICE__TRY(ice__node_pick(planner, plan, others, other_count, &plan));
    ICE__TRY(ice__prune_columns(planner, plan, &plan));
    ice_error *error =
        other_count ? compute(executor, plan, plan->schema, keeps_codes, &self.computed) : NULL;
    if (!error) error = splice_chunks(&self, out);
    ice__chunks_free(&self.computed);
    return error;
}

static ice_error *execute(ice__executor *executor, const ice__node *plan, ice__schema schema,
                          bool keeps_codes, ice__source **out) {
    ice__chunks chunks = {0};
    ice_error *error = compute_or_share(executor, plan, schema, keeps_codes, &chunks);
    if (!error) return ice__memory_source_from_chunks(executor->run, schema, &chunks, out);
    ice__chunks_free(&chunks);
    return error;
}

ice_error *ice__execute(ice__executor *executor, const ice__node *plan, ice__schema schema,
                        ice__source **out) {
    return execute(executor, plan, schema, false, out);
}

ice_error *ice__execute_coded(ice__executor *executor, const ice__node *plan, ice__schema schema,
                              ice__source **out) {
    return execute(executor, plan, schema, true, out);
}
