#include "exec/kept.h"

#include <stdlib.h>

#include "column/concat.h"

typedef struct ice__kept_thread {
    ice__arena arena;
    ice__kept_chunk *chunks;
    size_t count, capacity;
    char apart[64];
} thread_part;

void ice__kept_release(ice__kept *kept) {
    for (size_t t = 0; t < kept->run->settings.threads; t++) {
        thread_part *part = &kept->threads[t];
        while (part->count) ice__arena_free(&part->chunks[--part->count].arena);
        ice__arena_free(&part->arena);
        ice__free(part->chunks);
        part->chunks = NULL;
    }
    ice__spill_destroy(kept->spill);
    kept->spill = NULL;
}

static void release(void *kept) { ice__kept_release(kept); }

ice_error *ice__kept_create(ice__run *run, ice__schema schema, ice__kept **out) {
    ice__kept *kept = NULL;
    ICE__NEW(kept, &run->arena, 1);
    *kept = (ice__kept){.run = run, .schema = schema};
    ICE__NEW_ZEROED(kept->threads, &run->arena, run->settings.threads);
    for (size_t t = 0; t < run->settings.threads; t++)
        kept->threads[t].arena.memory = run->settings.memory;
    ICE__TRY(ice__arena_defer(&run->arena, release, kept));
    *out = kept;
    return ice__spill_create(run, &kept->spill);
}

ice__arena *ice__kept_arena(ice__kept *kept, const ice__worker *worker) {
    return &kept->threads[worker->index].arena;
}

ice_error *ice__kept_add(ice__kept *kept, ice__worker *worker, const ice__row_chunk *chunk,
                         void *note) {
    ice__memory *memory = kept->run->settings.memory;
    thread_part *own = &kept->threads[worker->index];
    const ice__batch *rows = &chunk->rows;
    ICE__TRY(ICE__RESERVE(memory, own->chunks, own->capacity, own->count + 1));
    ice__kept_chunk *added = &own->chunks[own->count++];
    *added = (ice__kept_chunk){chunk->place, .end = rows->rows, .arena = {memory}, .note = note};
    kept->bytes += chunk->bytes;
    /* Chunks in memory stay there, so they leave room for the operators that come after. */
    if (!ice__memory_tight(memory, chunk->bytes + ice__memory_limit(memory) / 5)) {
        ice__batch copy;
        ICE__TRY(ice__batch_keep(&added->arena, rows, chunk->bytes, &copy));
        added->columns = copy.columns;
        return NULL;
    }
    ICE__NEW(added->extents, &own->arena, rows->column_count);
    for (size_t i = 0; i < rows->column_count; i++)
        ICE__TRY(ice__spill_write(kept->spill, worker,
                                  &(ice__batch){&rows->columns[i], 1, rows->rows},
                                  &added->extents[i]));
    return NULL;
}

ice_error *ice__kept_seal(ice__kept *kept) {
    size_t threads = kept->run->settings.threads, count = 0;
    for (size_t t = 0; t < threads; t++) count += kept->threads[t].count;
    ICE__NEW(kept->chunks, &kept->threads->arena, count);
    for (size_t t = 0; t < threads; t++) {
        for (size_t i = 0; i < kept->threads[t].count; i++)
            kept->chunks[kept->chunk_count++] = kept->threads[t].chunks[i];
    }
    qsort(kept->chunks, count, sizeof *kept->chunks, ice__compare_places);
    for (size_t i = 0; i < count; i++) {
        ice__kept_chunk *chunk = &kept->chunks[i];

        chunk->first = kept->rows;
        kept->rows = chunk->end += chunk->first;
    }
    return NULL;
}

static ice_error *add_chunk(void *kept, ice__worker *worker, const ice__row_chunk *chunk) {
    return ice__kept_add(kept, worker, chunk, NULL);
}

ice_error *ice__keep_rows(ice__run *run, ice__schema schema, ice__stream *input, uint64_t enough,
                          ice__kept **out) {
    ICE__TRY(ice__kept_create(run, schema, out));
    ICE__TRY(ice__drain_in_chunks(run, input, schema, enough, add_chunk, *out));
    return ice__kept_seal(*out);
}

size_t ice__kept_find(const ice__kept *kept, uint64_t row) {
    size_t low = 0, high = kept->chunk_count - 1;
    while (low < high) {
        size_t middle = low + (high - low) / 2;
        if (kept->chunks[middle].end <= row)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

static ice_error *load_column(const ice__kept *kept, ice__arena *arena,
                              const ice__kept_chunk *chunk, size_t column,
                              const ice__vector **out) {
    if (chunk->columns) {
        *out = &chunk->columns[column];
        return NULL;
    }
    ice__batch batch;
    ICE__TRY(ice__spill_read(kept->spill, chunk->extents[column],
                             (ice__schema){&kept->schema.fields[column], 1}, arena, &batch));
    *out = batch.columns;
    return NULL;
}

ice_error *ice__kept_load_both(const ice__kept *kept, ice__arena *arena, size_t column,
                               ice__row_range first, ice__row_range second, ice__vector *out) {
    ice__row_range ranges[] = {first, second};
    size_t most = 0, count = 0;
    for (size_t r = 0; r < 2; r++) {
        if (ranges[r].first < ranges[r].end)
            most +=
                ice__kept_find(kept, ranges[r].end - 1) + 1 - ice__kept_find(kept, ranges[r].first);
    }
    if (!most) return ice__vector_nulls(arena, kept->schema.fields[column].type, 0, out);
    ice__piece *pieces = NULL;
    ICE__NEW(pieces, arena, most);
    for (size_t r = 0; r < 2; r++) {
        const ice__kept_chunk *chunk = &kept->chunks[ice__kept_find(kept, ranges[r].first)];
        for (uint64_t row = ranges[r].first; row < ranges[r].end; row = chunk++->end) {
            pieces[count] =
                (ice__piece){NULL, row - chunk->first, ICE__MIN(chunk->end, ranges[r].end) - row};
            ICE__TRY(load_column(kept, arena, chunk, column, &pieces[count++].vector));
        }
    }
    return ice__vector_concat(arena, pieces, count, out);
}

ice_error *ice__kept_load(const ice__kept *kept, ice__arena *arena, size_t column,
                          ice__row_range rows, ice__vector *out) {
    return ice__kept_load_both(kept, arena, column, rows, (ice__row_range){0}, out);
}

ice_error *ice__kept_load_chunk(const ice__kept *kept, ice__arena *arena, size_t index,
                                ice__batch *out) {
    const ice__kept_chunk *chunk = &kept->chunks[index];
    ice__vector *columns = NULL;
    ICE__NEW(columns, arena, kept->schema.count);
    for (size_t i = 0; i < kept->schema.count; i++) {
        const ice__vector *column = NULL;
        ICE__TRY(load_column(kept, arena, chunk, i, &column));
        columns[i] = *column;
    }
    *out = (ice__batch){columns, kept->schema.count, chunk->end - chunk->first};
    return NULL;
}

typedef struct kept_stream {
    ice__stream stream;
    const ice__kept *kept;
    uint64_t first, end;
    size_t first_chunk;
} kept_stream;

static ice_error *read_chunk(ice__stream *stream, ice__worker *worker, size_t morsel,
                             ice__consumer *out) {
    const kept_stream *self = (const kept_stream *)stream;
    const ice__kept_chunk *chunk = &self->kept->chunks[self->first_chunk + morsel];
    uint64_t first = ICE__MAX(chunk->first, self->first), end = ICE__MIN(chunk->end, self->end);
    ice__batch rows;
    ICE__TRY(ice__kept_load_chunk(self->kept, &worker->scratch, self->first_chunk + morsel, &rows));
    ICE__TRY(ice__batch_slice(&worker->scratch, &rows, first - chunk->first, end - first, &rows));
    return ice__push_all(out, worker, &rows);
}

ice_error *ice__kept_stream(const ice__kept *kept, uint64_t first, uint64_t end,
                            ice__stream **out) {
    kept_stream *self = NULL;
    ICE__NEW(self, &kept->run->arena, 1);
    *self = (kept_stream){{.read = read_chunk}, kept, first, ICE__MIN(end, kept->rows)};
    *out = &self->stream;
    if (first >= self->end) return NULL;
    self->first_chunk = ice__kept_find(kept, first);
    self->stream.morsel_count = ice__kept_find(kept, self->end - 1) + 1 - self->first_chunk;
    return NULL;
}
