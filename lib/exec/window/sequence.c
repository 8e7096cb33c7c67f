#include "exec/window/sequence.h"

#include <stdlib.h>

#include "column/concat.h"
#include "exec/sort/sorter.h"

typedef struct ice__sequence_thread {
    ice__arena arena;
    ice__kept_chunk *chunks;
    size_t count, capacity;
    char apart[64];
} thread_part;

void ice__sequence_release(ice__sequence *sequence) {
    for (size_t t = 0; t < sequence->run->settings.threads; t++) {
        thread_part *part = &sequence->threads[t];
        while (part->count) ice__arena_free(&part->chunks[--part->count].arena);
        ice__arena_free(&part->arena);
        ice__free(part->chunks);
        part->chunks = NULL;
    }
    ice__spill_destroy(sequence->spill);
    sequence->spill = NULL;
}

static void release(void *sequence) { ice__sequence_release(sequence); }

ice_error *ice__sequence_create(ice__run *run, ice__schema schema, ice__sequence **out) {
    ice__sequence *sequence = NULL;
    ICE__NEW(sequence, &run->arena, 1);
    *sequence = (ice__sequence){.run = run, .schema = schema};
    ICE__NEW_ZEROED(sequence->threads, &run->arena, run->settings.threads);
    for (size_t t = 0; t < run->settings.threads; t++)
        sequence->threads[t].arena.memory = run->settings.memory;
    ICE__TRY(ice__arena_defer(&run->arena, release, sequence));
    *out = sequence;
    return ice__spill_create(run, &sequence->spill);
}

ice__arena *ice__sequence_arena(ice__sequence *sequence, const ice__worker *worker) {
    return &sequence->threads[worker->index].arena;
}

ice_error *ice__sequence_add(ice__sequence *sequence, ice__worker *worker, const ice__chunk *chunk,
                             void *note) {
    ice__memory *memory = sequence->run->settings.memory;
    thread_part *own = &sequence->threads[worker->index];
    const ice__batch *rows = &chunk->rows;
    ICE__TRY(ICE__RESERVE(memory, own->chunks, own->capacity, own->count + 1));
    ice__kept_chunk *kept = &own->chunks[own->count++];
    *kept = (ice__kept_chunk){chunk->place, .end = (uint32_t)rows->rows, .arena = {memory},
                              .note = note};
    sequence->bytes += chunk->bytes;
    /* Chunks in memory stay there, so they leave room for the operators that come after. */
    if (!ice__memory_tight(memory, chunk->bytes + ice__memory_limit(memory) / 5)) {
        ice__batch copy;
        ICE__TRY(ice__batch_keep(&kept->arena, rows, chunk->bytes, &copy));
        kept->columns = copy.columns;
        return NULL;
    }
    ICE__NEW(kept->extents, &own->arena, rows->column_count);
    for (size_t i = 0; i < rows->column_count; i++)
        ICE__TRY(ice__spill_write(sequence->spill, worker,
                                  &(ice__batch){&rows->columns[i], 1, rows->rows},
                                  &kept->extents[i]));
    return NULL;
}

ice_error *ice__sequence_seal(ice__sequence *sequence) {
    size_t threads = sequence->run->settings.threads, count = 0;
    for (size_t t = 0; t < threads; t++) count += sequence->threads[t].count;
    ICE__NEW(sequence->chunks, &sequence->threads->arena, count);
    for (size_t t = 0; t < threads; t++) {
        for (size_t i = 0; i < sequence->threads[t].count; i++)
            sequence->chunks[sequence->chunk_count++] = sequence->threads[t].chunks[i];
    }
    qsort(sequence->chunks, count, sizeof *sequence->chunks, ice__compare_places);
    for (size_t i = 0; i < count; i++) {
        ice__kept_chunk *chunk = &sequence->chunks[i];
        ICE__TRY(ice__check_row_count((uint64_t)sequence->rows + chunk->end));
        chunk->first = sequence->rows;
        sequence->rows = chunk->end += chunk->first;
    }
    return NULL;
}

static ice_error *add_chunk(void *sequence, ice__worker *worker, const ice__chunk *chunk) {
    return ice__sequence_add(sequence, worker, chunk, NULL);
}

ice_error *ice__sequence_collect(ice__run *run, ice__stream *input, ice__schema schema,
                                 ice__sequence **out) {
    ICE__TRY(ice__sequence_create(run, schema, out));
    ICE__TRY(ice__drain_in_chunks(run, input, schema, add_chunk, *out));
    return ice__sequence_seal(*out);
}

size_t ice__sequence_find(const ice__sequence *sequence, uint32_t row) {
    size_t low = 0, high = sequence->chunk_count - 1;
    while (low < high) {
        size_t middle = low + (high - low) / 2;
        if (sequence->chunks[middle].end <= row)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

static ice_error *load_column(const ice__sequence *sequence, ice__arena *arena,
                              const ice__kept_chunk *chunk, size_t column,
                              const ice__vector **out) {
    if (chunk->columns) {
        *out = &chunk->columns[column];
        return NULL;
    }
    ice__batch batch;
    ICE__TRY(ice__spill_read(sequence->spill, chunk->extents[column],
                             (ice__schema){&sequence->schema.fields[column], 1}, arena, &batch));
    *out = batch.columns;
    return NULL;
}

ice_error *ice__sequence_load_both(const ice__sequence *sequence, ice__arena *arena, size_t column,
                                   ice__row_range first, ice__row_range second, ice__vector *out) {
    ice__row_range ranges[] = {first, second};
    size_t most = 0, count = 0;
    for (size_t r = 0; r < 2; r++) {
        if (ranges[r].first < ranges[r].end)
            most += ice__sequence_find(sequence, ranges[r].end - 1) + 1 -
                    ice__sequence_find(sequence, ranges[r].first);
    }
    if (!most) return ice__vector_nulls(arena, sequence->schema.fields[column].type, 0, out);
    ice__piece *pieces = NULL;
    ICE__NEW(pieces, arena, most);
    for (size_t r = 0; r < 2; r++) {
        const ice__kept_chunk *chunk =
            &sequence->chunks[ice__sequence_find(sequence, ranges[r].first)];
        for (uint32_t row = ranges[r].first; row < ranges[r].end; row = chunk++->end) {
            pieces[count] =
                (ice__piece){NULL, row - chunk->first, ICE__MIN(chunk->end, ranges[r].end) - row};
            ICE__TRY(load_column(sequence, arena, chunk, column, &pieces[count++].vector));
        }
    }
    return ice__vector_concat(arena, pieces, count, out);
}

ice_error *ice__sequence_load(const ice__sequence *sequence, ice__arena *arena, size_t column,
                              ice__row_range rows, ice__vector *out) {
    return ice__sequence_load_both(sequence, arena, column, rows, (ice__row_range){0}, out);
}

ice_error *ice__sequence_load_chunk(const ice__sequence *sequence, ice__arena *arena, size_t chunk,
                                    ice__batch *out) {
    ice__row_range rows = {sequence->chunks[chunk].first, sequence->chunks[chunk].end};
    ice__vector *columns = NULL;
    ICE__NEW(columns, arena, sequence->schema.count);
    for (size_t i = 0; i < sequence->schema.count; i++)
        ICE__TRY(ice__sequence_load(sequence, arena, i, rows, &columns[i]));
    *out = (ice__batch){columns, sequence->schema.count, rows.end - rows.first};
    return NULL;
}

typedef struct sequence_stream {
    ice__stream stream;
    const ice__sequence *sequence;
} sequence_stream;

static ice_error *read_chunk(ice__stream *stream, ice__worker *worker, size_t chunk,
                             ice__consumer *out) {
    ice__batch rows;
    ICE__TRY(ice__sequence_load_chunk(((sequence_stream *)stream)->sequence, &worker->scratch,
                                      chunk, &rows));
    return ice__push_all(out, worker, &rows);
}

ice_error *ice__sequence_stream(const ice__sequence *sequence, ice__stream **out) {
    sequence_stream *self = NULL;
    ICE__NEW(self, &sequence->run->arena, 1);
    *self = (sequence_stream){{sequence->chunk_count, read_chunk}, sequence};
    *out = &self->stream;
    return NULL;
}
