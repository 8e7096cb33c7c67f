/* The pages of a mutable table. A delete only marks its row. A page that is mostly marks is
 * rewritten, so each delete pays for moving about one row, whatever the table's size. */
#include "io/mutable/store.h"

static size_t rows_of(const ice__row_page *page) { return page->rows.batch.rows; }
static size_t living(const ice__row_page *page) { return rows_of(page) - page->dead_count; }

void ice__page_release(ice__row_page *page) {
    if (!page || --page->references) return;
    ice__rows_free(&page->rows);
    ice__free(page->dead);
    ice__free(page->arrivals);
    ice__free(page->links);
    ice__free(page);
}

static ice_error *find_number(ice__mutable *table, uint32_t *out) {
    size_t number = 0;
    while (number < table->number_count && table->numbered[number]) number++;
    if (number >> (32 - table->row_bits))
        return ice__fail(ICE_UNSUPPORTED, "a mutable table holds at most 2 billion rows");
    ICE__TRY(ICE__RESERVE(NULL, table->numbered, table->number_capacity, number + 1));
    if (number == table->number_count) table->numbered[table->number_count++] = NULL;
    *out = (uint32_t)number;
    return NULL;
}

/* The page has a number, which is not taken until the page is put among the table's. */
static ice_error *new_page(ice__mutable *table, ice__row_page **out) {
    uint32_t number = 0;
    ICE__TRY(find_number(table, &number));
    ice__row_page *page = ice__alloc(table->memory, 1, sizeof *page);
    ICE__NEED(page);
    *page = (ice__row_page){1, .number = number, .first_arrival = table->next_arrival};
    ice_error *error = ice__rows_init(&page->rows, table->memory, table->source.schema);
    if (error) ice__page_release(page);
    *out = error ? NULL : page;
    return error;
}

ice_error *ice__page_add(ice__mutable *table, ice__row_page **out) {
    ICE__TRY(ICE__RESERVE(NULL, table->pages, table->page_capacity, table->page_count + 1));
    ICE__TRY(new_page(table, out));
    table->pages[table->page_count++] = table->numbered[(*out)->number] = *out;
    return NULL;
}

ice_error *ice__page_append(ice__row_page *page, const ice__batch *rows) {
    for (size_t i = 0; i < rows->column_count; i++) {
        ice__vector *stored = &page->rows.columns[i].vector;
        stored->ascii = rows->columns[i].ascii && (stored->ascii || !rows_of(page));
    }
    ice_error *error = ice__rows_append(&page->rows, rows);
    page->is_closed |= error != NULL; /* some columns may have taken the rows */
    return error;
}

ice_error *ice__page_allow_deaths(const ice__mutable *table, ice__row_page *page) {
    if (page->dead) return NULL;
    size_t words = ice__ceil_div(table->page_rows, 64);
    ICE__NEED(page->dead = ice__alloc_zeroed(table->memory, words, sizeof *page->dead));
    return NULL;
}

/* `picks` has room for count + 64. Runs of living rows are written 16 at a time. */
static size_t pick_living(const uint64_t *dead, size_t start, size_t count, uint32_t *picks) {
    size_t picked = 0;
    for (size_t row = 0; row < count;) {
        size_t at = start + row, in_word = ICE__MIN(64 - at % 64, count - row);
        uint64_t marks = dead[at / 64] >> at % 64;
        size_t run = ICE__MIN(marks ? (size_t)__builtin_ctzll(marks) : 64, in_word);
        for (size_t done = 0; done < run; done += 16) {
            uint32_t *out = picks + picked + done, first = (uint32_t)(row + done);
            for (uint32_t i = 0; i < 16; i++) out[i] = first + i;
        }
        picked += run;
        row += run + (run < in_word);
    }
    return picked;
}

static bool has_dead(const uint64_t *dead, size_t start, size_t count) {
    uint64_t any = 0;
    for (size_t word = start / 64; word < ice__ceil_div(start + count, 64); word++)
        any |= dead[word];
    return any != 0;
}

ice_error *ice__living_rows(ice__arena *arena, const ice__batch *rows, const uint64_t *dead,
                            size_t start, size_t count, ice__batch *out, const uint32_t **picks) {
    uint32_t *alive = NULL;
    *picks = NULL;
    ICE__TRY(ice__batch_slice(arena, rows, start, count, out));
    if (!dead || !has_dead(dead, start, count)) return NULL;
    ICE__NEW(alive, arena, count + 64);
    *picks = alive;
    return ice__batch_pick(arena, out, alive, pick_living(dead, start, count, alive), out);
}

/* ---- Rewriting ------------------------------------------------------------------------------- */

/* Fewer rows than this are not worth a page of their own, nor a rewrite to be rid of. */
static size_t few_rows(const ice__mutable *table) { return table->page_rows / 64 + 1; }

bool ice__page_is_sparse(const ice__mutable *table, const ice__row_page *page) {
    bool is_last = page == table->pages[table->page_count - 1];
    if (is_last && page->dead_count < few_rows(table)) return false;
    return page->dead_count >= living(page) || (!page->arrivals && living(page) < few_rows(table));
}

static ice_error *copy_living(ice__worker *worker, const ice__row_page *from, ice__row_page *to) {
    ice__arena_mark mark = ice__arena_here(&worker->scratch);
    for (size_t start = 0; start < rows_of(from); start += ICE__MAX_BATCH_ROWS) {
        size_t count = ICE__MIN(ICE__MAX_BATCH_ROWS, rows_of(from) - start);
        const uint32_t *picks = NULL;
        ice__batch rows;
        ICE__TRY(ice__living_rows(&worker->scratch, &from->rows.batch, from->dead, start, count,
                                  &rows, &picks));
        for (size_t i = 0; i < rows.rows; i++)
            to->arrivals[rows_of(to) + i] = ice__arrival_in(from, start + (picks ? picks[i] : i));
        if (rows.rows) ICE__TRY(ice__page_append(to, &rows));
        ice__arena_rewind(&worker->scratch, mark);
    }
    return NULL;
}

static ice_error *fill(ice__mutable *table, ice__worker *worker, size_t first, size_t end,
                       size_t rows, ice__row_page *page) {
    page->is_closed = true;
    ICE__TRY(ice__rows_reserve(&page->rows, rows));
    ICE__NEED(page->arrivals = ice__alloc(table->memory, rows, sizeof *page->arrivals));
    if (table->index.slots)
        ICE__TRY(ICE__RESERVE(table->memory, page->links, page->link_capacity, rows));
    for (size_t i = first; i < end; i++) ICE__TRY(copy_living(worker, table->pages[i], page));
    return NULL;
}

#define PREFETCH_ROWS 16

static void move_links(ice__mutable *table, const ice__row_page *from, ice__row_page *to) {
    const ice__row_index *index = &table->index;
    for (size_t row = 0; row < from->linked; row++) {
        uint64_t ahead = from->links[ICE__MIN(row + PREFETCH_ROWS, from->linked - 1)].tag;
        __builtin_prefetch(&index->slots[ahead * index->capacity >> 32]);
        if (!ice__is_dead(from->dead, row))
            ice__index_move(table, ice__place_in(table, from, row),
                            ice__place_in(table, to, to->linked++));
    }
}

/* Puts one page, or none if no row lives, in the place of the pages first..end-1. */
static ice_error *rewrite(ice__mutable *table, ice__worker *worker, size_t first, size_t end,
                          size_t rows) {
    ice__row_page *page = NULL;
    if (rows) {
        ICE__TRY(new_page(table, &page));
        ice_error *error = fill(table, worker, first, end, rows, page);
        if (error) ice__page_release(page);
        if (error) return error;
        table->numbered[page->number] = page;
    }
    for (size_t i = first; page && i < end; i++) move_links(table, table->pages[i], page);
    for (size_t i = first; i < end; i++) {
        table->numbered[table->pages[i]->number] = NULL;
        ice__page_release(table->pages[i]);
    }
    if (page) table->pages[first++] = page;
    memmove(table->pages + first, table->pages + end, (table->page_count - end) * sizeof(void *));
    table->page_count -= end - first;
    return NULL;
}

/* A neighbour is taken along only if it is not much larger, so no row is moved often. */
static bool joins(const ice__mutable *table, size_t neighbour, size_t rows) {
    size_t more = living(table->pages[neighbour]);
    return rows && more <= 2 * rows + few_rows(table) && rows + more <= table->page_rows;
}

ice_error *ice__pages_tidy(ice__mutable *table, ice__worker *worker) {
    if (table->index.slots) ICE__TRY(ice__mutable_index(table, worker));
    for (size_t i = 0; i < table->page_count;) {
        size_t first = i, end = i + 1, rows = living(table->pages[i]);
        if (!ice__page_is_sparse(table, table->pages[i++])) continue;
        while (first && joins(table, first - 1, rows)) rows += living(table->pages[--first]);
        while (end + 1 < table->page_count && joins(table, end, rows))
            rows += living(table->pages[end++]);
        ICE__TRY(rewrite(table, worker, first, end, rows));
        i = first + (rows != 0);
    }
    return NULL;
}
