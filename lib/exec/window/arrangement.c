#include "exec/window/arrangement.h"

#include "column/concat.h"

#define BEGINS_BOTH (ICE__BEGINS(ICE__PARTITIONS) | ICE__BEGINS(ICE__PEERS))

static size_t marked_key_count(const ice__arrangement *self) {
    return self->needs_peers ? self->key_count : self->partition_key_count;
}

static uint8_t mark_of_key(const ice__arrangement *self, size_t key) {
    return key < self->partition_key_count ? BEGINS_BOTH : ICE__BEGINS(ICE__PEERS);
}

/* The first and the last row after row 0 where a run begins: `rows` and 0 if there is none. */
static void find_beginnings(const uint8_t *marks, size_t rows, ice__run_kind kind, uint32_t *first,
                            uint32_t *last) {
    uint64_t wanted = 0x0101010101010101U << kind;
    size_t low = 1, high = rows;
    while (low + 8 <= rows && !(ice__load_u64(marks + low) & wanted)) low += 8;
    while (low < rows && !(marks[low] & wanted)) low++;
    while (high >= low + 8 && !(ice__load_u64(marks + high - 8) & wanted)) high -= 8;
    while (high > low && !(marks[high - 1] & wanted)) high--;
    *first = (uint32_t)low;
    *last = low < rows ? (uint32_t)high - 1 : 0;
}

static uint32_t count_peer_groups(const uint8_t *marks, size_t first, size_t end) {
    uint32_t count = 0;
    for (size_t i = first; i < end; i++) count += marks[i] >> ICE__PEERS;
    return count;
}

/* Marks the rows of a chunk, and notes its edges, counting rows from the chunk's first. */
static ice_error *mark_rows(const ice__arrangement *self, ice__worker *worker,
                            const ice__batch *rows, ice__chunk_edges *edges, uint8_t *marks) {
    ice__arena *notes = ice__kept_arena(self->rows, worker);
    uint32_t ends[] = {0, (uint32_t)rows->rows - 1};
    ICE__NEW(edges->keys, notes, marked_key_count(self));
    for (size_t k = 0; k < marked_key_count(self); k++) {
        ice__vector key = rows->columns[self->keys[k].index];
        ice__mark_changes(worker->run->settings.isa, &key, rows->rows, mark_of_key(self, k), marks);
        key.picks = ends;
        key.entry_count = rows->rows;
        ICE__TRY(ice__vector_copy(notes, &key, 2, &edges->keys[k]));
    }
    for (ice__run_kind kind = 0; kind < ICE__RUN_KINDS; kind++)
        find_beginnings(marks, rows->rows, kind, &edges->runs[kind].head_end,
                        &edges->runs[kind].tail_first);
    if (self->needs_peers)
        edges->tail_peers =
            count_peer_groups(marks, edges->runs[ICE__PARTITIONS].tail_first + 1, rows->rows);
    return NULL;
}

static ice_error *add_chunk(void *context, ice__worker *worker, const ice__row_chunk *chunk) {
    const ice__arrangement *self = context;
    ice__row_chunk kept = *chunk;
    ice__chunk_edges *edges = NULL;
    ICE__NEW_ZEROED(edges, ice__kept_arena(self->rows, worker), 1);
    for (ice__run_kind kind = 0; kind < ICE__RUN_KINDS; kind++)
        edges->runs[kind].head_end = (uint32_t)chunk->rows.rows;
    ice__vector *columns = NULL;
    size_t count = 0;
    ICE__NEW(columns, &worker->scratch, self->kept_count + 2);
    for (; count < self->kept_count; count++) columns[count] = chunk->rows.columns[count];
    if (marked_key_count(self)) {
        uint8_t *marks = NULL;
        ICE__NEW_ZEROED(marks, &worker->scratch, chunk->rows.rows);
        ICE__TRY(mark_rows(self, worker, &chunk->rows, edges, marks));
        columns[count++] = (ice__vector){ICE__TYPE(UINT8), marks};
    }
    if (self->sort_key_count) columns[count++] = chunk->rows.columns[chunk->rows.column_count - 1];
    kept.rows = (ice__batch){columns, count, chunk->rows.rows};
    kept.bytes = ice__batch_weight(&kept.rows);
    return ice__kept_add(self->rows, worker, &kept, edges);
}

/* The mark of a chunk's first row. */
static uint8_t mark_between(const ice__arrangement *self, const ice__chunk_edges *before,
                            const ice__chunk_edges *after) {
    for (size_t k = 0; k < marked_key_count(self); k++) {
        ice__sort_key last = {before->keys[k]}, first = {after->keys[k]};
        if (ice__sort_compare(&last, 1, &first, 0, 1)) return mark_of_key(self, k);
    }
    return 0;
}

/* Numbers the edges as the whole arrangement does, and follows runs from chunk to chunk. */
static void link_chunks(const ice__arrangement *self) {
    const ice__kept *rows = self->rows;
    uint32_t starts[ICE__RUN_KINDS] = {0}, ends[] = {rows->rows, rows->rows}, dense_rank = 0;
    for (size_t c = 0; c < rows->chunk_count; c++) {
        ice__chunk_edges *edges = rows->chunks[c].note;
        uint32_t first = rows->chunks[c].first;
        uint8_t mark = c ? mark_between(self, ice__edges_of(self, c - 1), edges) : BEGINS_BOTH;
        edges->dense_rank = mark == BEGINS_BOTH ? 0 : dense_rank + (mark != 0);
        bool ends_partition = edges->runs[ICE__PARTITIONS].tail_first;
        dense_rank = (ends_partition ? 0 : edges->dense_rank) + edges->tail_peers;
        for (ice__run_kind kind = 0; kind < ICE__RUN_KINDS; kind++) {
            struct ice__run_edges *run = &edges->runs[kind];
            bool begins = mark & ICE__BEGINS(kind);
            run->start = begins ? first : starts[kind];
            starts[kind] = run->tail_first ? first + run->tail_first : run->start;
            run->head_end = first + (begins ? 0 : run->head_end);
            run->tail_first += first;
        }
    }
    for (size_t c = rows->chunk_count; c--;) {
        ice__chunk_edges *edges = rows->chunks[c].note;
        for (ice__run_kind kind = 0; kind < ICE__RUN_KINDS; kind++) {
            edges->runs[kind].end = ends[kind];
            if (edges->runs[kind].head_end < rows->chunks[c].end)
                ends[kind] = edges->runs[kind].head_end;
        }
    }
}

ice_error *ice__arrange(ice__run *run, ice__stream *input, ice__arrangement *self) {
    size_t read_count = self->kept_count, kept_count = self->kept_count;
    for (size_t k = 0; k < marked_key_count(self); k++)
        read_count = ICE__MAX(read_count, self->keys[k].index + 1);
    ice__field *read = NULL, *kept = NULL;
    ICE__NEW_ZEROED(read, &run->arena, read_count + 1);
    ICE__NEW_ZEROED(kept, &run->arena, kept_count + 2);
    for (size_t i = 0; i < read_count; i++) read[i] = self->schema.fields[i];
    for (size_t i = 0; i < kept_count; i++) kept[i] = read[i];
    if (marked_key_count(self)) kept[kept_count++].type = ICE__TYPE(UINT8);
    if (self->sort_key_count) {
        ice__ordering order = {self->schema, self->keys,    self->sort_key_count,
                               read_count,   ICE__NO_LIMIT, .number_rows = true};
        ICE__TRY(ice__sort_stream(run, input, &order, &input));
        kept[kept_count++].type = read[read_count++].type = ICE__TYPE(UINT32);
    }
    ICE__TRY(ice__kept_create(run, (ice__schema){kept, kept_count}, &self->rows));
    ICE__TRY(ice__drain_in_chunks(run, input, (ice__schema){read, read_count}, ICE__ALL_ROWS,
                                  add_chunk, self));
    ICE__TRY(ice__kept_seal(self->rows));
    ICE__TRY(ice__check_row_count(self->rows->rows));
    link_chunks(self);
    return NULL;
}

/* Stretches */

/* The marks of some chunks, with those of each later chunk's first row filled in. */
static ice_error *load_marks(ice__window_stretch *whole, size_t first, size_t end) {
    const ice__arrangement *self = whole->arrangement;
    ice__arena *arena = &whole->worker->scratch;
    ice__vector marks;
    if (!marked_key_count(self)) {
        ICE__NEED(whole->marks = ice__arena_zeroed(arena, whole->count, 1));
        return NULL;
    }
    ICE__TRY(ice__stretch_load(whole, self->kept_count, whole->rows, &marks));
    uint8_t *joined = marks.values; /* a copy, if there are later chunks */
    for (size_t c = first + 1; c < end; c++) {
        uint32_t row = self->rows->chunks[c].first;
        for (ice__run_kind kind = 0; kind < ICE__RUN_KINDS; kind++)
            if (ice__edges_of(self, c)->runs[kind].start == row)
                joined[row - whole->rows.first] |= ICE__BEGINS(kind);
    }
    whole->marks = joined;
    return NULL;
}

/* Moves the rows from `row` on, where a partition begins, to `rest`. */
static void split(ice__window_stretch *stretch, uint32_t row, ice__window_stretch *rest) {
    *rest = *stretch;
    stretch->rows.end = rest->rows.first = row;
    stretch->count = row - stretch->rows.first;
    rest->count -= stretch->count;
    rest->marks += stretch->count;
    rest->dense_rank = 0;
    for (ice__run_kind kind = 0; kind < ICE__RUN_KINDS; kind++)
        stretch->outer[kind].end = rest->outer[kind].first = row;
}

ice_error *ice__stretches_of(const ice__arrangement *self, ice__worker *worker, size_t first,
                             size_t end, ice__window_stretch out[3], size_t *count) {
    const ice__chunk_edges *head = ice__edges_of(self, first), *tail = ice__edges_of(self, end - 1);
    ice__row_range rows = {self->rows->chunks[first].first, self->rows->chunks[end - 1].end};
    ice__window_stretch *last = out;
    *last = (ice__window_stretch){self, worker, rows, rows.end - rows.first,
                                  .dense_rank = head->dense_rank};
    for (ice__run_kind kind = 0; kind < ICE__RUN_KINDS; kind++)
        last->outer[kind] = (ice__row_range){head->runs[kind].start, tail->runs[kind].end};
    ICE__TRY(load_marks(last, first, end));

    uint32_t second_partition = 0, last_partition = 0;
    if (self->partition_key_count)
        find_beginnings(last->marks, last->count, ICE__PARTITIONS, &second_partition,
                        &last_partition);
    last->is_one_partition = true;
    if (last_partition) split(last, rows.first + second_partition, last + 1), last++;
    if (last_partition > second_partition) {
        split(last, rows.first + last_partition, last + 1);
        last++->is_one_partition = false;
    }
    *count = (size_t)(last - out) + 1;
    return NULL;
}

ice_error *ice__run_starts(ice__window_stretch *stretch, ice__run_kind kind, const uint32_t **out) {
    if ((*out = stretch->starts[kind])) return NULL;
    uint32_t *starts = NULL, start = stretch->outer[kind].first, first = stretch->rows.first;
    const uint8_t *marks = stretch->marks;
    size_t count = stretch->count;
    ICE__NEW(starts, &stretch->worker->scratch, count);
    if (kind == ICE__PARTITIONS && stretch->is_one_partition) {
        for (size_t i = 0; i < count; i++) starts[i] = start;
    } else {
        starts[0] = start;
        for (size_t i = 1; i < count; i++) {
            uint32_t begun = (first + (uint32_t)i) & -(uint32_t)(marks[i] >> kind & 1);
            starts[i] = start = ICE__MAX(start, begun);
        }
    }
    *out = stretch->starts[kind] = starts;
    return NULL;
}

ice_error *ice__run_ends(ice__window_stretch *stretch, ice__run_kind kind, const uint32_t **out) {
    if ((*out = stretch->ends[kind])) return NULL;
    uint32_t *ends = NULL, end = stretch->outer[kind].end, first = stretch->rows.first;
    const uint8_t *marks = stretch->marks;
    size_t count = stretch->count;
    ICE__NEW(ends, &stretch->worker->scratch, count);
    if (kind == ICE__PARTITIONS && stretch->is_one_partition) {
        for (size_t i = 0; i < count; i++) ends[i] = end;
    } else {
        for (size_t i = count; i--;) {
            ends[i] = end;
            uint32_t begun = (first + (uint32_t)i) | ((uint32_t)(marks[i] >> kind & 1) - 1);
            end = ICE__MIN(end, begun);
        }
    }
    *out = stretch->ends[kind] = ends;
    return NULL;
}
