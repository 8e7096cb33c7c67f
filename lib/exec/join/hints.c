#include "exec/join/hints.h"

#include "column/cell.h"
#include "exec/join/kernels.h"
#include "kernel/keys.h"

/* A bitmap is exact and quicker to test than a Bloom filter, and so may be larger than one. */
#define BITMAP_BITS_PER_ROW 128
#define SMALL_BITMAP_BATCHES 4096
#define ONE_WRITER_BATCHES 256
#define BLOOM_BITS_PER_ROW 12
/* A set that lets most of a sample through rests for this many times the sample's rows. */
#define SAMPLE_BATCHES 2
#define RESTING_SAMPLES 24
#define MOST_NODES_SEARCHED 256
/* Keys that are this far apart may leave whole pages of a sorted file unread. */
#define LEAST_ROWS_BETWEEN_KEYS 4096

static const ice__join_side *other_side(const ice__join_shape *shape, const ice__join_side *side) {
    return side == &shape->build ? &shape->probe : &shape->build;
}

/* The column of `side`'s input that a laid out column is, or ICE__NONE. */
static size_t input_column(const ice__join_side *side, size_t laid_out) {
    const ice__term *term = side->laid_out.items[laid_out];
    return term->kind == ICE__TERM_COLUMN ? term->index : ICE__NONE;
}

ice_error *ice__join_pass_hints(ice__run *run, const ice__join_shape *shape,
                                const ice__join_side *side, const ice__hint *hints,
                                const ice__hint **out) {
    size_t *positions = NULL;
    ICE__NEW(positions, &run->arena, shape->output.count);
    for (size_t i = 0; i < shape->output.count; i++) {
        ice__join_column column = shape->output.items[i];
        const ice__join_side *owner =
            column.from == ICE__FROM_BUILD ? &shape->build : &shape->probe;
        positions[i] = ICE__NONE;
        /* Dropping a row would turn its partners into padded rows, which no hint has judged. */
        if (column.from == ICE__FROM_MARK || other_side(shape, owner)->is_kept) continue;
        /* A row can match only rows with its own key. To `isin`, though, a NULL matters too. */
        if (owner == side || (column.column < shape->key_count && shape->kind != ICE__JOIN_MARK))
            positions[i] = input_column(side, column.column);
    }
    return ice__hints_renumber(run, hints, positions, out);
}

/* ---- The set of one key's values ------------------------------------------------------------- */

/* How one worker has found the set. */
typedef struct record {
    size_t tested, passed, resting;
    ice__entry_answers known;
} record;

typedef struct key_set {
    ice__run *run;
    const ice__store *store;
    size_t key;
    bool *wanted;
    bool is_bitmap, has_one_writer;
    ice__range range;
    unsigned word_bits; /* of a Bloom filter */
    _Atomic uint64_t *words;
    record *records;
} key_set;

static void free_set(void *object) {
    key_set *set = object;
    for (size_t i = 0; i < set->run->settings.threads; i++)
        ice__free(set->records[i].known.answers);
    ice__free((void *)set->words);
}

static ice_error *codes_of(ice__worker *worker, const ice__vector *keys, size_t rows,
                           const uint64_t **out) {
    if (ice__stored_as_integer(keys->type)) {
        ICE__NEED(*out = (const uint64_t *)ice__widen_keys(worker->run->settings.isa,
                                                           &worker->scratch, keys, rows));
        return NULL;
    }
    uint64_t *hashes = NULL;
    ICE__NEW(hashes, &worker->scratch, rows);
    ice__hash_rows(keys, 1, rows, hashes);
    *out = hashes;
    return NULL;
}

static void set_bits(const key_set *set, size_t word, uint64_t bits) {
    uint64_t old = atomic_load_explicit(&set->words[word], memory_order_relaxed);
    if (set->has_one_writer)
        atomic_store_explicit(&set->words[word], old | bits, memory_order_relaxed);
    else if (bits & ~old)
        atomic_fetch_or_explicit(&set->words[word], bits, memory_order_relaxed);
}

static ice_error *add_piece(void *context, ice__worker *worker, const ice__store_piece *piece) {
    const key_set *set = context;
    const ice__vector *keys = &piece->batch.columns[set->key];
    const uint64_t *codes = NULL;
    ICE__TRY(codes_of(worker, keys, piece->batch.rows, &codes));
    /* Keys often come in order, and then one write serves all those of a word. */
    uint64_t open_word = 0, open_bits = 0;
    for (size_t i = 0; i < piece->batch.rows; i++) {
        if (keys->valid && !keys->valid[i]) continue;
        uint64_t place =
            set->is_bitmap ? codes[i] - (uint64_t)set->range.low : ice__hash_code(codes[i]);
        uint64_t word = set->is_bitmap ? place / 64 : ice__top_bits(place, set->word_bits);
        if (word != open_word) {
            set_bits(set, open_word, open_bits);
            open_word = word;
            open_bits = 0;
        }
        open_bits |= set->is_bitmap ? (uint64_t)1 << place % 64 : ice__bloom_bits(place);
    }
    set_bits(set, open_word, open_bits);
    return NULL;
}

static ice_error *add_stretch(void *context, ice__worker *worker, size_t stretch) {
    const key_set *set = context;
    return ice__store_scan(set->store, worker, stretch, set->wanted, add_piece, context);
}

/* Gives NULL if memory is too tight for one. */
static ice_error *build_set(const ice__join_table *table, size_t key, key_set **out) {
    ice__run *run = table->run;
    ice__schema schema = table->shape->build.schema;
    key_set set = {run, table->store, key, .range = table->key_ranges[key]};
    size_t rows = ice__store_rows(table->store);
    uint64_t span = (uint64_t)set.range.high - (uint64_t)set.range.low;
    set.is_bitmap = ice__stored_as_integer(schema.fields[key].type) &&
                    set.range.low <= set.range.high &&
                    span < ICE__MAX(rows * BITMAP_BITS_PER_ROW,
                                    run->settings.batch_rows * SMALL_BITMAP_BATCHES);
    /* Threads that write all over a small set only take its cache lines from each other. */
    set.has_one_writer = rows <= run->settings.batch_rows * ONE_WRITER_BATCHES;
    set.word_bits = ICE__MAX(ice__bit_width(rows * BLOOM_BITS_PER_ROW / 64), 9);
    size_t words = set.is_bitmap ? (span + 1) / 64 + 1 : (size_t)1 << set.word_bits;
    if (ice__memory_tight(run->settings.memory, words * sizeof *set.words)) return NULL;

    ICE__NEW_ZEROED(set.records, &run->arena, run->settings.threads);
    ICE__NEW_ZEROED(set.wanted, &run->arena, schema.count);
    set.wanted[key] = true;
    ICE__NEED(*out = ice__arena_copy(&run->arena, &set, 1, sizeof set));
    ICE__TRY(ice__arena_defer(&run->arena, free_set, *out));
    ICE__NEED((*out)->words = ice__alloc_zeroed(run->settings.memory, words, sizeof *set.words));
    return ice__crew_run((ice__crew){run->workers, set.has_one_writer},
                         ice__store_stretch_count(table->store), add_stretch, *out);
}

/* A NULL may pass or not: the join rejects it. */
static ice_error *select_flat(const key_set *set, ice__worker *worker, const ice__vector *keys,
                              size_t rows, uint32_t *picks, size_t *count) {
    const ice__join_kernels *loops = ICE__FOR_ISA(ice__join_loops, worker->run->settings.isa);
    const uint64_t *codes = NULL, *words = (const uint64_t *)set->words;
    ICE__TRY(codes_of(worker, keys, rows, &codes));
    *count = set->is_bitmap
                 ? loops->select_in_bitmap(words, set->range, (const int64_t *)codes, rows, picks)
                 : loops->select_in_bloom(words, set->word_bits, codes, rows, picks);
    return NULL;
}

static ice_error *flag_members(const void *set, ice__worker *worker, const ice__vector *keys,
                               size_t rows, uint32_t *flags) {
    uint32_t *picks = NULL;
    size_t count = 0;
    ICE__NEW(picks, &worker->scratch, rows + 64);
    ICE__TRY(select_flat(set, worker, keys, rows, picks, &count));
    memset(flags, 0, rows * sizeof *flags);
    for (size_t i = 0; i < count; i++) flags[picks[i]] = 1;
    return NULL;
}

static ice_error *select_members(const key_set *set, ice__worker *worker, const ice__batch *batch,
                                 uint32_t *picks, size_t *count) {
    uint32_t *flags = NULL;
    bool done = false;
    ICE__NEW(flags, &worker->scratch, batch->rows + 8);
    if (!set->is_bitmap)
        ICE__TRY(ice__answer_by_entry(&set->records[worker->index].known, worker, batch->columns,
                                      batch->rows, flag_members, set, flags, &done));
    if (done) {
        *count = ICE__FOR_ISA(ice__join_loops, worker->run->settings.isa)
                     ->select_found(flags, batch->rows, picks, flags);
        return NULL;
    }
    ice__vector keys;
    ICE__TRY(ice__vector_flatten(&worker->scratch, batch->columns, batch->rows, &keys));
    return select_flat(set, worker, &keys, batch->rows, picks, count);
}

static ice_error *select_while_useful(const ice__row_test *test, ice__worker *worker,
                                      const ice__batch *batch, uint32_t *picks, size_t *count) {
    const key_set *set = test->context;
    record *own = &set->records[worker->index];
    if (own->resting) {
        own->resting -= ICE__MIN(own->resting, batch->rows);
        for (uint32_t i = 0, rows = (uint32_t)batch->rows; i < rows; i++) picks[i] = i;
        *count = batch->rows;
        return NULL;
    }
    ice__arena_mark mark = ice__arena_here(&worker->scratch);
    ICE__TRY(select_members(set, worker, batch, picks, count));
    ice__arena_rewind(&worker->scratch, mark);
    own->tested += batch->rows;
    own->passed += *count;
    if (own->tested < worker->run->settings.batch_rows * SAMPLE_BATCHES) return NULL;
    if (own->passed * 4 > own->tested * 3) own->resting = own->tested * RESTING_SAMPLES;
    own->tested = own->passed = 0;
    return NULL;
}

/* ---- Hints from keys ------------------------------------------------------------------------- */

/* The rows of the largest source that a short search finds. */
static double largest_source(const ice__node *node, size_t *budget) {
    double rows = node->kind == ICE__SCAN ? node->source->estimated_rows : 0;
    for (size_t i = 0; i < node->input_count && *budget; i++) {
        --*budget;
        double below = largest_source(node->inputs[i], budget);
        rows = ICE__MAX(rows, below);
    }
    return rows;
}

/* A table that nothing has filtered seldom rejects many rows, so its set must be cheap to try. */
static bool set_may_pay(const ice__join_table *table) {
    double rows = (double)ice__store_rows(table->store);
    bool is_filtered =
        rows < 0.8 * largest_source(table->shape->build.input, &(size_t){MOST_NODES_SEARCHED});
    return rows * (is_filtered ? 2 : 32) <=
           largest_source(table->shape->probe.input, &(size_t){MOST_NODES_SEARCHED});
}

/* The probe side's column behind a key, which may have been widened to meet the build side's. */
static const ice__term *column_of_key(const ice__term *key) {
    if (ice__term_calls(key, "cast") && ice__is_integer(key->type) && !key->can_fail &&
        ice__is_integer(key->args.items[0]->type))
        key = key->args.items[0];
    return key->kind == ICE__TERM_COLUMN ? key : NULL;
}

/* Leaves `*out` alone if the type cannot hold the value. */
static ice_error *make_bound(ice__run *run, const ice__type *type, int64_t value,
                             const ice__vector **out) {
    ice__vector *bound = NULL;
    ICE__NEW(bound, &run->arena, 1);
    ICE__TRY(ice__vector_new(&run->arena, type, 1, bound));
#define STORE(STORAGE, T)                                                                          \
    if (type->storage == ICE__##STORAGE) *(T *)bound->values = (T)value;
    ICE__INTEGER_STORAGES(STORE)
    if (ice__cell_integer(bound, 0) == value) *out = bound;
    return NULL;
}

ice_error *ice__join_add_key_hints(const ice__join_table *table, const ice__hint **hints) {
    const ice__join_shape *shape = table->shape;
    ice__run *run = table->run;
    if (shape->probe.is_kept || shape->kind == ICE__JOIN_MARK) return NULL;
    bool set_pays = set_may_pay(table);
    for (size_t key = 0; key < shape->key_count; key++) {
        const ice__term *column = column_of_key(shape->probe.laid_out.items[key]);
        if (!column || shape->null_safe[key]) continue;
        ice__hint hint = {.column = column->index, .next = *hints};
        ice__range range = table->key_ranges[key];
        /* Large unsigned keys look negative, so that their range is not in their own order. */
        bool is_unsigned = shape->build.schema.fields[key].type->storage == ICE__U64;
        if (ice__stored_as_integer(column->type) && range.low <= range.high &&
            (range.low >= 0 || !is_unsigned)) {
            ICE__TRY(make_bound(run, column->type, range.low, &hint.low));
            ICE__TRY(make_bound(run, column->type, range.high, &hint.high));
        }
        key_set *set = NULL;
        if (set_pays) ICE__TRY(build_set(table, key, &set));
        hint.select = set ? select_while_useful : NULL;
        hint.context = set;
        hint.key_count = ice__store_rows(table->store);
        if (set && set->is_bitmap && hint.low && hint.high &&
            (double)hint.key_count * LEAST_ROWS_BETWEEN_KEYS <
                largest_source(shape->probe.input, &(size_t){MOST_NODES_SEARCHED}))
            hint.members = (const uint64_t *)set->words;
        if (hint.select || hint.low || hint.high)
            ICE__NEED(*hints = ice__arena_copy(&run->arena, &hint, 1, sizeof hint));
    }
    return NULL;
}
