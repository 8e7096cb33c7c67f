/* A file set has one entry, whose schema is the stored columns. Its evidence is the names of the
 * files that hold blocks, an index of the blocks, and each block's stretch. A second entry lists
 * the columns that have been read before. */
#include "cache/columns.h"

#include <fcntl.h>
#include <unistd.h>

#include "cache/column_blocks.h"

/* Files up to this many bytes for each row of a batch have their columns stored when first read. */
#define SMALL_BYTES_A_ROW 2048
/* Each append adds a file of blocks. At this many, the small ones are parsed again into one. */
#define MOST_LAYERS 64

typedef struct index_counts {
    uint64_t layers, blocks;
} index_counts;

typedef struct stored_columns {
    index_counts counts;
    const ice__digest *layers;
    const uint64_t *block_layers;
    const ice__stored_block *blocks; /* for each block, one for each column */
    int descriptors[MOST_LAYERS];
    size_t open_count;
} stored_columns;

/* A morsel is a stored block, or a morsel of the parser's. */
typedef struct unit {
    bool is_stored;
    size_t index;
} unit;

typedef struct column_scan {
    ice__stretch_stream stream;
    ice__reuse *reuse;
    ice__scanned all; /* the columns that are stored or to be: those wanted, and perhaps more */
    ice__schema schema;
    size_t *wanted; /* among those */
    size_t wanted_count;
    stored_columns old;
    ice__tagged_stretches held;
    ice__gaps missing;

    ice__stretch_stream *parser;
    unit *units;
    ice__block_writer *writer;
    ice__stored_block *written; /* for each of the parser's morsels and each column */
    atomic_size_t morsels_read;
} column_scan;

static ice__digest key_of(const ice__source *source, const char *purpose) {
    ice__digest key = source->identity;
    ice__digest_text(&key, purpose);
    return key;
}

/* Storing would mean reading the partitions that a filter rules out. */
bool ice__has_stored_columns(const ice__source *source) {
    ice__file_set_traits traits;
    return source->cacheable && ice__file_set_traits_of(source, &traits) && traits.is_text &&
           !traits.has_path_columns;
}

/* Sets the scan's columns to those marked, in the source's order. */
static ice_error *use_columns(column_scan *self, ice__arena *arena, const bool *marked,
                              ice__scanned wanted) {
    ice__schema all = wanted.source->schema;
    size_t *columns = NULL, count = 0;
    ice__field *fields = NULL;
    ICE__NEW(columns, arena, all.count);
    ICE__NEW(fields, arena, all.count);
    ICE__NEW(self->wanted, arena, wanted.column_count);
    self->wanted_count = 0;
    for (size_t i = 0; i < all.count; i++) {
        if (self->wanted_count < wanted.column_count && wanted.columns[self->wanted_count] == i)
            self->wanted[self->wanted_count++] = count;
        else if (!marked[i])
            continue;
        fields[count] = all.fields[i];
        columns[count++] = i;
    }
    self->all = (ice__scanned){wanted.source, columns, count};
    self->schema = (ice__schema){fields, count};
    return NULL;
}

static void close_layers(void *columns) {
    const stored_columns *self = columns;
    for (size_t i = 0; i < self->open_count; i++) {
        if (self->descriptors[i] >= 0) (void)close(self->descriptors[i]);
    }
}

static ice_error *read_index(ice__cursor *cursor, size_t width, stored_columns *out) {
    const index_counts *counts = NULL;
    ICE__TAKE(counts, cursor, 1);
    ICE__TAKE(out->layers, cursor, counts->layers);
    ICE__TAKE(out->block_layers, cursor, counts->blocks);
    ICE__TAKE(out->blocks, cursor, counts->blocks * width);
    for (size_t i = 0; i < counts->blocks; i++) {
        if (out->block_layers[i] >= counts->layers) return ice__fail_damaged();
    }
    if (!width || counts->layers > MOST_LAYERS) return ice__fail_damaged();
    out->counts = *counts;
    return NULL;
}

/* No more than half the most layers can each have such a share of the bytes. */
static void drop_small_layers(const column_scan *self) {
    const uint64_t *layer_of = self->old.block_layers;
    ice__tagged_stretch *first = self->held.items, *end = first + self->held.count;
    uint64_t bytes[MOST_LAYERS] = {0},
             least = ice__source_bytes(self->all.source) / (MOST_LAYERS / 2);
    for (const ice__tagged_stretch *block = first; block < end; block++)
        bytes[layer_of[block->tag]] +=
            block->fate == ICE__HOLDS ? block->at.end - block->at.start : 0;
    for (ice__tagged_stretch *block = first; block < end; block++) {
        if (bytes[layer_of[block->tag]] <= least) block->fate = ICE__GONE;
    }
}

static ice_error *match_blocks(column_scan *self, ice__cursor *cursor) {
    ice__arena *arena = &self->reuse->witness.run->arena;
    stored_columns *old = &self->old;
    ICE__TRY(ice__arena_defer(arena, close_layers, old));
    for (; old->open_count < old->counts.layers; old->open_count++) {
        const char *path =
            ice__cache_path(self->reuse->cache, arena, old->layers[old->open_count], "columns");
        ICE__NEED(path);
        ice__cache_touch(old->descriptors[old->open_count] = open(path, O_RDONLY | O_CLOEXEC));
    }
    ice__matched_stretches matched;
    ICE__TRY(ice__stretches_match(&self->reuse->witness, self->all, cursor, old->counts.blocks,
                                  &matched));
    self->held = matched.all;
    size_t count = self->held.count;
    for (ice__tagged_stretch *block = self->held.items; block < self->held.items + count; block++) {
        if (old->descriptors[old->block_layers[block->tag]] < 0) block->fate = ICE__GONE;
    }
    if (old->counts.layers == MOST_LAYERS) drop_small_layers(self);
    ice__stretches_tidy(&self->held);
    return NULL;
}

static ice_error *find_stored(column_scan *self, const ice__entry_record *entry) {
    ice__cursor cursor = entry->evidence;
    ICE__TRY(read_index(&cursor, entry->schema.count, &self->old));
    if (!ice__schema_equal(entry->schema, self->schema)) return NULL;
    ICE__TRY(match_blocks(self, &cursor));
    return ice__entry_renew(self->reuse, key_of(self->all.source, "columns"), entry);
}

/* Chooses the columns, and finds the stored blocks that have them and still hold. */
static ice_error *find_blocks(column_scan *self, ice__scanned wanted) {
    ice__arena *arena = &self->reuse->witness.run->arena;
    ice__entry_record *entry = NULL;
    bool *marked = NULL;
    ICE__NEW_ZEROED(marked, arena, wanted.source->schema.count);
    ICE__TRY(ice__entry_read(self->reuse->cache, arena, key_of(wanted.source, "columns"), &entry));
    for (size_t i = 0; entry && i < entry->schema.count; i++) {
        const ice__field *stored = &entry->schema.fields[i];
        size_t column = ice__schema_find(wanted.source->schema, stored->name);
        /* One of another type would only be guessed wrong again. */
        if (column != ICE__NONE)
            marked[column] =
                ice__type_equal(stored->type, wanted.source->schema.fields[column].type);
    }
    ICE__TRY(use_columns(self, arena, marked, wanted));
    if (entry) ICE__TRY(ice__unless_harmless(find_stored(self, entry)));
    return ice__stretches_missing(arena, wanted.source, self->held, &self->missing);
}

/* Says whether all these columns have been read before, and notes that they are now. */
static ice_error *note_reading(const ice__reuse *reuse, ice__scanned scanned, bool *all_known) {
    ice__arena *arena = &reuse->witness.run->arena;
    ice__digest key = key_of(scanned.source, "columns read");
    ice__entry_record *entry = NULL;
    ICE__TRY(ice__entry_read(reuse->cache, arena, key, &entry));
    ice__schema before = entry ? entry->schema : (ice__schema){0}, all = scanned.source->schema;
    ice__field *fields = NULL;
    size_t count = 0;
    ICE__NEW(fields, arena, all.count);
    *all_known = true;
    for (size_t i = 0, next = 0; i < all.count; i++) {
        bool now = next < scanned.column_count && scanned.columns[next] == i;
        bool earlier = ice__schema_find(before, all.fields[i].name) != ICE__NONE;
        next += now;
        *all_known &= earlier || !now;
        if (now || earlier) fields[count++] = (ice__field){all.fields[i].name, ICE__TYPE(NULL)};
    }
    return *all_known
               ? NULL
               : ice__entry_write(reuse->cache, arena, key, &(ice__entry_record){{fields, count}});
}

static ice_error *start_storing(column_scan *self, ice__scanned wanted, bool recurs) {
    ice__reuse *reuse = self->reuse;
    ice__run *run = reuse->witness.run;
    double bytes =
        wanted.source->estimated_rows * (double)self->all.column_count * sizeof(uint64_t);
    bool worth_while =
        recurs || self->held.count ||
        ice__source_bytes(wanted.source) <= SMALL_BYTES_A_ROW * run->settings.batch_rows;
    if (!worth_while && wanted.column_count) ICE__TRY(note_reading(reuse, wanted, &worth_while));
    if (!worth_while || !self->all.column_count || bytes > (double)reuse->cache->limit / 4)
        return NULL;
    return ice__block_writer_open(reuse->cache, run, self->schema, &self->writer);
}

typedef struct column_tap {
    ice__consumer consumer;
    const column_scan *scan;
    ice__consumer *out;
} column_tap;

static ice_error *store_and_pass(ice__consumer *consumer, ice__worker *worker,
                                 const ice__batch *batch) {
    const column_tap *self = (column_tap *)consumer;
    const column_scan *scan = self->scan;
    ice__vector *wanted = NULL;
    if (scan->writer) ice__block_writer_add(scan->writer, worker, batch);
    ICE__NEW(wanted, &worker->scratch, scan->wanted_count);
    for (size_t i = 0; i < scan->wanted_count; i++) wanted[i] = batch->columns[scan->wanted[i]];
    return self->out->push(self->out, worker,
                           &(ice__batch){wanted, scan->wanted_count, batch->rows});
}

static ice_error *read_morsel(ice__stream *stream, ice__worker *worker, size_t morsel,
                              ice__consumer *out) {
    column_scan *self = (column_scan *)stream;
    size_t index = self->units[morsel].index, width = self->all.column_count;
    if (self->units[morsel].is_stored) {
        size_t layer = self->old.block_layers[index];
        ice_error *error =
            ice__block_read(worker, self->old.descriptors[layer], &self->old.blocks[index * width],
                            self->schema, self->wanted, self->wanted_count, out);
        /* It may be damaged, and would then fail every query from now on. */
        if (ice_error_status(error) == ICE_IO)
            ice__cache_remove(self->reuse->cache, &worker->scratch, self->old.layers[layer],
                              "columns");
        ICE__TRY(error);
    } else {
        ICE__TRY(self->parser->stream.read(&self->parser->stream, worker, index,
                                           &(column_tap){{store_and_pass}, self, out}.consumer));
        if (self->writer)
            ice__block_writer_flush(self->writer, worker, &self->written[index * width]);
        self->stream.places[morsel].end = self->parser->places[index].end;
    }
    self->morsels_read++;
    return NULL;
}

static void finish(ice__stream *stream) {
    ice__stream_finish(&((column_scan *)stream)->parser->stream);
}

/* Interleaves the stored blocks and the parser's morsels, by place. */
static ice_error *arrange_units(column_scan *self, ice__arena *arena) {
    size_t parsed = self->parser->stream.morsel_count, count = self->held.count + parsed;
    ice__reading *readings = NULL;
    ICE__TRY(ice__readings_of(self->all.source, arena, NULL, 0, &readings));
    ICE__NEW(self->units, arena, count);
    ICE__NEW(self->stream.places, arena, count);
    ICE__NEW(self->written, arena, self->writer ? parsed * self->all.column_count : 0);
    self->stream.stream = (ice__stream){count, read_morsel, finish};
    const ice__tagged_stretch *block = self->held.items, *last = block + self->held.count;
    for (size_t i = 0, morsel = 0; i < count; i++) {
        const ice__morsel_place *fresh = morsel < parsed ? &self->parser->places[morsel] : NULL;
        if (fresh && (block == last || fresh->file < block->at.file ||
                      (fresh->file == block->at.file && fresh->stretch_start < block->at.start))) {
            self->stream.places[i] = (ice__morsel_place){fresh->file, 0, fresh->end};
            self->units[i] = (unit){false, morsel++};
        } else {
            self->stream.places[i] = (ice__morsel_place){
                block->at.file, 0,
                readings[block->at.file].is_divisible ? block->at.end : UINT64_MAX};
            self->units[i] = (unit){true, block++->tag};
        }
    }
    return NULL;
}

/* Writes the index of the blocks that this scan read, and removes the files that it has no use for.
 */
static ice_error *write_index(const column_scan *self, ice__digest new_layer, ice__buffer *out,
                              bool *sound) {
    ice__arena *arena = &self->reuse->witness.run->arena;
    const stored_columns *old = &self->old;
    size_t count = self->stream.stream.morsel_count, width = self->all.column_count;
    ice__digest layers[MOST_LAYERS + 1] = {new_layer};
    uint64_t renumbered[MOST_LAYERS] = {0}, *block_layers = NULL;
    index_counts counts = {1, count};
    ICE__NEW_ZEROED(block_layers, arena, count);
    for (size_t i = 0; i < count; i++) {
        if (!self->units[i].is_stored) continue;
        size_t layer = old->block_layers[self->units[i].index];
        if (!renumbered[layer]) layers[renumbered[layer] = counts.layers++] = old->layers[layer];
        block_layers[i] = renumbered[layer];
    }
    for (size_t layer = 0; layer < old->counts.layers; layer++) {
        if (!renumbered[layer])
            ice__cache_remove(self->reuse->cache, arena, old->layers[layer], "columns");
    }
    ice__buffer_append(out, &counts, sizeof counts);
    ice__buffer_append(out, layers, counts.layers * sizeof *layers);
    ice__buffer_append(out, block_layers, count * sizeof *block_layers);

    ice__stretch *places = NULL;
    ice__tagged_stretches stretches = {.count = count};
    ICE__NEW(places, arena, count);
    ICE__NEW(stretches.items, arena, count);
    ice__morsel_stretches(self->all.source, &self->stream, places);
    for (size_t i = 0; i < count; i++) {
        const ice__stored_block *blocks = self->units[i].is_stored ? old->blocks : self->written;
        ice__buffer_append(out, &blocks[self->units[i].index * width], width * sizeof *blocks);
        stretches.items[i] = (ice__tagged_stretch){places[i], i};
    }
    ice__stretches_tidy(&stretches);
    return ice__stretches_write(&self->reuse->witness, self->all, stretches, out, sound);
}

/* Publishes what a scan has parsed, if it ran to its end. */
static ice_error *commit(void *scan) {
    const column_scan *self = scan;
    ice__reuse *reuse = self->reuse;
    ice__arena *arena = &reuse->witness.run->arena;
    if (self->writer->failed || self->morsels_read < self->stream.stream.morsel_count) return NULL;
    ice__digest layer =
        ice__digest_of(self->written, self->parser->stream.morsel_count * self->all.column_count *
                                          sizeof *self->written);
    ice__buffer index = {0};
    bool sound = true;
    ice_error *error = write_index(self, layer, &index, &sound);
    ice__entry_record entry = {self->schema, .evidence = ice__cursor_over(&index)};
    if (!error && sound)
        error = ice__block_writer_publish(self->writer,
                                          ice__cache_path(reuse->cache, arena, layer, "columns"));
    if (!error && sound)
        error = ice__entry_write(reuse->cache, arena, key_of(self->all.source, "columns"), &entry);
    ice__buffer_free(&index);
    return error ? error : ice__cache_grew(reuse->cache, self->writer->size);
}

ice_error *ice__columns_scan(ice__reuse *reuse, ice__source *source, const ice__scan *scan,
                             bool recurs, ice__stretch_stream **out, uint64_t *stored) {
    ice__run *run = reuse->witness.run;
    *stored = 0;
    if (!ice__has_stored_columns(source))
        return ice__scan_stretches(source, run, scan, NULL, 0, out);
    ice__scanned wanted = {source, scan->columns, scan->column_count};
    column_scan *self = NULL;
    ICE__NEW(self, &run->arena, 1);
    *self = (column_scan){.reuse = reuse};
    bool risked = reuse->took_risks;
    reuse->took_risks = true;
    ICE__TRY(find_blocks(self, wanted));
    *stored = ice__source_bytes(source) - self->missing.bytes;
    if (self->missing.count) ICE__TRY(ice__unless_harmless(start_storing(self, wanted, recurs)));
    reuse->took_risks =
        risked || self->held.count || (self->writer && self->all.column_count > scan->column_count);
    if (!self->held.count && !self->writer)
        return ice__scan_stretches(source, run, scan, NULL, 0, out);

    ice__scan *wider = NULL;
    ICE__NEW(wider, &run->arena, 1);
    *wider = (ice__scan){self->all.columns, self->all.column_count};
    ICE__TRY(ice__scan_stretches(source, run, wider, self->missing.items, self->missing.count,
                                 &self->parser));
    if (self->writer) ICE__TRY(ice__commit_later(reuse, commit, self));
    *out = &self->stream;
    return arrange_units(self, &run->arena);
}

ice_error *ice__columns_preview(ice__reuse *reuse, ice__scanned scanned, uint64_t *stored) {
    column_scan *self = NULL;
    ICE__NEW(self, &reuse->witness.run->arena, 1);
    *self = (column_scan){.reuse = reuse};
    ICE__TRY(find_blocks(self, scanned));
    *stored = ice__source_bytes(scanned.source) - self->missing.bytes;
    return NULL;
}
