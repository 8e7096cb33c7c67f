#include "exec/join/table.h"

#include "exec/join/kernels.h"
#include "kernel/keys.h"

/* Up to here, testing an inequality on each row of a list costs less than searching it. */
#define LONGEST_UNSORTED_LIST 24

ice_error *ice__join_table_init(ice__join_table *table, ice__run *run,
                                const ice__join_shape *shape) {
    *table = (ice__join_table){run, shape};
    ice__store_layout layout = {
        .schema = shape->build.schema,
        /* Other keys are compared on each match, and so lie with the rest of their row. */
        .lane_count = shape->has_integer_keys ? shape->key_count : 0,
        .pads = shape->probe.is_kept && ice__join_gives_pairs(shape->kind),
    };
    return ice__store_create(run, layout, &table->store);
}

void ice__join_table_free(ice__join_table *table) {
    for (size_t i = 0; table->known && i < table->run->settings.threads; i++)
        ice__free(table->known[i].answers);
    ice__free(table->known);
    ice__free((void *)table->marks);
    ice__ranges_destroy(table->ranges);
    ice__index_free(&table->index);
    ice__free(table->key_ranges);
    ice__store_destroy(table->store);
    *table = (ice__join_table){0};
}

size_t ice__join_table_overhead(const ice__join_shape *shape, size_t rows) {
    return rows * (ICE__INDEX_ROW_BYTES + (shape->bounds.count ? ICE__RANGES_ROW_BYTES : 0));
}

size_t ice__join_table_bytes(const ice__join_table *table) {
    return ice__store_bytes(table->store) +
           ice__join_table_overhead(table->shape, ice__store_rows(table->store));
}

/* ---- Finding --------------------------------------------------------------------------------- */

/* Zeroes the heads whose keys only hash alike, and counts them. */
static ice_error *confirm_heads(const ice__join_table *table, ice__worker *worker,
                                const ice__vector *keys, size_t rows, uint32_t *heads,
                                size_t *refuted) {
    ice__arena *scratch = &worker->scratch;
    const ice__join_shape *shape = table->shape;
    uint32_t *positions = NULL, *firsts = NULL, *in_turn = NULL;
    ICE__NEW(positions, scratch, rows + 8);
    ICE__NEW(firsts, scratch, rows + 8);
    size_t count = ICE__FOR_ISA(ice__join_loops, worker->run->settings.isa)
                       ->select_found(heads, rows, positions, firsts);
    for (size_t i = 0; table->index.lists && i < count; i++) {
        if (firsts[i] & ICE__LIST_HEAD) firsts[i] = ice__index_list(&table->index, firsts[i])[1];
    }
    ice__vector *stored = NULL;
    uint8_t *same = NULL;
    ICE__NEW(stored, scratch, shape->build.schema.count);
    ICE__NEW(same, scratch, count);
    ICE__NEW(in_turn, scratch, count);
    memset(same, 1, count);
    for (uint32_t i = 0; i < count; i++) in_turn[i] = i;
    ICE__TRY(ice__store_gather(table->store, scratch, firsts, count, shape->key_columns, stored));
    for (size_t i = 0; i < shape->key_count; i++) {
        const uint32_t *picks = stored[i].picks ? stored[i].picks : in_turn;
        stored[i].picks = NULL;
        ice__match_rows(&keys[i], positions, &stored[i], picks, count, same);
    }
    if (!memchr(same, 0, count)) return NULL;
    for (size_t i = 0; i < count; i++) {
        if (!same[i]) heads[positions[i]] = 0;
        *refuted += !same[i];
    }
    return NULL;
}

static ice_error *look_up(const ice__join_table *table, ice__worker *worker,
                          const ice__vector *keys, size_t rows, uint32_t *heads, size_t *refuted) {
    ice__isa isa = worker->run->settings.isa;
    ice__key_codes coded;
    ICE__TRY(ice__key_coder_run(&table->coder, &worker->scratch, keys, rows, &coded));
    ice__index_find(&table->index, isa, coded.codes, rows, heads);
    if (coded.usable) ICE__FOR_ISA(ice__join_loops, isa)->keep_flagged(heads, coded.usable, rows);
    if (table->coder.is_exact || table->test == &table->shape->everything) return NULL;
    return confirm_heads(table, worker, keys, rows, heads, refuted);
}

static ice_error *find_flat(const void *table, ice__worker *worker, const ice__vector *keys,
                            size_t rows, uint32_t *heads) {
    return look_up(table, worker, keys, rows, heads, &(size_t){0});
}

ice_error *ice__join_table_find(const ice__join_table *table, ice__worker *worker,
                                const ice__batch *probe, uint32_t **heads) {
    ICE__NEW(*heads, &worker->scratch, probe->rows + 8);
    ice__arena_mark mark = ice__arena_here(&worker->scratch);
    ice__batch keys = {probe->columns, table->shape->key_count, probe->rows};
    bool done = false;
    if (keys.column_count == 1)
        ICE__TRY(ice__answer_by_entry(&table->known[worker->index], worker, keys.columns, keys.rows,
                                      find_flat, table, *heads, &done));
    if (!done) {
        ICE__TRY(ice__batch_flatten(&worker->scratch, &keys, &keys));
        ICE__TRY(find_flat(table, worker, keys.columns, keys.rows, *heads));
    }
    ice__arena_rewind(&worker->scratch, mark);
    return NULL;
}

/* ---- Building -------------------------------------------------------------------------------- */

/* One pass over the stored keys. */
typedef struct key_pass {
    const ice__join_table *table;
    const bool *wanted;
    ice__store_visitor visit;
    ice__range *ranges;  /* for each worker and key */
    atomic_bool gave_up; /* on finding what it looks for */
    ice__coded_row *next;
} key_pass;

static ice_error *pass_stretch(void *context, ice__worker *worker, size_t stretch) {
    const key_pass *pass = context;
    if (pass->gave_up) return NULL;
    return ice__store_scan(pass->table->store, worker, stretch, pass->wanted, pass->visit, context);
}

static ice_error *run_pass(key_pass *pass, ice__crew crew) {
    return ice__crew_run(crew, ice__store_stretch_count(pass->table->store), pass_stretch, pass);
}

static void widen_range(ice__range *range, ice__range more) {
    if (more.low > more.high) return;
    *range = (ice__range){ICE__MIN(range->low, more.low), ICE__MAX(range->high, more.high)};
}

static ice_error *measure_piece(void *context, ice__worker *worker, const ice__store_piece *piece) {
    key_pass *pass = context;
    ice__isa isa = worker->run->settings.isa;
    size_t key_count = pass->table->shape->key_count, rows = piece->batch.rows;
    for (size_t i = 0; i < key_count; i++) {
        const ice__vector *key = &piece->batch.columns[i];
        if (!pass->wanted[i]) continue;
        const int64_t *values = ice__widen_keys(isa, &worker->scratch, key, rows);
        ICE__NEED(values);
        ice__range range = ICE__FOR_ISA(ice__masks, isa)->range(values, key->valid, rows);
        widen_range(&pass->ranges[worker->index * key_count + i], range);
        if (key->type->storage == ICE__TEXT && range.low < 0) pass->gave_up = true;
    }
    return NULL;
}

/* Finds the ranges of the keys that are integers, or text. Fails to be `complete` on long text. */
static ice_error *measure_keys(ice__join_table *table, ice__crew crew, bool of_text,
                               bool *complete) {
    const ice__join_shape *shape = table->shape;
    size_t keys = shape->key_count, count = keys * table->run->settings.threads;
    bool *wanted = NULL, any = false;
    ICE__NEW_ZEROED(wanted, &crew.worker->scratch, shape->build.schema.count);
    for (size_t i = 0; i < keys; i++) {
        const ice__type *type = shape->build.schema.fields[i].type;
        any |= wanted[i] = of_text ? type->storage == ICE__TEXT : ice__stored_as_integer(type);
        *complete &= type->storage == ICE__TEXT || ice__stored_as_integer(type);
    }
    if (!any) return NULL;
    key_pass pass = {table, wanted, measure_piece, table->key_ranges};
    ICE__TRY(run_pass(&pass, crew));
    for (size_t i = keys; i < count; i++) widen_range(&pass.ranges[i % keys], pass.ranges[i]);
    *complete &= !pass.gave_up;
    return NULL;
}

static ice_error *choose_codes(ice__join_table *table, ice__crew crew) {
    const ice__join_shape *shape = table->shape;
    const ice__settings *settings = &table->run->settings;
    size_t count = shape->key_count * settings->threads;
    ICE__NEED(table->key_ranges = ice__alloc(settings->memory, count, sizeof *table->key_ranges));
    for (size_t i = 0; i < count; i++) table->key_ranges[i] = (ice__range){INT64_MAX, INT64_MIN};
    bool are_numbers = true;
    ICE__TRY(measure_keys(table, crew, false, &are_numbers));
    if (are_numbers) ICE__TRY(measure_keys(table, crew, true, &are_numbers));
    table->coder = (ice__key_coder){shape->key_count, shape->null_safe,
                                    are_numbers ? table->key_ranges : NULL, settings->isa};
    ice__key_coder_settle(&table->coder);
    return NULL;
}

static ice_error *code_piece(void *context, ice__worker *worker, const ice__store_piece *piece) {
    key_pass *pass = context;
    ice__key_codes coded;
    ICE__TRY(ice__key_coder_run(&pass->table->coder, &worker->scratch, piece->batch.columns,
                                piece->batch.rows, &coded));
    ice__coded_row *next = pass->next;
    uint32_t first = piece->first_row, rows = (uint32_t)piece->batch.rows;
    for (uint32_t i = 0; i < rows; i++) {
        *next = (ice__coded_row){coded.codes[i], first + i};
        next += !coded.usable || coded.usable[i];
    }
    pass->next = next;
    return NULL;
}

static ice_error *code_stretch(void *context, ice__worker *worker, size_t stretch,
                               ice__coded_row *out, size_t *count) {
    const ice__join_table *table = context;
    key_pass pass = {table, table->shape->key_columns, code_piece, .next = out};
    ICE__TRY(pass_stretch(&pass, worker, stretch));
    *count = (size_t)(pass.next - out);
    return NULL;
}

static ice_error *build_index(ice__join_table *table, ice__crew crew, ice__duplicates duplicates) {
    size_t stretches = ice__store_stretch_count(table->store), *rows_before = NULL;
    ICE__NEW(rows_before, &crew.worker->scratch, stretches + 1);
    for (size_t i = 0; i <= stretches; i++)
        rows_before[i] = ice__store_rows_before(table->store, i);
    ice__index_input input = {stretches,
                              rows_before,
                              code_stretch,
                              table,
                              table->coder.first_code,
                              table->coder.code_count,
                              duplicates};
    ice__index_free(&table->index);
    return ice__index_build(crew, &input, &table->index);
}

static ice_error *check_piece(void *context, ice__worker *worker, const ice__store_piece *piece) {
    key_pass *pass = context;
    uint32_t *heads = NULL;
    size_t refuted = 0;
    ICE__NEW(heads, &worker->scratch, piece->batch.rows);
    ICE__TRY(
        look_up(pass->table, worker, piece->batch.columns, piece->batch.rows, heads, &refuted));
    if (refuted) pass->gave_up = true;
    return NULL;
}

/* Once the rows of each hash are known to have one key, a lookup need confirm only the first. */
static ice_error *find_collision(const ice__join_table *table, ice__crew crew, bool *out) {
    key_pass pass = {table, table->shape->key_columns, check_piece};
    if (!table->coder.is_exact && table->index.has_duplicates) ICE__TRY(run_pass(&pass, crew));
    *out = pass.gave_up;
    return NULL;
}

static ice_error *index_rows(ice__join_table *table, ice__crew crew) {
    const ice__join_shape *shape = table->shape;
    table->test = &shape->beyond_keys;
    ice__duplicates duplicates = ICE__LIST_DUPLICATES;
    if (shape->kind == ICE__JOIN_ASOF || (shape->bounds.count && !shape->key_count))
        duplicates = ICE__LIST_ALL;
    else if (ice__join_takes_one_match(shape) && !table->test->predicate)
        duplicates = ICE__DROP_DUPLICATES;
    ICE__TRY(build_index(table, crew, duplicates));

    bool collides = false;
    ICE__TRY(find_collision(table, crew, &collides));
    bool sorts = duplicates == ICE__LIST_ALL ||
                 (shape->bounds.count && table->index.longest_list > LONGEST_UNSORTED_LIST);
    ice__duplicates needed = sorts ? ICE__LIST_ALL : collides ? ICE__LIST_DUPLICATES : duplicates;
    if (needed != duplicates) ICE__TRY(build_index(table, crew, needed));
    if (sorts) table->test = &shape->beyond_bounds;
    if (collides) table->test = &shape->everything;
    if (!sorts || !table->index.lists) return NULL;
    return ice__ranges_build(crew, shape, table->store, &table->index, &table->ranges);
}

ice_error *ice__join_table_build(ice__join_table *table, ice__crew crew) {
    const ice__join_shape *shape = table->shape;
    const ice__settings *settings = &table->run->settings;
    ice__arena_mark mark = ice__arena_here(&crew.worker->scratch);
    ICE__TRY(ice__store_seal(table->store, crew.worker));
    ICE__TRY(choose_codes(table, crew));
    ICE__TRY(index_rows(table, crew));
    ice__arena_rewind(&crew.worker->scratch, mark);

    ICE__NEED(table->known =
                  ice__alloc_zeroed(settings->memory, settings->threads, sizeof *table->known));
    if (shape->build.is_kept || (shape->build_left && shape->kind == ICE__JOIN_SEMI))
        ICE__NEED(table->marks =
                      ice__alloc_zeroed(settings->memory, ice__store_row_limit(table->store), 1));
    return NULL;
}
