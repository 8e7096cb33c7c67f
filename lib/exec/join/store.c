#include "exec/join/store.h"

#include "exec/join/pages.h"

#define PAGE_BYTES ((size_t)256 << 10)
#define SMALL_BATCHES 48
#define SMALL_BYTES ((size_t)12 << 20)
#define STRETCH_BATCHES 8

static ice_error *plan_pages(ice__store *store) {
    ice__field *nested = NULL;
    ICE__NEW(nested, &store->arena, column_count(store));
    ICE__NEW_ZEROED(store->places, &store->arena, column_count(store));
    store->nested_schema.fields = nested;
    size_t lane_width = 0;
    for (size_t i = 0; i < column_count(store); i++) {
        const ice__type *type = type_of(store, i);
        store->places[i].nested = ice__is_nested(type) ? store->nested_schema.count : ICE__NONE;
        if (ice__is_nested(type))
            nested[store->nested_schema.count++] = store->layout.schema.fields[i];
        else
            *(i < store->layout.lane_count ? &lane_width : &store->row_width) += type->width;
    }
    size_t width = lane_width + store->row_width;
    size_t rows = ICE__MIN(PAGE_BYTES / (width + 1), store->run->settings.batch_rows * 4);
    store->page_bits = ICE__MAX(ice__bit_width(rows), 5) - 1;
    store->page_bytes = width << store->page_bits;
    store->rows_start = lane_width << store->page_bits;

    for (size_t i = 0, in_lanes = 0, in_row = 0; i < column_count(store); i++) {
        place *at = &store->places[i];
        if (at->nested != ICE__NONE) continue;
        bool is_lane = i < store->layout.lane_count;
        at->start = is_lane ? in_lanes << store->page_bits : store->rows_start + in_row;
        at->stride = is_lane ? type_of(store, i)->width : store->row_width;
        *(is_lane ? &in_lanes : &in_row) += type_of(store, i)->width;
    }
    return NULL;
}

ice_error *ice__store_create(ice__run *run, ice__store_layout layout, ice__store **out) {
    ice__memory *memory = run->settings.memory;
    ice__store *store = *out = ice__alloc_zeroed(memory, 1, sizeof *store);
    ICE__NEED(store);
    store->run = run;
    store->arena.memory = memory;
    store->layout = layout;
    store->page_count = 1; /* page 0 has row 0 */
    ICE__NEW_ZEROED(store->shelves, &store->arena, run->settings.threads);
    for (size_t i = 0; i < run->settings.threads; i++) store->shelves[i].arena.memory = memory;
    return plan_pages(store);
}

static void clear_shelf(shelf *own) {
    ice__arena_free(&own->arena);
    ice__rows_free(&own->nested);
    ice__free(own->extents);
    *own = (shelf){.arena = own->arena};
}

static void clear_shelves(ice__store *store) {
    for (size_t i = 0; store->shelves && i < store->run->settings.threads; i++)
        clear_shelf(&store->shelves[i]);
}

void ice__store_destroy(ice__store *store) {
    if (!store) return;
    clear_shelves(store);
    ice__rows_free(&store->nested);
    ice__rows_free(&store->columns);
    ice__arena_free(&store->arena);
    ice__free(store);
}

size_t ice__store_rows(const ice__store *store) { return store->rows; }
size_t ice__store_bytes(const ice__store *store) { return store->bytes; }
bool ice__store_is_small(const ice__store *store) { return store->is_small; }
size_t ice__store_stretch_count(const ice__store *store) { return store->stretch_count; }

size_t ice__store_row_limit(const ice__store *store) {
    return store->is_small ? store->rows + 1 : store->page_count << store->page_bits;
}

size_t ice__store_rows_before(const ice__store *store, size_t stretch) {
    return store->stretches[stretch].rows_before;
}

/* ---- Appending ------------------------------------------------------------------------------- */

static void copy_strided(char *restrict to, size_t to_stride, const char *restrict from,
                         size_t from_stride, size_t width, size_t count) {
    if (to_stride == width && from_stride == width) {
        memcpy(to, from, width * count);
        return;
    }
#define COPY(WIDTH)                                                                                \
    for (size_t i = 0; i < count; i++) memcpy(to + i * to_stride, from + i * from_stride, WIDTH);
    FOR_WIDTH(width, COPY)
}

static ice_error *new_page(const ice__store *store, ice__arena *arena, page **out) {
    ICE__NEW_ZEROED(*out, arena, 1);
    ICE__NEW_ZEROED((*out)->valid, arena, column_count(store));
    ICE__NEED((*out)->bytes = ice__alloc(arena->memory, store->page_bytes, 1));
    return ice__arena_defer(arena, ice__free, (*out)->bytes);
}

static ice_error *open_page(ice__store *store, shelf *own) {
    ICE__TRY(new_page(store, &own->arena, &own->open_page));
    own->open_page->number = (uint32_t)store->page_count++;
    own->open_page->nested = &own->nested;
    store->bytes += store->page_bytes;
    return NULL;
}

static ice_error *all_valid(const ice__store *store, ice__arena *arena, uint8_t **out) {
    ICE__NEW(*out, arena, page_rows(store));
    memset(*out, 1, page_rows(store));
    return NULL;
}

/* Writes rows of flat columns after the open page's last. */
static ice_error *fill_page(const ice__store *store, shelf *own, const ice__vector *columns,
                            size_t start, size_t count) {
    page *to = own->open_page;
    /* A few rows at a time, so that they stay in the nearest cache while each column visits. */
    for (size_t done = 0; done < count; done += 128) {
        for (size_t i = 0; i < column_count(store); i++) {
            const place *at = &store->places[i];
            size_t width = columns[i].type->width;
            if (at->nested != ICE__NONE) continue;
            copy_strided(to->bytes + at->start + (to->rows + done) * at->stride, at->stride,
                         (const char *)columns[i].values + (start + done) * width, width, width,
                         ICE__MIN(128, count - done));
        }
    }
    for (size_t i = 0; i < column_count(store); i++) {
        const uint8_t *valid = columns[i].valid;
        if (store->places[i].nested != ICE__NONE || !valid || !memchr(valid + start, 0, count))
            continue;
        if (!to->valid[i]) ICE__TRY(all_valid(store, &own->arena, &to->valid[i]));
        memcpy(to->valid[i] + to->rows, valid + start, count);
    }
    return NULL;
}

static ice_error *note_extent(const ice__store *store, shelf *own, size_t morsel, size_t count) {
    page *to = own->open_page;
    extent *last = own->extent_count ? &own->extents[own->extent_count - 1] : NULL;
    if (!last || last->morsel != morsel || last->page != to) {
        ICE__TRY(ICE__RESERVE(own->arena.memory, own->extents, own->extent_capacity,
                              own->extent_count + 1));
        last = &own->extents[own->extent_count++];
        *last = (extent){morsel, to, (to->number << store->page_bits) + to->rows, 0};
    }
    last->count += (uint32_t)count;
    to->rows += (uint32_t)count;
    return NULL;
}

static bool has_long_text(const ice__vector *flat, size_t rows) {
    if (flat->type->storage != ICE__TEXT) return false;
    const ice__string *strings = flat->values;
    for (size_t i = 0; i < rows; i++) {
        if (strings[i].length > ICE__INLINE_BYTES) return true;
    }
    return false;
}

/* Gives flat columns whose text the shelf owns, and puts the nested ones away. */
static ice_error *take_in(ice__store *store, shelf *own, ice__arena *scratch,
                          const ice__batch *batch, ice__vector *columns) {
    ice__batch nested = {NULL, store->nested_schema.count, batch->rows};
    ice__vector *nested_columns = NULL;
    ICE__NEW(nested_columns, scratch, nested.column_count);
    for (size_t i = 0; i < batch->column_count; i++) {
        ice__vector *column = &columns[i];
        if (store->places[i].nested != ICE__NONE) {
            *column = nested_columns[store->places[i].nested] = batch->columns[i];
            continue;
        }
        ICE__TRY(ice__vector_flatten(scratch, &batch->columns[i], batch->rows, column));
        place *at = &store->places[i];
        if (!batch->columns[i].ascii && !at->may_be_unicode) at->may_be_unicode = true;
        if (!has_long_text(column, batch->rows)) continue;
        if (!at->has_long_text) at->has_long_text = true;
        if (!batch->columns[i].picks)
            ICE__NEED(column->values = ice__arena_copy(scratch, column->values, batch->rows,
                                                       column->type->width));
        ICE__TRY(ice__strings_keep(&own->arena, column->values, batch->rows));
    }
    if (!nested.column_count) return NULL;
    nested.columns = nested_columns;
    if (!own->nested.columns)
        ICE__TRY(ice__rows_init(&own->nested, own->arena.memory, store->nested_schema));
    return ice__rows_append(&own->nested, &nested);
}

static size_t loose_bytes(const shelf *own) {
    return own->arena.bytes + ice__rows_bytes(&own->nested);
}

ice_error *ice__store_append(ice__store *store, ice__worker *worker, size_t morsel,
                             const ice__batch *batch) {
    shelf *own = &store->shelves[worker->index];
    size_t bytes_before = loose_bytes(own), nested_before = own->nested.batch.rows;
    ice__vector *columns = NULL;
    ICE__NEW(columns, &worker->scratch, batch->column_count);
    ICE__TRY(take_in(store, own, &worker->scratch, batch, columns));
    for (size_t start = 0, count = 0; start < batch->rows; start += count) {
        if (!own->open_page || own->open_page->rows == page_rows(store)) {
            ICE__TRY(open_page(store, own));
            own->open_page->first_nested = nested_before + start;
        }
        count = ICE__MIN(batch->rows - start, page_rows(store) - own->open_page->rows);
        ICE__TRY(fill_page(store, own, columns, start, count));
        ICE__TRY(note_extent(store, own, morsel, count));
    }
    store->rows += batch->rows;
    store->bytes += loose_bytes(own) - bytes_before;
    return NULL;
}

/* ---- Scanning -------------------------------------------------------------------------------- */

static ice_error *read_column(const ice__store *store, ice__arena *arena, const page *from,
                              size_t column, size_t row, size_t count, ice__vector *out) {
    if (store->is_small) {
        ice__vector whole = small_column(store, column);
        return ice__vector_slice(arena, &whole, row, out);
    }
    const place *at = &store->places[column];
    const ice__type *type = type_of(store, column);
    size_t offset = row & (page_rows(store) - 1);
    if (at->nested != ICE__NONE)
        return ice__vector_slice(arena, &from->nested->vectors[at->nested],
                                 from->first_nested + offset, out);
    char *first = from->bytes + at->start + offset * at->stride;
    *out = (ice__vector){.type = type, .values = first};
    if (at->stride != type->width) {
        ICE__TRY(ice__vector_new(arena, type, count, out));
        copy_strided(out->values, type->width, first, at->stride, type->width, count);
    }
    out->valid = from->valid[column] ? from->valid[column] + offset : NULL;
    return NULL;
}

static ice_error *scan_extents(const ice__store *store, ice__worker *worker, const extent *extents,
                               size_t count, const bool *wanted, ice__store_visitor visit,
                               void *context) {
    ice__vector *columns = NULL;
    ICE__NEW_ZEROED(columns, &worker->scratch, column_count(store));
    ice__arena_mark mark = ice__arena_here(&worker->scratch);
    size_t step = store->run->settings.batch_rows;
    for (const extent *rows = extents; rows < extents + count; rows++) {
        for (size_t done = 0; done < rows->count; done += step) {
            ice__store_piece piece = {
                {columns, column_count(store), ICE__MIN(step, rows->count - done)},
                rows->first_row + (uint32_t)done,
                rows->morsel};
            for (size_t i = 0; i < column_count(store); i++) {
                if (wanted && !wanted[i]) continue;
                ICE__TRY(read_column(store, &worker->scratch, rows->page, i, piece.first_row,
                                     piece.batch.rows, &columns[i]));
            }
            ICE__TRY(visit(context, worker, &piece));
            ice__arena_rewind(&worker->scratch, mark);
        }
    }
    return NULL;
}

ice_error *ice__store_scan(const ice__store *store, ice__worker *worker, size_t stretch,
                           const bool *wanted, ice__store_visitor visit, void *context) {
    const stretch_start *start = &store->stretches[stretch];
    return scan_extents(store, worker, store->extents + start->extent,
                        start[1].extent - start->extent, wanted, visit, context);
}

ice_error *ice__store_evict(ice__store *store, ice__worker *worker, size_t owner,
                            ice__store_visitor visit, void *context) {
    shelf *own = &store->shelves[owner];
    for (size_t i = 0; i < own->extent_count; i++) {
        ICE__TRY(ice__poll(worker));
        ICE__TRY(scan_extents(store, worker, &own->extents[i], 1, NULL, visit, context));
    }
    clear_shelf(own);
    return NULL;
}

/* ---- Sealing --------------------------------------------------------------------------------- */

/* Each shelf's extents are in the order of their morsels already. */
static ice_error *merge_extents(ice__store *store, ice__arena *scratch) {
    size_t threads = store->run->settings.threads, *taken = NULL;
    ICE__NEW_ZEROED(taken, scratch, threads);
    for (size_t i = 0; i < threads; i++) store->extent_count += store->shelves[i].extent_count;
    ICE__NEW(store->extents, &store->arena, store->extent_count);
    for (size_t done = 0; done < store->extent_count; done++) {
        size_t earliest = 0, earliest_morsel = SIZE_MAX;
        for (size_t i = 0; i < threads; i++) {
            const shelf *own = &store->shelves[i];
            if (taken[i] == own->extent_count || own->extents[taken[i]].morsel > earliest_morsel)
                continue;
            earliest = i;
            earliest_morsel = own->extents[taken[i]].morsel;
        }
        store->extents[done] = store->shelves[earliest].extents[taken[earliest]++];
    }
    return NULL;
}

static ice_error *cut_stretches(ice__store *store) {
    ICE__NEW(store->stretches, &store->arena, store->extent_count + 1);
    size_t rows = 0, next_cut = 0;
    for (size_t i = 0; i < store->extent_count; rows += store->extents[i++].count) {
        if (rows < next_cut) continue;
        store->stretches[store->stretch_count++] = (stretch_start){i, rows};
        next_cut = rows + store->run->settings.batch_rows * STRETCH_BATCHES;
    }
    store->stretches[store->stretch_count] = (stretch_start){store->extent_count, rows};
    return NULL;
}

static ice_error *append_piece(void *rows, ice__worker *worker, const ice__store_piece *piece) {
    (void)worker;
    return ice__rows_append(rows, &piece->batch);
}

static ice_error *turn_into_columns(ice__store *store, ice__worker *worker) {
    ICE__TRY(ice__rows_init(&store->columns, store->arena.memory, store->layout.schema));
    ICE__TRY(ice__rows_reserve(&store->columns, store->rows + 1));
    ICE__TRY(ice__rows_append_nulls(&store->columns, 1));
    ICE__TRY(scan_extents(store, worker, store->extents, store->extent_count, NULL, append_piece,
                          &store->columns));
    for (size_t i = 0, row = 1; i < store->extent_count; row += store->extents[i++].count)
        store->extents[i] = (extent){0, NULL, (uint32_t)row, store->extents[i].count};
    for (size_t i = 0; i < column_count(store); i++) {
        const ice__vector *column = &store->columns.vectors[i];
        store->places[i].has_nulls = memchr(column->valid + 1, 0, store->rows) != NULL;
        store->places[i].dictionary_id = ice__new_dictionary_id(column);
    }
    clear_shelves(store);
    store->is_small = true;
    return NULL;
}

/* Puts all workers' nested values together, so that one array of picks reaches any of them. */
static ice_error *gather_nested(ice__store *store) {
    ICE__TRY(ice__rows_init(&store->nested, store->arena.memory, store->nested_schema));
    ICE__TRY(ice__rows_append_nulls(&store->nested, 1));
    for (size_t i = 0; i < store->run->settings.threads; i++) {
        shelf *own = &store->shelves[i];
        for (size_t j = 0; j < own->extent_count; j++) {
            page *moved = (page *)own->extents[j].page;
            if (moved->nested == &store->nested) continue;
            moved->nested = &store->nested;
            moved->first_nested += store->nested.batch.rows;
        }
        if (own->nested.columns) ICE__TRY(ice__rows_append(&store->nested, &own->nested.batch));
        ice__rows_free(&own->nested);
    }
    return NULL;
}

static ice_error *list_pages(ice__store *store) {
    ICE__NEW(store->pages, &store->arena, store->page_count);
    ICE__NEW(store->page_starts, &store->arena, store->page_count);
    page *nulls = NULL;
    ICE__TRY(new_page(store, &store->arena, &nulls));
    store->pages[0] = nulls;
    for (size_t i = 0; i < store->extent_count; i++)
        store->pages[store->extents[i].page->number] = store->extents[i].page;
    for (size_t i = 0; i < store->page_count; i++) store->page_starts[i] = store->pages[i]->bytes;

    uint8_t *ones = NULL;
    ICE__TRY(all_valid(store, &store->arena, &ones));
    for (size_t column = 0; column < column_count(store); column++) {
        place *at = &store->places[column];
        if (at->nested != ICE__NONE) continue;
        memset(nulls->bytes + at->start, 0, type_of(store, column)->width);
        for (size_t i = 1; i < store->page_count; i++)
            at->has_nulls |= store->pages[i]->valid[column] != NULL;
        ICE__NEW_ZEROED(nulls->valid[column], &store->arena, 1);
        for (size_t i = 1; at->has_nulls && i < store->page_count; i++) {
            if (!store->pages[i]->valid[column]) store->pages[i]->valid[column] = ones;
        }
    }
    return gather_nested(store);
}

ice_error *ice__store_seal(ice__store *store, ice__worker *worker) {
    ice__arena_mark mark = ice__arena_here(&worker->scratch);
    ICE__TRY(merge_extents(store, &worker->scratch));
    ICE__TRY(cut_stretches(store));
    bool is_small = store->rows <= store->run->settings.batch_rows * SMALL_BATCHES &&
                    store->bytes <= SMALL_BYTES &&
                    !ice__memory_tight(store->arena.memory, store->bytes);
    ICE__TRY(is_small ? turn_into_columns(store, worker) : list_pages(store));
    ice__arena_rewind(&worker->scratch, mark);
    return NULL;
}
