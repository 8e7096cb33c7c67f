/* Finding a file's columns and their shapes: from a sample, and then from every row. */
#include "io/json/json.h"

enum {
    SAMPLE_BYTES_PER_ROW = 256, /* of a batch; the files of a set share this */
    LEAST_SAMPLE_BYTES = 4096,
    MAX_SAMPLE_BYTES = 4 << 20,
    SAMPLED_FRACTION = 128,
    MORSEL_BYTES_PER_ROW = 1024,
    LEAST_PROBE_BYTES = 2048,
    PROBE_ROWS = 8
};

/* One thread's survey. */
typedef struct surveyor {
    ice__json_reader reader;
    const ice__part *known; /* of an earlier survey, if any */
    const bool *skipped;    /* its columns that need no survey */
    ice__arena arena;
    ice__shape_merger merger;
    ice__shape *rows; /* what the trees that it has felled had found */
    size_t row_count;

    /* If it reads the whole file in order, it notes where to divide it. */
    uint64_t *cuts;
    size_t cut_count, cut_capacity, morsel_bytes;
} surveyor;

static ice_error *plant(surveyor *self, const ice__run *run) {
    ice__json_parser *parser = &self->reader.parser;
    ICE__TRY(ice__json_plant(parser, ICE__JSON_SURVEY, run->settings.batch_rows));
    for (size_t i = 0; self->known && i < self->known->column_count; i++) {
        const char *name = self->known->names[i];
        ice__json_node *node;
        ICE__TRY(ice__json_add(parser, parser->root, name, strlen(name),
                               self->skipped[i] ? ICE__JSON_SKIP : ICE__JSON_SURVEY, &node));
        node->shape.first_at = UINT64_MAX;
    }
    return NULL;
}

/* A tree refuses too many keys by itself, but several trees may each have fewer. */
static ice_error *check_key_count(const ice__shape_merger *merger, const ice__file *file) {
    if (merger->fields.count <= ICE__JSON_MAX_KEYS) return NULL;
    return ice__fail(ICE_UNSUPPORTED, "%s: there are more than %d different keys",
                     ice__file_name(file), ICE__JSON_MAX_KEYS);
}

static ice_error *take_rows(ice__json_reader *reader, ice__worker *worker, uint64_t next) {
    surveyor *self = (surveyor *)reader;
    self->row_count += reader->parser.rows;
    uint64_t last_cut = self->cut_count ? self->cuts[self->cut_count - 1] : 0;
    if (self->morsel_bytes && next - last_cut >= self->morsel_bytes) {
        ICE__TRY(ICE__RESERVE(NULL, self->cuts, self->cut_capacity, self->cut_count + 1));
        self->cuts[self->cut_count++] = next;
    }
    if (!ice__json_overgrown(&reader->parser)) return NULL;
    ICE__TRY(ice__shape_merge(&self->merger, &self->rows, &reader->parser.root->shape, 0));
    if (self->known) ICE__TRY(check_key_count(&self->merger, self->known->file));
    return plant(self, worker->run);
}

static void begin(surveyor *self, const ice__run *run, const ice__part *known,
                  const bool *skipped) {
    *self = (surveyor){.known = known, .skipped = skipped, .arena.memory = run->settings.memory};
    ice__json_reader_init(&self->reader, run->settings.memory);
    self->reader.take_rows = take_rows;
    self->merger = (ice__shape_merger){&self->arena, {.arena = &self->arena}};
}

static void end(surveyor *self) {
    ice__json_reader_free(&self->reader);
    ice__arena_free(&self->arena);
    ice__free(self->cuts);
}

/* Gives `part` the columns that the surveyors, and an earlier survey, have found. */
static ice_error *conclude(surveyor *surveyors, size_t count, const ice__shape *earlier,
                           ice__json_division division, ice__part *part) {
    ice__json_file *file;
    ICE__NEW_ZEROED(file, &part->arena, 1);
    file->division = division;
    ice__shape_merger merger = {&part->arena, {.arena = &surveyors->arena}};
    if (earlier) ICE__TRY(ice__shape_merge(&merger, &file->rows, earlier, 0));
    for (surveyor *one = surveyors; one < surveyors + count; one++) {
        const ice__json_node *root = one->reader.parser.root;
        if (one->rows) ICE__TRY(ice__shape_merge(&merger, &file->rows, one->rows, 0));
        if (root) ICE__TRY(ice__shape_merge(&merger, &file->rows, &root->shape, 0));
    }
    ICE__TRY(check_key_count(&merger, part->file));

    const char **names;
    part->column_count = file->rows->field_count;
    ICE__TRY(ice__shape_fields(&part->arena, file->rows, &file->columns));
    ICE__NEW(names, &part->arena, part->column_count);
    ICE__NEW(file->settled, &part->arena, part->column_count);
    for (size_t i = 0; i < part->column_count; i++) {
        names[i] = file->columns[i]->name;
        file->settled[i] = !file->columns[i]->readings;
    }
    part->names = names;
    part->state = file;
    return NULL;
}

static ice_error *keep_cuts(const surveyor *self, ice__part *part, ice__json_division *division) {
    size_t count = self->cut_count;
    count -= count && self->cuts[count - 1] == ice__file_size(part->file);
    ICE__NEED(division->cuts =
                  ice__arena_copy(&part->arena, self->cuts, count, sizeof *self->cuts));
    division->cut_count = count;
    division->exact = true;
    return NULL;
}

/* Notes that every row has been seen, but for the known columns that were skipped. */
static void settle(ice__json_file *file, size_t column_count, const ice__part *known,
                   const bool *skipped) {
    const ice__json_file *earlier = known ? known->state : NULL;
    file->all_keys_seen = true;
    for (size_t i = 0; i < column_count; i++)
        file->settled[i] |=
            !known || i >= known->column_count || !skipped[i] || earlier->settled[i];
}

/* A rare key that the sample misses costs a pass over the file, so a large file is worth more. */
static size_t sample_bytes(const ice__part *part, size_t batch_rows) {
    size_t share = ICE__MIN(ice__file_size(part->file) / SAMPLED_FRACTION, MAX_SAMPLE_BYTES);
    size_t bytes = ICE__MAX(batch_rows * SAMPLE_BYTES_PER_ROW, share) / part->file_count;
    return ICE__MAX(bytes, LEAST_SAMPLE_BYTES);
}

static ice_error *sample(surveyor *self, ice__worker *worker, ice__part *part) {
    size_t batch_rows = worker->run->settings.batch_rows;
    uint64_t size = ice__file_size(part->file), stop = part->start;
    size_t step = sample_bytes(part, batch_rows);
    self->morsel_bytes = batch_rows * MORSEL_BYTES_PER_ROW;
    ICE__TRY(plant(self, worker->run));
    do {
        ice__json_stretch stretch = {stop, ICE__MIN(stop + step, size)};
        ICE__TRY(ice__json_read(&self->reader, worker, part, stretch, &stop));
    } while (stop < size && !self->rows && !self->reader.parser.root->shape.field_count);

    part->is_empty = !self->row_count;
    double row_bytes = (double)stop / (double)ICE__MAX(self->row_count, 1);
    part->estimated_rows = part->is_empty ? 0 : (double)size / row_bytes;
    ice__json_division division = {
        .in_array = self->reader.parser.in_array,
        .morsel_bytes = self->morsel_bytes,
        .probe_bytes = ICE__MIN(ICE__MAX((size_t)row_bytes * PROBE_ROWS, LEAST_PROBE_BYTES),
                                self->morsel_bytes)};
    if (stop == size) ICE__TRY(keep_cuts(self, part, &division));
    ICE__TRY(conclude(self, 1, NULL, division, part));
    if (stop == size) settle(part->state, part->column_count, NULL, NULL);
    return NULL;
}

ice_error *ice__json_sample(ice__worker *worker, ice__part *part) {
    surveyor self;
    begin(&self, worker->run, NULL, NULL);
    self.reader.is_sample = true;
    ice_error *error = sample(&self, worker, part);
    end(&self);
    return error;
}

static ice_error *survey_morsel(void *surveyors, ice__worker *worker, size_t morsel) {
    surveyor *self = (surveyor *)surveyors + worker->index;
    const ice__json_file *file = self->known->state;
    if (!self->reader.parser.root) ICE__TRY(plant(self, worker->run));
    return ice__json_read_morsel(&self->reader, worker, self->known, &file->division, morsel);
}

/* For a file whose rows could not be told from the objects within them. */
static ice_error *survey_in_order(surveyor *self, ice__run *run, ice__json_division *division,
                                  ice__part *out) {
    ice__json_stretch all = {out->start, ice__file_size(out->file)};
    uint64_t stop;
    self->morsel_bytes = division->morsel_bytes;
    ICE__TRY(plant(self, run));
    ICE__TRY(ice__json_read(&self->reader, run->workers, out, all, &stop));

    return keep_cuts(self, out, division);
}

static ice_error *survey_all(surveyor *surveyors, ice__run *run, ice__part *out) {
    const ice__part *known = surveyors->known;
    const bool *skipped = surveyors->skipped;
    const ice__json_file *file = known->state;
    ice__json_division division = file->division;
    size_t count = run->settings.threads;
    ice_error *error =
        ice__parallel(run, 0, ice__json_morsel_count(known, &division), survey_morsel, surveyors);
    if (error && error->wrong_guess) {
        ice_error_free(error);
        for (size_t i = 0; i < count; i++) {
            end(&surveyors[i]);
            begin(&surveyors[i], run, known, skipped);
        }
        error = survey_in_order(surveyors, run, &division, out);
    }
    ICE__TRY(error);
    ICE__TRY(conclude(surveyors, count, file->rows, division, out));
    settle(out->state, out->column_count, known, skipped);
    for (size_t i = 0; i < count; i++) out->estimated_rows += (double)surveyors[i].row_count;
    return NULL;
}

ice_error *ice__json_confirm(ice__run *run, const ice__part *part, const bool *wanted,
                             ice__part *out) {
    const ice__json_file *file = part->state;
    bool *skipped, nothing_to_learn = file->all_keys_seen;
    ICE__NEW(skipped, &run->arena, part->column_count);
    for (size_t i = 0; i < part->column_count; i++) {
        skipped[i] = file->settled[i] || (wanted && !wanted[i]);
        nothing_to_learn &= skipped[i];
    }
    if (nothing_to_learn) return NULL;

    surveyor *surveyors = ice__alloc(NULL, run->settings.threads, sizeof *surveyors);
    ICE__NEED(surveyors);
    for (size_t i = 0; i < run->settings.threads; i++) begin(&surveyors[i], run, part, skipped);
    ice_error *error = survey_all(surveyors, run, out);
    for (size_t i = 0; i < run->settings.threads; i++) end(&surveyors[i]);
    ice__free(surveyors);
    return error;
}
