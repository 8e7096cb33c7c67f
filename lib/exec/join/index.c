#include "exec/join/index.h"

#include "exec/join/kernels.h"

#define MOST_PART_BITS 10
#define PART_BATCHES 4
/* An array of heads is used while it is no larger than buckets would be, or is small anyway. */
#define DENSE_CODES_PER_ROW 8
#define SMALL_ARRAY_BATCHES 128
#define SMALL_INDEX_CODES 8192
#define HEADS_PER_TASK ((size_t)1 << 18)

typedef struct builder {
    const ice__index_input *input;
    ice__index *index;
    const ice__join_kernels *loops;
    ice__memory *memory;
    size_t row_count;

    atomic_size_t rows_placed, heads_filled;
    atomic_bool met_duplicate;

    unsigned dense_shift;    /* from a dense code to its part */
    ice__coded_row *divided; /* each stretch's rows, part by part */
    uint32_t *part_starts;   /* for each stretch, where in it each part starts, and its end */
    atomic_size_t list_words, longest_list;
    atomic_size_t usual_codes; /* in a part, going by the last one */
} builder;

static size_t part_count(const ice__index *index) { return (size_t)1 << index->part_bits; }

static ice_error *read_stretch(const builder *self, ice__worker *worker, size_t stretch,
                               ice__coded_row **rows, size_t *count) {
    const ice__index_input *input = self->input;
    ICE__NEW(*rows, &worker->scratch,
             input->rows_before[stretch + 1] - input->rows_before[stretch]);
    return input->read(input->context, worker, stretch, *rows, count);
}

/* ---- Dense codes without duplicates: all threads write to the array at once -------------------
 */

static size_t heads_in_task(const ice__index *index, size_t task) {
    return ICE__MIN(HEADS_PER_TASK, index->code_count + 1 - task * HEADS_PER_TASK);
}

static ice_error *clear_heads(void *context, ice__worker *worker, size_t task) {
    (void)worker;
    const ice__index *index = ((builder *)context)->index;
    memset(index->heads + task * HEADS_PER_TASK, 0, heads_in_task(index, task) * sizeof(uint32_t));
    return NULL;
}

static ice_error *count_heads(void *context, ice__worker *worker, size_t task) {
    (void)worker;
    builder *self = context;
    const uint32_t *heads = self->index->heads + task * HEADS_PER_TASK;
    uint32_t filled = 0;
    for (size_t i = 0, count = heads_in_task(self->index, task); i < count; i++)
        filled += heads[i] != 0;
    self->heads_filled += filled;
    return NULL;
}

static ice_error *over_heads(builder *self, ice__crew crew, ice__task task) {
    return ice__crew_run(crew, ice__ceil_div(self->index->code_count + 1, HEADS_PER_TASK), task,
                         self);
}

static ice_error *place_directly(void *context, ice__worker *worker, size_t stretch) {
    builder *self = context;
    if (self->met_duplicate) return NULL;
    ice__coded_row *rows = NULL;
    size_t count = 0;
    ICE__TRY(read_stretch(self, worker, stretch, &rows, &count));
    _Atomic uint32_t *heads = (_Atomic uint32_t *)self->index->heads;
    uint64_t first = self->index->first_code;
    uint32_t earlier = 0;
    if (self->input->duplicates == ICE__DROP_DUPLICATES) {
        /* Writing a popular code's head again would pull its cache line from the other threads. */
        for (size_t i = 0; i < count; i++) {
            _Atomic uint32_t *head = &heads[rows[i].code - first];
            if (i + 16 < count) __builtin_prefetch(&heads[rows[i + 16].code - first]);
            if (!atomic_load_explicit(head, memory_order_relaxed))
                atomic_store_explicit(head, rows[i].row, memory_order_relaxed);
        }
        return NULL;
    }
    for (size_t i = 0; i < count; i++) {
        _Atomic uint32_t *head = &heads[rows[i].code - first];
        if (i + 32 < count) __builtin_prefetch(&heads[rows[i + 32].code - first], 1);
        earlier |= atomic_load_explicit(head, memory_order_relaxed);
        atomic_store_explicit(head, rows[i].row, memory_order_relaxed);
    }
    if (earlier) self->met_duplicate = true;
    self->rows_placed += count;
    return NULL;
}

static ice_error *try_directly(builder *self, ice__crew crew, bool *done) {
    const ice__index_input *input = self->input;
    *done = input->duplicates == ICE__DROP_DUPLICATES;
    if (!*done && (input->duplicates == ICE__LIST_ALL || self->row_count > input->code_count))
        return NULL;
    ICE__TRY(ice__crew_run(crew, input->stretch_count, place_directly, self));
    if (*done) return NULL;
    /* Two threads may have placed one code at the same moment, and neither seen the other. */
    if (!self->met_duplicate) ICE__TRY(over_heads(self, crew, count_heads));
    *done = !self->met_duplicate && self->heads_filled == self->rows_placed;
    return *done ? NULL : over_heads(self, crew, clear_heads);
}

/* ---- Any codes: divide the rows into parts, and then index each part alone --------------------
 */

static ice_error *divide_stretch(void *context, ice__worker *worker, size_t stretch) {
    const builder *self = context;
    const ice__index *index = self->index;
    ice__coded_row *rows = NULL;
    size_t count = 0;
    uint16_t *parts = NULL;
    uint32_t *next = NULL;
    ICE__TRY(read_stretch(self, worker, stretch, &rows, &count));
    ICE__NEW(parts, &worker->scratch, count);
    ICE__NEW_ZEROED(next, &worker->scratch, part_count(index));
    ice__coded_row *divided = self->divided + self->input->rows_before[stretch];
    for (size_t i = 0; i < count; i++) {
        /* Fetched in order now, these lines will not miss when they are written at random. */
        __builtin_prefetch(&divided[i], 1, 2);
        parts[i] = (uint16_t)(index->heads
                                  ? (rows[i].code - index->first_code) >> self->dense_shift
                                  : ice__top_bits(ice__hash_code(rows[i].code), index->part_bits));
        next[parts[i]]++;
    }
    uint32_t *starts = self->part_starts + stretch * (part_count(index) + 1);
    starts[0] = 0;
    for (size_t part = 0; part < part_count(index); part++) {
        starts[part + 1] = starts[part] + next[part];
        next[part] = starts[part];
    }
    for (size_t i = 0; i < count; i++) divided[next[parts[i]]++] = rows[i];
    return NULL;
}

static ice_error *collect_part(const builder *self, ice__arena *scratch, size_t part,
                               ice__coded_row **rows, size_t *count) {
    size_t stretches = self->input->stretch_count, stride = part_count(self->index) + 1;
    const uint32_t *starts = self->part_starts + part;
    *count = 0;
    for (size_t i = 0; i < stretches; i++) *count += starts[i * stride + 1] - starts[i * stride];
    ICE__NEW(*rows, scratch, *count);
    for (size_t i = 0, done = 0; i < stretches; i++) {
        size_t length = starts[i * stride + 1] - starts[i * stride],
               later = ICE__MIN(i + 4, stretches - 1);
        const char *soon = (const char *)(self->divided + self->input->rows_before[later] +
                                          starts[later * stride]);
        for (size_t at = 0; at < 256; at += 64) __builtin_prefetch(soon + at);
        memcpy(*rows + done, self->divided + self->input->rows_before[i] + starts[i * stride],
               length * sizeof **rows);
        done += length;
    }
    return NULL;
}

/* Guesses how many codes there are, and starts again if that was far off. */
static ice_error *place_in_buckets(builder *self, size_t part, const ice__coded_row *rows,
                                   size_t count, uint32_t **heads, size_t *distinct) {
    ice__index *index = self->index;
    size_t usual = self->usual_codes;
    for (size_t expected = ICE__MIN(count, usual + usual / 16);;) {
        /* An index that fits the cache anyway is left emptier, so that hardly a bucket overflows.
         */
        size_t buckets =
            expected * (expected << index->part_bits < SMALL_INDEX_CODES ? 5 : 3) / 8 + 2;
        ice__free(index->blocks[part]);
        char *block = ice__alloc_zeroed(self->memory, buckets + 1, sizeof(ice__bucket));
        ICE__NEED(index->blocks[part] = block);
        index->parts[part] =
            (ice__index_part){(ice__bucket *)(block + (-(uintptr_t)block & 63)), buckets};
        *distinct = self->loops->place(index->parts[part], index->part_bits, rows, count, heads);
        if (*distinct != ICE__NONE && *distinct + 16 >= expected / 3 * 2) break;
        expected = *distinct == ICE__NONE ? expected * 2 + 8 : *distinct;
    }
    self->usual_codes = *distinct;
    if (*distinct < count) self->met_duplicate = true;
    return NULL;
}

static void note_longest(builder *self, size_t length) {
    size_t longest = self->longest_list;
    while (longest < length && !atomic_compare_exchange_weak(&self->longest_list, &longest, length))
        continue;
}

/* Points each head to its rows. On entry the heads are 0. */
static ice_error *link_rows(builder *self, ice__arena *scratch, size_t part,
                            const ice__coded_row *rows, uint32_t *const *heads, size_t count) {
    uint32_t *firsts = NULL; /* each code's first row */
    size_t distinct = 0;
    ICE__NEW(firsts, scratch, count + 1);
    for (size_t i = 0; i < count; i++) {
        firsts[distinct] = (uint32_t)i;
        distinct += (*heads[i])++ == 0;
    }
    uint32_t shortest = self->input->duplicates == ICE__LIST_ALL ? 1 : 2, longest = 0;
    size_t words = 0;
    for (size_t i = 0; i < distinct; i++) {
        uint32_t length = *heads[firsts[i]];
        words += length >= shortest ? length + 1 : 0;
        longest = ICE__MAX(longest, length);
    }
    uint32_t *lists = self->index->lists;
    uint32_t next = (uint32_t)atomic_fetch_add(&self->list_words, words);
    self->index->list_spans[part] = (ice__list_span){next, next + (uint32_t)words};
    for (size_t i = 0; i < distinct; i++) {
        uint32_t *head = heads[firsts[i]], length = *head;
        *head = length < shortest ? rows[firsts[i]].row : ICE__LIST_HEAD | next;
        if (length < shortest) continue;
        lists[next] = 0;
        next += length + 1;
    }
    if (!words) return NULL;
    note_longest(self, longest);
    for (size_t i = 0; i < count; i++) {
        if (!(*heads[i] & ICE__LIST_HEAD)) continue;
        uint32_t *list = ice__index_list(self->index, *heads[i]);
        list[++list[0]] = rows[i].row;
    }
    return NULL;
}

static ice_error *index_part(void *context, ice__worker *worker, size_t part) {
    builder *self = context;
    const ice__index *index = self->index;
    ice__coded_row *rows = NULL;
    size_t count = 0;
    uint32_t **heads = NULL;
    ICE__TRY(collect_part(self, &worker->scratch, part, &rows, &count));
    ICE__NEW(heads, &worker->scratch, count);
    if (index->heads) {
        for (size_t i = 0; i < count; i++)
            heads[i] = &index->heads[rows[i].code - index->first_code];
    } else {
        size_t distinct = 0;
        ICE__TRY(place_in_buckets(self, part, rows, count, heads, &distinct));
        ice__duplicates duplicates = self->input->duplicates;
        if (duplicates == ICE__DROP_DUPLICATES ||
            (duplicates == ICE__LIST_DUPLICATES && distinct == count))
            return NULL;
        for (size_t i = 0; i < count; i++) *heads[i] = 0;
    }
    return link_rows(self, &worker->scratch, part, rows, heads, count);
}

static ice_error *build_in_parts(builder *self, ice__crew crew) {
    ice__index *index = self->index;
    size_t part_rows = crew.worker->run->settings.batch_rows * PART_BATCHES;
    index->part_bits = ICE__MIN(ice__bit_width(self->row_count / part_rows), MOST_PART_BITS);
    unsigned code_bits = ice__bit_width(index->code_count);
    self->dense_shift = code_bits - ICE__MIN(code_bits, index->part_bits);
    size_t parts = part_count(index), stretches = self->input->stretch_count;
    ICE__NEED(index->parts = ice__alloc(self->memory, parts, sizeof *index->parts));
    ICE__NEED(index->blocks = ice__alloc_zeroed(self->memory, parts, sizeof *index->blocks));
    self->usual_codes = self->row_count / parts;
    ICE__NEED(index->list_spans =
                  ice__alloc_zeroed(self->memory, parts, sizeof *index->list_spans));
    ICE__NEED(index->lists = ice__alloc(self->memory, self->row_count, 2 * sizeof(uint32_t)));
    ICE__NEED(self->divided = ice__alloc(self->memory, self->row_count, sizeof *self->divided));
    ICE__NEED(self->part_starts =
                  ice__alloc(self->memory, stretches, (parts + 1) * sizeof(uint32_t)));
    ICE__TRY(ice__crew_run(crew, stretches, divide_stretch, self));
    ICE__TRY(ice__crew_run(crew, parts, index_part, self));

    index->has_duplicates = self->met_duplicate;
    index->list_words = self->list_words;
    index->longest_list = self->longest_list;
    if (!index->list_words) {
        ice__free(index->lists);
        index->lists = NULL;
        return NULL;
    }
    uint32_t *lists = ice__resize(self->memory, index->lists, index->list_words, sizeof *lists);
    if (lists) index->lists = lists;
    return NULL;
}

ice_error *ice__index_build(ice__crew crew, const ice__index_input *input, ice__index *out) {
    const ice__settings *settings = &crew.worker->run->settings;
    builder self = {
        .input = input,
        .index = out,
        .loops = ICE__FOR_ISA(ice__join_loops, settings->isa),
        .memory = settings->memory,
        .row_count = input->rows_before[input->stretch_count],
    };
    *out = (ice__index){0};
    size_t most_codes =
        ICE__MAX(self.row_count * DENSE_CODES_PER_ROW, settings->batch_rows * SMALL_ARRAY_BATCHES);
    if (input->code_count && input->code_count <= most_codes) {
        out->first_code = input->first_code;
        out->code_count = input->code_count;
        ICE__NEED(out->heads = ice__alloc(self.memory, out->code_count + 1, sizeof *out->heads));
        ICE__TRY(over_heads(&self, crew, clear_heads));
        bool done = false;
        ICE__TRY(try_directly(&self, crew, &done));
        if (done) return NULL;
    }
    ice_error *error = build_in_parts(&self, crew);
    ice__free(self.divided);
    ice__free(self.part_starts);
    return error;
}

void ice__index_free(ice__index *index) {
    for (size_t i = 0; index->blocks && i < part_count(index); i++) ice__free(index->blocks[i]);
    ice__free(index->blocks);
    ice__free(index->parts);
    ice__free(index->heads);
    ice__free(index->lists);
    ice__free(index->list_spans);
    *index = (ice__index){0};
}

void ice__index_find(const ice__index *index, ice__isa isa, const uint64_t *codes, size_t count,
                     uint32_t *heads) {
    const ice__join_kernels *loops = ICE__FOR_ISA(ice__join_loops, isa);
    (index->heads ? loops->find_dense : loops->find_hashed)(index, codes, count, heads);
}
