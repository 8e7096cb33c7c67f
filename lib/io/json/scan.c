/* A JSON file as a stream of batches. */
#include "io/json/json.h"

/* Every key has a value in every row, NULL or not, so with very many keys batches are short. */
enum { MAX_BATCH_VALUES = 1 << 19 };

/* One thread's reader, which serves all the files of a scan. */
typedef struct scanner {
    ice__json_reader reader;
    const ice__part_scan *scan;
    size_t known_count; /* of the scan that the tree was planted for */
    ice__json_node **columns;
    ice__consumer *out;
} scanner;

typedef struct scanners {
    size_t count;
    scanner all[];
} scanners;

typedef struct file_stream {
    ice__stream stream;
    const ice__part_scan *scan;
    ice__json_division division;
} file_stream;

static size_t count_vectors(const ice__type *type) {
    size_t count = 1;
    for (size_t i = 0; i < type->children.count; i++)
        count += count_vectors(type->children.fields[i].type);
    return count;
}

static ice_error *plant(scanner *self, const ice__run *run) {
    const ice__part_scan *scan = self->scan;
    ice__json_parser *parser = &self->reader.parser;
    size_t vectors = 1;
    for (size_t i = 0; i < scan->scan.column_count; i++)
        vectors += count_vectors(scan->typings[i].type);
    size_t rows = ICE__MIN(run->settings.batch_rows, ice__ceil_div(MAX_BATCH_VALUES, vectors));

    self->known_count = ICE__NONE;
    ICE__TRY(ice__json_plant(parser, ICE__JSON_STRUCT, rows));
    ice__json_node **nodes;
    ICE__NEW(nodes, &parser->arena, scan->known_count);
    for (size_t i = 0; i < scan->known_count; i++)
        ICE__TRY(ice__json_add(parser, parser->root, scan->known[i], strlen(scan->known[i]),
                               ICE__JSON_SKIP, &nodes[i]));
    ICE__NEW(self->columns, &parser->arena, scan->scan.column_count);
    for (size_t i = 0; i < scan->scan.column_count; i++) {
        self->columns[i] = nodes[scan->scan.columns[i]];
        ICE__TRY(ice__json_store(parser, self->columns[i], scan->typings[i].detail,
                                 scan->typings[i].type, rows));
    }
    self->known_count = scan->known_count;
    return NULL;
}

static ice_error *push_rows(scanner *self, ice__worker *worker) {
    ice__batch batch = {.column_count = self->scan->scan.column_count,
                        .rows = self->reader.parser.rows};
    ice__vector *vectors;
    ICE__NEW(vectors, &worker->scratch, batch.column_count);
    for (size_t i = 0; i < batch.column_count; i++)
        ICE__TRY(ice__json_vector(&self->reader.parser, &worker->scratch, self->columns[i],
                                  batch.rows, &vectors[i]));
    batch.columns = vectors;
    return self->out->push(self->out, worker, &batch);
}

static ice_error *take_rows(ice__json_reader *reader, ice__worker *worker, uint64_t next) {
    (void)next;
    scanner *self = (scanner *)reader;
    const ice__json_parser *parser = &reader->parser;
    ice__arena_mark mark = ice__arena_here(&worker->scratch);
    ice_error *error = parser->rows ? push_rows(self, worker) : NULL;
    ice__arena_rewind(&worker->scratch, mark);

    for (size_t i = 0; i < self->scan->scan.column_count; i++)
        ice__json_clear(self->columns[i], ICE__MIN(parser->rows + 1, parser->max_rows));
    return error || !ice__json_overgrown(parser) ? error : plant(self, worker->run);
}

static ice_error *read_morsel(ice__stream *stream, ice__worker *worker, size_t morsel,
                              ice__consumer *out) {
    const ice__part_scan *scan = ((file_stream *)stream)->scan;
    ice__json_division division = ((file_stream *)stream)->division;
    division.places = scan->places;
    scanner *self = &((scanners *)*scan->shared)->all[worker->index];
    self->scan = scan;
    self->out = out;
    if (self->known_count != scan->known_count) ICE__TRY(plant(self, worker->run));
    return ice__json_read_morsel(&self->reader, worker, scan->part, &division, morsel);
}

static void free_scanners(void *object) {
    scanners *self = object;
    for (size_t i = 0; i < self->count; i++) ice__json_reader_free(&self->all[i].reader);
    self->count = 0;
}

static void finish(ice__stream *stream) { free_scanners(*((file_stream *)stream)->scan->shared); }

static ice_error *make_scanners(ice__run *run, void **out) {
    size_t count = run->settings.threads;
    scanners *self = *out =
        ice__arena_zeroed(&run->arena, 1, sizeof *self + count * sizeof(scanner));
    ICE__NEED(self);
    self->count = count;
    for (size_t i = 0; i < count; i++) {
        ice__json_reader_init(&self->all[i].reader, run->settings.memory);
        self->all[i].reader.take_rows = take_rows;
        self->all[i].known_count = ICE__NONE;
    }
    return ice__arena_defer(&run->arena, free_scanners, self);
}

ice_error *ice__json_scan(ice__run *run, const ice__part_scan *scan, ice__stream **out) {
    if (!*scan->shared) ICE__TRY(make_scanners(run, scan->shared));
    const ice__json_file *file = scan->part->state;
    file_stream *self;
    ICE__NEW(self, &run->arena, 1);
    ice__json_division division = file->division;
    division.start = scan->start;
    division.end = scan->end;
    division.exact &= !scan->end;
    *self = (file_stream){
        {ice__json_morsel_count(scan->part, &division), read_morsel, finish}, scan, division};
    *out = &self->stream;
    return NULL;
}
