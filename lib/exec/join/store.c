#include "exec/join/store.h"

#define PAGE_BYTES ((size_t)256 << 10)
#define SMALL_BATCHES 48
#define SMALL_BYTES ((size_t)12 << 20)
#define STRETCH_BATCHES 8
/* Rows whose cache lines are fetched while the ones before them are copied. */
#define GATHER_BLOCK 32

/* Where a column lies in each page. Nested columns have no fixed size, and lie outside. */
typedef struct place {
    size_t start, stride;
    size_t nested; /* its position among the nested columns, or ICE__NONE */
    bool has_nulls;
    atomic_bool has_long_text, may_be_unicode;
    uint64_t dictionary_id;
} place;

typedef struct page {
    char *bytes;
    uint8_t **valid; /* for each column; NULL until it has a NULL here */
    const ice__rows *nested;
    size_t first_nested;
    uint32_t number, rows;
} page;

/* Rows of one morsel that follow each other in a page. */
typedef struct extent {
    size_t morsel;
    const page *page;
    uint32_t first_row, count;
} extent;

/* What one worker has appended. */
typedef struct shelf {
    ice__arena arena;
    ice__rows nested;
    page *open_page;
    extent *extents;
    size_t extent_count, extent_capacity;
    char apart[64];
} shelf;

typedef struct stretch_start {
    size_t extent, rows_before;
} stretch_start;

struct ice__store {
    ice__run *run;
    ice__arena arena;
    ice__store_layout layout;
    ice__schema nested_schema;
    place *places;
    unsigned page_bits;
    size_t page_bytes, rows_start, row_width;
    shelf *shelves;
    atomic_size_t rows, bytes, page_count;

    extent *extents;
    size_t extent_count;
    stretch_start *stretches; /* with one more at the end */
    size_t stretch_count;
    const page **pages;
    char **page_starts;
    ice__rows nested;
    bool is_small;
    ice__rows columns; /* of a small store */
};

static size_t page_rows(const ice__store *store) { return (size_t)1 << store->page_bits; }
static size_t column_count(const ice__store *store) { return store->layout.schema.count; }
static const ice__type *type_of(const ice__store *store, size_t column) {
    return store->layout.schema.fields[column].type;
}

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

#define FOR_WIDTH(width, LOOP)                                                                     \
    switch (width) {                                                                               \
    case 1: LOOP(1) break;                                                                         \
    case 2: LOOP(2) break;                                                                         \
    case 4: LOOP(4) break;                                                                         \
    case 8: LOOP(8) break;                                                                         \
    case 16: LOOP(16) break;                                                                       \
    default: break;                                                                                \
    }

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

static ice__vector small_column(const ice__store *store, size_t column) {
    ice__vector vector = store->columns.vectors[column];
    vector.ascii = !store->places[column].may_be_unicode;
    if (!store->places[column].has_nulls && !store->layout.pads) vector.valid = NULL;
    return vector;
}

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

/* ---- Gathering ------------------------------------------------------------------------------- */

ICE__INLINE const char *locate(const ice__store *store, uint32_t row, size_t start, size_t stride) {
    return store->page_starts[row >> store->page_bits] + start +
           (row & (page_rows(store) - 1)) * stride;
}

/* Finds rows, and starts fetching their bytes from `first` to `last`. */
static void fetch_rows(const ice__store *store, const uint32_t *restrict rows, size_t count,
                       size_t first, size_t last, const char **restrict starts) {
    for (size_t i = 0; i < count; i++) {
        const char *start = starts[i] = locate(store, rows[i], store->rows_start, store->row_width);
        for (size_t at = first; at < last; at += 64) __builtin_prefetch(start + at);
        __builtin_prefetch(start + last);
    }
}

static void copy_from_rows(char *restrict to, const char *const *restrict starts, size_t offset,
                           size_t width, size_t count) {
#define COPY_FROM_ROWS(WIDTH)                                                                      \
    _Pragma("GCC unroll 4") for (size_t i = 0; i < count; i++)                                     \
        memcpy(to + i * (WIDTH), starts[i] + offset, WIDTH);
    FOR_WIDTH(width, COPY_FROM_ROWS)
}

static bool lies_in_row(const ice__store *store, size_t column) {
    return column >= store->layout.lane_count && store->places[column].nested == ICE__NONE;
}

/* Whoever reads these strings next will branch on their lengths, and so wait for one at a time. */
static void fetch_text(const ice__string *strings, size_t count) {
    for (size_t i = 0; i < count; i++)
        __builtin_prefetch(strings[i].length > ICE__INLINE_BYTES ? strings[i].pointer
                                                                 : (const char *)strings,
                           0, 2);
}

static void gather_rows(const ice__store *store, const uint32_t *rows, size_t count,
                        const bool *wanted, ice__vector *columns) {
    size_t first = SIZE_MAX, last = 0;
    for (size_t i = 0; i < column_count(store); i++) {
        if (!wanted[i] || !lies_in_row(store, i)) continue;
        size_t offset = store->places[i].start - store->rows_start;
        first = ICE__MIN(first, offset);
        last = offset + type_of(store, i)->width - 1;
    }
    if (first == SIZE_MAX) return;
    const char *starts[2][GATHER_BLOCK];
    fetch_rows(store, rows, ICE__MIN(count, GATHER_BLOCK), first, last, starts[0]);
    for (size_t done = 0, turn = 0; done < count; done += GATHER_BLOCK, turn ^= 1) {
        size_t block = ICE__MIN(count - done, GATHER_BLOCK), next = done + block;
        fetch_rows(store, rows + next, ICE__MIN(count - next, GATHER_BLOCK), first, last,
                   starts[turn ^ 1]);
        for (size_t i = 0; i < column_count(store); i++) {
            if (!wanted[i] || !lies_in_row(store, i)) continue;
            size_t width = columns[i].type->width;
            copy_from_rows((char *)columns[i].values + done * width, starts[turn],
                           store->places[i].start - store->rows_start, width, block);
            if (store->places[i].has_long_text)
                fetch_text((const ice__string *)columns[i].values + done, block);
        }
    }
}

static void gather_lane(const ice__store *store, const place *at, const uint32_t *restrict rows,
                        size_t count, char *restrict to) {
#define COPY_FROM_LANE(WIDTH)                                                                      \
    for (size_t i = 0; i < count; i++)                                                             \
        memcpy(to + i * (WIDTH), locate(store, rows[i], at->start, WIDTH), WIDTH);
    FOR_WIDTH(at->stride, COPY_FROM_LANE)
}

static ice_error *gather_validity(const ice__store *store, ice__arena *arena, size_t column,
                                  const uint32_t *rows, size_t count, uint8_t **out) {
    uint8_t *restrict valid = NULL;
    ICE__NEW(valid, arena, count);
    if (store->places[column].has_nulls) {
        size_t offsets = page_rows(store) - 1;
        for (size_t i = 0; i < count; i++)
            valid[i] = store->pages[rows[i] >> store->page_bits]->valid[column][rows[i] & offsets];
    } else {
        for (size_t i = 0; i < count; i++) valid[i] = rows[i] != 0;
    }
    *out = memchr(valid, 0, count) ? valid : NULL;
    return NULL;
}

static ice_error *pick_nested(const ice__store *store, ice__arena *arena, size_t nested,
                              const uint32_t *rows, size_t count, ice__vector *out) {
    uint32_t *picks = NULL;
    ICE__NEW(picks, arena, count);
    for (size_t i = 0; i < count; i++)
        picks[i] = (uint32_t)(store->pages[rows[i] >> store->page_bits]->first_nested +
                              (rows[i] & (page_rows(store) - 1)));
    *out = store->nested.vectors[nested];
    out->picks = picks;
    out->entry_count = store->nested.batch.rows;
    return NULL;
}

ice_error *ice__store_gather(const ice__store *store, ice__arena *arena, const uint32_t *rows,
                             size_t count, const bool *wanted, ice__vector *columns) {
    for (size_t i = 0; i < column_count(store); i++) {
        const place *at = &store->places[i];
        ice__vector *column = &columns[i];
        if (!wanted[i]) continue;
        if (store->is_small) {
            *column = small_column(store, i);
            column->picks = rows;
            column->entry_count = store->columns.batch.rows;
            column->dictionary_id = at->dictionary_id;
        } else if (at->nested != ICE__NONE) {
            ICE__TRY(pick_nested(store, arena, at->nested, rows, count, column));
        } else {
            ICE__TRY(ice__vector_new(arena, type_of(store, i), count, column));
            column->ascii = !at->may_be_unicode;
            if (!lies_in_row(store, i)) gather_lane(store, at, rows, count, column->values);
            if (at->has_nulls || store->layout.pads)
                ICE__TRY(gather_validity(store, arena, i, rows, count, &column->valid));
        }
    }
    if (!store->is_small) gather_rows(store, rows, count, wanted, columns);
    return NULL;
}
