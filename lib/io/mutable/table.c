/* Making mutable tables, and their transactions. */
#include "column/cell.h"
#include "column/format.h"
#include "io/mutable/store.h"

ice__mutable *ice__as_mutable(ice__source *source) {
    return source && source->methods == &ice__mutable_class ? (ice__mutable *)source : NULL;
}

uv_mutex_t *ice__mutable_lock(const ice__mutable *table) { return table->lock; }

static void free_table(void *object) {
    ice__mutable *table = object;
    for (size_t i = 0; i < table->page_count; i++) ice__page_release(table->pages[i]);
    ice__free(table->pages);
    ice__free(table->numbered);
    ice__free(table->index.slots);
    ice__free(table->removed);
}

typedef struct page_filler {
    ice__sink sink;
    ice__mutable *table;
    uint64_t rows;
} page_filler;

/* A memory source's morsels are the size of pages. */
static ice_error *fill_page(ice__consumer *consumer, ice__worker *worker, const ice__batch *batch) {
    const page_filler *self = (page_filler *)consumer;
    ice__row_page *page = self->table->pages[worker->task];
    uint64_t left = self->rows - (uint64_t)page->first_arrival;
    ICE__TRY(ice__rows_reserve(&page->rows, ICE__MIN(left, self->table->page_rows)));
    return ice__page_append(page, batch);
}

static ice_error *start(ice__mutable *table, ice__run *run, const char *name, ice__source *rows) {
    ice__source *source = &table->source;
    source->identity = (ice__digest){ice__new_dictionary_id(table), (uintptr_t)table};
    ICE__TRY(ice__arena_defer(&source->arena, free_table, table));
    ICE__TRY(ice__schema_copy(&source->arena, rows->schema, &source->schema));
    ICE__NEED(source->description = ice__arena_format(&source->arena, "table \"%s\"", name));

    ice__stream *stream = NULL;
    ice__scan all = {.column_count = rows->schema.count};
    page_filler filler = {{{fill_page}}, table, (uint64_t)rows->estimated_rows};
    ICE__TRY(rows->methods->scan(rows, run, &all, &stream));
    for (size_t i = 0; i < stream->morsel_count; i++) {
        ice__row_page *page = NULL;
        table->next_arrival = (int64_t)(i * table->page_rows);
        ICE__TRY(ice__page_add(table, &page));
    }
    table->next_arrival = (int64_t)(table->rows = filler.rows);
    source->estimated_rows = rows->estimated_rows;
    return ice__drain(run, stream, &filler.sink);
}

ice_error *ice__mutable_create(ice__run *run, const char *name, ice__source *rows, uv_mutex_t *lock,
                               ice__source **out) {
    ice__mutable *table = (ice__mutable *)ice__source_new(&ice__mutable_class, sizeof *table);
    ICE__NEED(table);
    table->lock = lock;
    table->memory = run->settings.memory;
    table->page_rows = ice__morsel_rows(run);
    table->row_bits = ice__bit_width(table->page_rows - 1);
    ice_error *error = start(table, run, name, rows);
    if (error) ice__source_release(&table->source);
    *out = error ? NULL : &table->source;
    return error;
}

/* ---- Inserting ------------------------------------------------------------------------------- */

static ice_error *page_with_room(ice__mutable *table, ice__row_page **out) {
    ice__row_page *last = table->page_count ? table->pages[table->page_count - 1] : NULL;
    bool is_full = last && last->rows.batch.rows == table->page_rows;
    *out = last;
    if (!last || is_full || last->is_closed || last->references > 1) {
        ICE__TRY(ice__page_add(table, out));
        table->is_untidy |= last && ice__page_is_sparse(table, last);
        /* A table that fills pages will fill this one, which then need not grow by copying. */
        if (is_full) ICE__TRY(ice__rows_reserve(&(*out)->rows, table->page_rows));
    }
    /* A rollback, which cannot fail, marks the new rows. */
    return ice__page_allow_deaths(table, *out);
}

ice_error *ice__mutable_insert(ice__mutable *table, ice__worker *worker, const ice__batch *rows,
                               ice__row_listener *listener) {
    int64_t *arrivals = NULL, first = table->next_arrival;
    ICE__NEW(arrivals, &worker->scratch, rows->rows);
    for (size_t i = 0, count = rows->rows; i < count; i++) arrivals[i] = first + (int64_t)i;
    for (size_t done = 0; done < rows->rows;) {
        ice__row_page *page = NULL;
        ICE__TRY(page_with_room(table, &page));
        size_t count = ICE__MIN(rows->rows - done, table->page_rows - page->rows.batch.rows);
        ice__batch piece = *rows;
        if (count < rows->rows)
            ICE__TRY(ice__batch_slice(&worker->scratch, rows, done, count, &piece));
        ICE__TRY(ice__page_append(page, &piece));
        table->next_arrival += (int64_t)count;
        table->rows += count;
        table->inserted += count;
        done += count;
    }
    return listener->hear(listener, rows, arrivals);
}

/* ---- Deleting -------------------------------------------------------------------------------- */

static void bury(ice__mutable *table, ice__row_page *page, size_t row) {
    if (row < page->linked) ice__index_remove(table, ice__place_in(table, page, row));
    page->dead[row / 64] |= (uint64_t)1 << row % 64;
    page->dead_count++;
    table->rows--;
    table->is_untidy = table->is_untidy || ice__page_is_sparse(table, page);
}

static ice_error *remove_row(ice__mutable *table, ice__row_place place) {
    ice__row_page *page = ice__page_at(table, place);
    ICE__TRY(ice__page_allow_deaths(table, page));
    ICE__TRY(ICE__RESERVE(table->memory, table->removed, table->removed_capacity,
                          table->removed_count + 1));
    table->removed[table->removed_count++] = place;
    bury(table, page, ice__row_at(table, place));
    return NULL;
}

#define MOST_COLUMNS_SHOWN 12

static ice_error *absent_row(const ice__mutable *table, ice__arena *scratch, const ice__batch *rows,
                             size_t row) {
    ice__buffer text = {0};
    for (size_t i = 0; i < ICE__MIN(rows->column_count, MOST_COLUMNS_SHOWN); i++)
        ice__buffer_format(&text, "%s%s=%s", i ? ", " : "", table->source.schema.fields[i].name,
                           ice__cell_describe(scratch, &rows->columns[i], row));
    if (rows->column_count > MOST_COLUMNS_SHOWN) ice__buffer_put(&text, ", ...");
    ice_error *error = ice__fail(ICE_VALUE, "the row (%s) is not there, so nothing was changed",
                                 ice__buffer_text(&text));
    ice__buffer_free(&text);
    return error;
}

/* Equal values can differ: 0.0 and -0.0, or a month and 30 days. */
static bool is_identical(const ice__vector *a, size_t a_row, const ice__vector *b, size_t b_row) {
    if (!ice__is_valid(a, a_row) || (a->type->storage == ICE__F64 && ((double *)a->values)[a_row]))
        return true;
    ice__digest x = {0}, y = {0};
    ice__cell_digest(&x, a, a_row);
    ice__cell_digest(&y, b, b_row);
    return ice__digest_equal(x, y);
}

static bool are_identical(const ice__mutable *table, const ice__batch *rows,
                          const ice__row_place *places) {
    for (size_t c = 0; c < rows->column_count; c++) {
        const ice__vector *column = &rows->columns[c];
        if (column->type->storage < ICE__F32 || column->type->storage == ICE__TEXT) continue;
        for (size_t i = 0; i < rows->rows; i++) {
            if (!is_identical(column, i, &ice__page_at(table, places[i])->rows.vectors[c],
                              ice__row_at(table, places[i])))
                return false;
        }
    }
    return true;
}

static ice_error *tell_of_removed(const ice__mutable *table, ice__arena *scratch,
                                  const ice__batch *rows, ice__row_listener *listener) {
    const ice__row_place *places = table->removed + table->removed_count - rows->rows;
    int64_t *arrivals = NULL;
    ICE__NEW(arrivals, scratch, rows->rows);
    for (size_t i = 0; i < rows->rows; i++)
        arrivals[i] =
            ice__arrival_in(ice__page_at(table, places[i]), ice__row_at(table, places[i]));
    if (are_identical(table, rows, places)) return listener->hear(listener, rows, arrivals);
    for (size_t i = 0; i < rows->rows; i++) {
        ice__batch stored;
        ICE__TRY(ice__batch_slice(scratch, &ice__page_at(table, places[i])->rows.batch,
                                  ice__row_at(table, places[i]), 1, &stored));
        ICE__TRY(listener->hear(listener, &stored, &arrivals[i]));
    }
    return NULL;
}

/* Rows are looked up this many at a time, so that their cache misses overlap. */
#define LOOKUP_ROWS 64

ice_error *ice__mutable_delete(ice__mutable *table, ice__worker *worker, const ice__batch *rows,
                               ice__row_listener *listener) {
    ice__batch flat;
    uint32_t *tags = NULL;
    ICE__TRY(ice__mutable_index(table, worker));
    ICE__TRY(ice__batch_flatten(&worker->scratch, rows, &flat));
    ICE__TRY(ice__row_tags(&worker->scratch, &flat, &tags));
    for (size_t i = 0; i < flat.rows; i++) {
        ice__row_place place = 0;
        if (i % LOOKUP_ROWS == 0)
            ice__index_prefetch(table, tags + i, ICE__MIN(LOOKUP_ROWS, flat.rows - i));
        if (!ice__mutable_index_find(table, &flat, i, tags[i], &place))
            return absent_row(table, &worker->scratch, &flat, i);
        ICE__TRY(remove_row(table, place));
    }
    return tell_of_removed(table, &worker->scratch, &flat, listener);
}

static ice_error *replay_page(const ice__row_page *page, ice__worker *worker,
                              ice__row_listener *listener) {
    size_t step = worker->run->settings.batch_rows, count = page->rows.batch.rows;
    ice__arena_mark mark = ice__arena_here(&worker->scratch);
    for (size_t start = 0; start < count; start += step) {
        const uint32_t *picks = NULL;
        int64_t *arrivals = NULL;
        ice__batch rows;
        ICE__TRY(ice__living_rows(&worker->scratch, &page->rows.batch, page->dead, start,
                                  ICE__MIN(step, count - start), &rows, &picks));
        ICE__NEW(arrivals, &worker->scratch, rows.rows);
        for (size_t i = 0; i < rows.rows; i++)
            arrivals[i] = ice__arrival_in(page, start + (picks ? picks[i] : i));
        if (rows.rows) ICE__TRY(listener->hear(listener, &rows, arrivals));
        ice__arena_rewind(&worker->scratch, mark);
    }
    return ice__poll(worker);
}

ice_error *ice__mutable_replay(ice__mutable *table, ice__worker *worker,
                               ice__row_listener *listener) {
    for (size_t i = 0; i < table->page_count; i++)
        ICE__TRY(replay_page(table->pages[i], worker, listener));
    return NULL;
}

ice_error *ice__mutable_clear(ice__mutable *table, ice__worker *worker,
                              ice__row_listener *listener) {
    ICE__TRY(ice__mutable_replay(table, worker, listener));
    if (table->index.slots) ICE__TRY(ice__mutable_index(table, worker));
    for (size_t i = 0; i < table->page_count; i++) {
        const ice__row_page *page = table->pages[i];
        ICE__TRY(ice__poll(worker));
        for (size_t row = 0; row < page->rows.batch.rows; row++) {
            if (!ice__is_dead(page->dead, row))
                ICE__TRY(remove_row(table, ice__place_in(table, page, row)));
        }
    }
    return NULL;
}

/* ---- Ending ---------------------------------------------------------------------------------- */

void ice__mutable_commit(ice__mutable *table, ice__worker *worker) {
    table->inserted = table->removed_count = 0;
    table->source.estimated_rows = (double)table->rows;
    if (table->removed_capacity > table->page_rows) {
        ice__free(table->removed);
        table->removed = NULL;
        table->removed_capacity = 0;
    }
    if (!table->is_untidy) return;
    ice_error *error = ice__pages_tidy(table, worker);
    table->is_untidy = error != NULL;
    ice_error_free(error);
}

static void revive(ice__mutable *table, ice__row_place place) {
    ice__row_page *page = ice__page_at(table, place);
    size_t row = ice__row_at(table, place);
    page->dead[row / 64] &= ~((uint64_t)1 << row % 64);
    page->dead_count--;
    table->rows++;
    if (row < page->linked) ice__index_restore(table, place);
}

void ice__mutable_rollback(ice__mutable *table, ice__worker *worker) {
    while (table->removed_count) revive(table, table->removed[--table->removed_count]);
    for (size_t i = table->page_count; table->inserted;) {
        ice__row_page *page = table->pages[--i];
        for (size_t row = page->rows.batch.rows; row && table->inserted; table->inserted--)
            bury(table, page, --row);
    }
    ice__mutable_commit(table, worker);
}
