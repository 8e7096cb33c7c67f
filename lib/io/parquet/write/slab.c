/* Holds each column as it is, or as codes for as long as that pays. */
#include "io/parquet/write/slab.h"

#include "base/run.h"

ice_error *ice__pq_slab_new(ice__memory *memory, ice__schema schema, size_t rows,
                            ice__pq_slab **out) {
    ICE__NEED(*out = ice__alloc_zeroed(memory, 1,
                                       sizeof **out + schema.count * sizeof(ice__pq_stash)));
    (*out)->schema = schema;
    for (size_t i = 0; i < schema.count; i++) {
        ice__pq_stash *stash = &(*out)->stashes[i];
        const ice__type *type = schema.fields[i].type;
        if (type->storage == ICE__TEXT) stash->numbering = (ice__pq_numbering){memory, type->width};
        ICE__TRY(ice__column_init(&stash->column, memory,
                                  stash->numbering.width ? ICE__TYPE(UINT32) : type));
        ICE__TRY(ice__column_reserve(&stash->column, rows));
    }
    return NULL;
}

static void free_stash(ice__pq_stash *stash) {
    ice__column_free(&stash->column);
    ice__pq_numbering_free(&stash->numbering);
}

void ice__pq_slabs_free(ice__pq_slab *slab) {
    for (ice__pq_slab *next; slab; slab = next) {
        next = slab->next;
        for (size_t i = 0; i < slab->schema.count; i++) free_stash(&slab->stashes[i]);
        ice__free(slab);
    }
}

size_t ice__pq_slab_bytes(const ice__pq_slab *slab) {
    size_t bytes = 0;
    for (const ice__pq_stash *stash = slab->stashes; stash < slab->stashes + slab->schema.count;
         stash++)
        bytes +=
            ice__column_bytes(&stash->column) + 2 * stash->numbering.count * sizeof(ice__string);
    return bytes;
}

/* Some rows as a flat vector of the column's own type. */
static ice_error *view(const ice__pq_stash *stash, const ice__type *type, ice__arena *scratch,
                       size_t start, size_t rows, ice__vector *out) {
    ICE__TRY(ice__vector_slice(scratch, &stash->column.vector, start, out));
    if (!stash->numbering.width) return NULL;
    ice__string *strings;
    ICE__NEW(strings, scratch, rows);
    ice__gather(strings, stash->numbering.entries, sizeof *strings, out->values, rows);
    *out = (ice__vector){type, strings, out->valid};
    return NULL;
}

static ice_error *give_up_codes(ice__pq_stash *stash, const ice__type *type, ice__arena *scratch) {
    ice__pq_stash coded = *stash;
    ice__vector strings;
    *stash = (ice__pq_stash){0};
    ice_error *error = ice__column_init(&stash->column, coded.numbering.memory, type);
    if (!error) error = ice__column_reserve(&stash->column, coded.column.capacity);
    if (!error) error = view(&coded, type, scratch, 0, coded.column.rows, &strings);
    if (!error) error = ice__column_append(&stash->column, &strings, coded.column.rows);
    free_stash(&coded);
    return error;
}

/* The entries of a small dictionary are numbered once each. A chunk leaves out any that no row has.
 */
static ice_error *number_text(ice__pq_numbering *numbering, ice__arena *scratch,
                              const ice__vector *vector, const ice__string *flat, size_t rows,
                              uint32_t *codes) {
    if (!vector->picks || vector->entry_count > rows / 2)
        return ice__pq_number(numbering, flat, rows, codes);
    uint32_t *numbers;
    ICE__NEW_ZEROED(numbers, scratch, vector->entry_count);
    ICE__TRY(ice__pq_number(numbering, vector->values, vector->entry_count, numbers));
    ice__gather(codes, numbers, sizeof *codes, vector->picks, rows);
    return NULL;
}

static ice_error *append_text(ice__pq_stash *stash, ice__arena *scratch, const ice__vector *vector,
                              size_t rows) {
    ice__pq_numbering *numbering = &stash->numbering;
    ice__vector flat, codes;
    size_t known = numbering->count;
    ICE__TRY(ice__vector_flatten(scratch, vector, rows, &flat));
    ICE__TRY(ice__vector_new(scratch, ICE__TYPE(UINT32), rows, &codes));
    ICE__TRY(number_text(numbering, scratch, vector, flat.values, rows, codes.values));
    if (!ice__pq_numbering_pays(numbering, stash->column.rows + rows)) {
        ICE__TRY(give_up_codes(stash, vector->type, scratch));
        return ice__column_append(&stash->column, &flat, rows);
    }
    ICE__TRY(ice__strings_keep(&stash->column.text, (ice__string *)numbering->entries + known,
                               numbering->count - known));
    codes.valid = flat.valid;
    return ice__column_append(&stash->column, &codes, rows);
}

static ice_error *append(ice__pq_stash *stash, ice__arena *scratch, const ice__vector *vector,
                         size_t rows) {
    return stash->numbering.width ? append_text(stash, scratch, vector, rows)
                                  : ice__column_append(&stash->column, vector, rows);
}

ice_error *ice__pq_slab_append(ice__pq_slab *slab, ice__arena *scratch, const ice__batch *batch) {
    ice__arena_mark mark = ice__arena_here(scratch);
    for (size_t i = 0; i < slab->schema.count; i++) {
        ICE__TRY(append(&slab->stashes[i], scratch, &batch->columns[i], batch->rows));
        ice__arena_rewind(scratch, mark);
    }
    slab->rows += batch->rows;
    return NULL;
}

ice_error *ice__pq_slab_append_tail(ice__pq_slab *slab, ice__arena *scratch,
                                    const ice__pq_slab *other, size_t rows) {
    ice__arena_mark mark = ice__arena_here(scratch);
    for (size_t i = 0; i < slab->schema.count; i++) {
        for (size_t start = other->rows - rows; start < other->rows; start += ICE__MAX_BATCH_ROWS) {
            size_t count = ICE__MIN(other->rows - start, ICE__MAX_BATCH_ROWS);
            ice__vector piece;
            ICE__TRY(view(&other->stashes[i], slab->schema.fields[i].type, scratch, start, count,
                          &piece));
            ICE__TRY(append(&slab->stashes[i], scratch, &piece, count));
            ice__arena_rewind(scratch, mark);
        }
    }
    slab->rows += rows;
    return NULL;
}
