#include "exec/join/output.h"

void ice__right_facts_note(ice__right_facts *facts, const ice__join_shape *shape,
                           const ice__batch *right) {
    if (shape->kind != ICE__JOIN_MARK || facts->has_null) return;
    if (!facts->has_rows) facts->has_rows = true;
    for (size_t i = 0; right->columns->valid && i < right->rows; i++) {
        if (ice__is_valid(right->columns, i)) continue;
        facts->has_null = true;
        return;
    }
}

/* A side that is NULL gives NULLs. */
static ice_error *line_up(const ice__join_shape *shape, ice__arena *arena,
                          const ice__join_columns *columns, const ice__vector *const sources[3],
                          size_t rows, ice__batch *out) {
    ice__vector *vectors = NULL;
    ICE__NEW(vectors, arena, columns->count);
    for (size_t i = 0; i < columns->count; i++) {
        ice__join_column column = columns->items[i];
        const ice__join_side *side = column.from == ICE__FROM_BUILD ? &shape->build : &shape->probe;
        if (sources[column.from])
            vectors[i] = sources[column.from][column.column];
        else
            ICE__TRY(ice__vector_nulls(arena, side->schema.fields[column.column].type, rows,
                                       &vectors[i]));
    }
    *out = (ice__batch){vectors, columns->count, rows};
    return NULL;
}

/* Whether equal values are the same, as 0.0 and -0.0 are not. */
static bool has_one_spelling(const ice__type *type) {
    return type->storage <= ICE__I128 || type->storage == ICE__TEXT;
}

/* A match's key is the probe row's, which is at hand. */
static ice_error *borrow_key(ice__arena *arena, const ice__vector *key, ice__pairs pairs,
                             ice__vector *out) {
    *out = *key;
    if (!pairs.is_padded) return NULL;
    ICE__TRY(ice__vector_flatten(arena, key, pairs.count, out));
    ICE__TRY(ice__vector_own_validity(arena, out, pairs.count));
    uint8_t *restrict valid = out->valid;
    for (size_t i = 0; i < pairs.count; i++) valid[i] &= pairs.build_rows[i] != 0;
    out->constant = false;
    out->dictionary_id = 0;
    return NULL;
}

static ice_error *gather_build(const ice__join_table *table, ice__arena *arena,
                               const ice__vector *probe, ice__pairs pairs, const bool *wanted,
                               bool keys_hold, ice__vector **out) {
    ice__schema schema = table->shape->build.schema;
    ice__vector *columns = NULL;
    bool *gathered = NULL;
    ICE__NEW(columns, arena, schema.count);
    ICE__NEED(gathered = ice__arena_copy(arena, wanted, schema.count, sizeof *wanted));
    bool borrows = keys_hold && !ice__store_is_small(table->store);
    for (size_t i = 0; borrows && i < table->shape->key_count; i++) {
        if (!wanted[i] || !has_one_spelling(schema.fields[i].type)) continue;
        gathered[i] = false;
        ICE__TRY(borrow_key(arena, &probe[i], pairs, &columns[i]));
    }
    ICE__TRY(
        ice__store_gather(table->store, arena, pairs.build_rows, pairs.count, gathered, columns));
    /* The one row of a scalar subquery: kernels have fast paths for constants. */
    bool is_constant =
        ice__store_rows(table->store) == 1 && !table->shape->key_count && !pairs.is_padded;
    for (size_t i = 0; is_constant && i < schema.count; i++) {
        if (wanted[i])
            ICE__TRY(ice__vector_repeat(arena, &columns[i], 0, pairs.count, &columns[i]));
    }
    *out = columns;
    return NULL;
}

ice_error *ice__pairs_assemble(const ice__join_table *table, ice__worker *worker,
                               const ice__batch *probe, ice__pairs pairs,
                               const ice__join_columns *columns, ice__batch *out) {
    ice__arena *scratch = &worker->scratch;
    ice__batch picked = *probe;
    if (pairs.probe_rows)
        ICE__TRY(ice__batch_pick(scratch, probe, pairs.probe_rows, pairs.count, &picked));
    ice__vector *build = NULL;
    ICE__TRY(gather_build(table, scratch, picked.columns, pairs, columns->build_wanted,
                          columns != &table->shape->everything.input, &build));
    return line_up(table->shape, scratch, columns, (const ice__vector *[3]){picked.columns, build},
                   pairs.count, out);
}

ice_error *ice__emit_pairs(const ice__join_output *output, const ice__batch *probe,
                           ice__pairs pairs) {
    if (!pairs.count) return NULL;
    ice__batch result;
    ICE__TRY(ice__pairs_assemble(output->table, output->worker, probe, pairs,
                                 &output->table->shape->output, &result));
    return output->consumer->push(output->consumer, output->worker, &result);
}

static ice_error *emit(const ice__join_output *output, const ice__vector *const sources[3],
                       size_t rows) {
    if (!rows) return NULL;
    const ice__join_shape *shape = output->table->shape;
    ice__batch result;
    ICE__TRY(line_up(shape, &output->worker->scratch, &shape->output, sources, rows, &result));
    return output->consumer->push(output->consumer, output->worker, &result);
}

ice_error *ice__emit_lined_up(const ice__join_output *output, const ice__vector *probe,
                              const ice__vector *build, size_t rows) {
    return emit(output, (const ice__vector *[3]){probe, build}, rows);
}

/* Without a match, `isin` is NULL if the row's value is or if the subquery holds a NULL. */
static ice_error *make_mark(const ice__join_output *output, const ice__batch *left,
                            const uint8_t *matched, ice__vector *out) {
    *out = (ice__vector){.type = ICE__TYPE(BOOL), .values = (void *)matched};
    if (output->table->shape->kind != ICE__JOIN_MARK || !output->facts->has_rows) return NULL;
    if (output->facts->has_null) {
        out->valid = (uint8_t *)matched;
    } else if (left->columns->valid) {
        ICE__NEW(out->valid, &output->worker->scratch, left->rows);
        for (size_t i = 0; i < left->rows; i++) out->valid[i] = ice__is_valid(left->columns, i);
    }
    return NULL;
}

static ice_error *emit_settled(const ice__join_output *output, ice__join_origin side,
                               ice__batch rows, const uint8_t *matched) {
    ice__arena *scratch = &output->worker->scratch;
    ice__join_kind kind = output->table->shape->kind;
    const ice__vector *sources[3] = {NULL};
    ice__vector mark;
    if (kind == ICE__JOIN_MARK || kind == ICE__JOIN_EXISTS) {
        ICE__TRY(make_mark(output, &rows, matched, &mark));
        sources[ICE__FROM_MARK] = &mark;
    } else {
        uint8_t *given = NULL, flip = kind != ICE__JOIN_SEMI;
        uint32_t *picks = NULL;
        ICE__NEW(given, scratch, rows.rows);
        ICE__NEW(picks, scratch, rows.rows + 64);
        for (size_t i = 0, count = rows.rows; i < count; i++) given[i] = matched[i] ^ flip;
        size_t count = ICE__FOR_ISA(ice__masks, output->worker->run->settings.isa)
                           ->select(given, NULL, rows.rows, picks);
        if (count < rows.rows) ICE__TRY(ice__batch_pick(scratch, &rows, picks, count, &rows));
    }
    sources[side] = rows.columns;
    return emit(output, sources, rows.rows);
}

ice_error *ice__emit_settled_probe(const ice__join_output *output, const ice__batch *probe,
                                   const uint8_t *matched) {
    return emit_settled(output, ICE__FROM_PROBE, *probe, matched);
}

static ice_error *emit_piece(void *context, ice__worker *worker, const ice__store_piece *piece) {
    const ice__join_output *output = context;
    uint8_t *matched = NULL;
    ICE__NEW(matched, &worker->scratch, piece->batch.rows);
    const uint8_t *marks = (const uint8_t *)output->table->marks + piece->first_row;
    for (size_t i = 0, count = piece->batch.rows; i < count; i++) matched[i] = marks[i] != 0;
    return emit_settled(output, ICE__FROM_BUILD, piece->batch, matched);
}

ice_error *ice__emit_settled_build(const ice__join_output *output, size_t stretch) {
    return ice__store_scan(output->table->store, output->worker, stretch, NULL, emit_piece,
                           (void *)output);
}
