#include "column/concat.h"

static ice_error *concat_fields(ice__arena *arena, const ice__piece *pieces, size_t count,
                                ice__vector *out) {
    ice__piece *fields = NULL;
    ICE__NEED(fields = ice__arena_copy(arena, pieces, count, sizeof *pieces));
    for (size_t field = 0; field < out->type->children.count; field++) {
        for (size_t i = 0; i < count; i++) fields[i].vector = &pieces[i].vector->children[field];
        ICE__TRY(ice__vector_concat(arena, fields, count, &out->children[field]));
    }
    return NULL;
}

/* A piece's lists may use few of its vector's items, so just those are gathered. */
static ice_error *concat_items(ice__arena *arena, const ice__piece *pieces, size_t count,
                               size_t rows, ice__vector *out) {
    ice__piece *item_pieces = NULL;
    ice__vector *items = NULL;
    ICE__NEW_ZEROED(item_pieces, arena, count);
    ICE__NEW(items, arena, count);
    for (size_t i = 0; i < count; i++) {
        ice__vector lists;
        ICE__TRY(ice__vector_slice(arena, pieces[i].vector, pieces[i].start, &lists));
        ICE__TRY(ice__list_items(arena, &lists, pieces[i].rows, &items[i], &item_pieces[i].rows));
        ICE__TRY(ice__vector_flatten(arena, &items[i], item_pieces[i].rows, &items[i]));
        item_pieces[i].vector = &items[i];
        out->item_count += item_pieces[i].rows;
    }
    if (out->item_count > INT32_MAX)
        return ice__fail(ICE_UNSUPPORTED, "a run of lists has over %d items", INT32_MAX);
    ice__spans_pack(out->values, out->valid, rows, 0);
    return ice__vector_concat(arena, item_pieces, count, out->children);
}

ice_error *ice__vector_concat(ice__arena *arena, const ice__piece *pieces, size_t count,
                              ice__vector *out) {
    if (count == 1) return ice__vector_slice(arena, pieces->vector, pieces->start, out);
    const ice__type *type = pieces->vector->type;
    size_t rows = 0, width = type->width;
    bool has_nulls = false, ascii = true;
    for (size_t i = 0; i < count; i++) {
        rows += pieces[i].rows;
        has_nulls |= pieces[i].vector->valid != NULL;
        ascii &= pieces[i].vector->ascii;
    }
    ice__vector whole;
    ICE__TRY(ice__vector_new(arena, type, rows, &whole));
    whole.ascii = ascii;
    if (has_nulls) ICE__NEW(whole.valid, arena, rows);
    for (size_t i = 0, done = 0; i < count; done += pieces[i++].rows) {
        ice__piece piece = pieces[i];
        if (!piece.rows) continue;
        if (width)
            memcpy((char *)whole.values + done * width,
                   (const char *)piece.vector->values + piece.start * width, piece.rows * width);
        if (piece.vector->valid)
            memcpy(whole.valid + done, piece.vector->valid + piece.start, piece.rows);
        else if (has_nulls)
            memset(whole.valid + done, 1, piece.rows);
    }
    if (type->storage == ICE__FIELDS) ICE__TRY(concat_fields(arena, pieces, count, &whole));
    if (type->storage == ICE__SPAN) ICE__TRY(concat_items(arena, pieces, count, rows, &whole));
    *out = whole;
    return NULL;
}

size_t ice__vector_weight(const ice__vector *vector, size_t start, size_t rows) {
    const ice__type *type = vector->type;
    size_t bytes = rows * (type->width + (size_t)(vector->valid != NULL));
    if (type->storage == ICE__TEXT && rows) {
        const ice__string *strings = vector->values;
        bytes += vector->picks ? ice__long_text_bytes(strings, vector->picks + start, rows)
                               : ice__long_text_bytes(strings + start, NULL, rows);
    }
    for (size_t row = start; type->storage == ICE__SPAN && row < start + rows; row++) {
        ice__span span = ((const ice__span *)vector->values)[ice__entry(vector, row)];
        if (ice__is_valid(vector, row))
            bytes += ice__vector_weight(vector->children, span.start, span.length);
    }
    for (size_t i = 0; type->storage == ICE__FIELDS && i < type->children.count; i++) {
        ice__vector field = ice__vector_field(vector, i);
        bytes += ice__vector_weight(&field, start, rows);
    }
    return bytes;
}

size_t ice__batch_weight(const ice__batch *batch) {
    size_t bytes = 0;
    for (size_t i = 0; i < batch->column_count; i++)
        bytes += ice__vector_weight(&batch->columns[i], 0, batch->rows);
    return bytes;
}
