/* One stream over the morsels of many files.
 *
 * Within a file, a column that the file lacks or that its path gives is a constant. Bounds and
 * tests of constants rule out whole files; the others go to the format. */
#include "io/fileset/set.h"

#include "column/cell.h"

typedef struct file_scan {
    ice__part_scan request;
    ice__stream *stream;
    size_t member, first_morsel;
    size_t *places; /* of each of the set's scan columns in the format's batches, or ICE__NONE */
    ice__row_test *later_tests; /* which the format is not given */
    size_t later_test_count;
} file_scan;

typedef struct set_scan {
    ice__stretch_stream stream;
    const ice__fileset *set;
    const ice__scan *scan;
    file_scan *files;
    size_t file_count;
    void *shared;
} set_scan;

/* Turns a format's batches into the set's. */
typedef struct widener {
    ice__consumer consumer;
    const set_scan *scan;
    const file_scan *file;
    ice__consumer *out;
} widener;

static ice_error *constant(const set_scan *self, const file_scan *file, ice__arena *arena,
                           size_t scan_column, size_t rows, ice__vector *out) {
    const ice__fileset *set = self->set;
    size_t column = self->scan->columns[scan_column];
    if (column < set->stored_count)
        return ice__vector_nulls(arena, set->source.schema.fields[column].type, rows, out);
    return ice__vector_repeat(arena, &set->path_columns[column - set->stored_count], file->member,
                              rows, out);
}

/* Keeps the rows of `batch` that pass. */
static ice_error *apply_test(const ice__row_test *test, ice__worker *worker, ice__batch *batch) {
    ice__vector *columns;
    uint32_t *picks;
    ICE__NEW(columns, &worker->scratch, test->column_count);
    ICE__NEW(picks, &worker->scratch, batch->rows + 64);
    for (size_t i = 0; i < test->column_count; i++) columns[i] = batch->columns[test->columns[i]];
    size_t count;
    ICE__TRY(test->select(test, worker, &(ice__batch){columns, test->column_count, batch->rows},
                          picks, &count));
    return count == batch->rows ? NULL
                                : ice__batch_pick(&worker->scratch, batch, picks, count, batch);
}

static ice_error *widen(ice__consumer *consumer, ice__worker *worker, const ice__batch *batch) {
    const widener *self = (widener *)consumer;
    const file_scan *file = self->file;
    ice__vector *columns;
    ice__batch wide = {.column_count = self->scan->scan->column_count, .rows = batch->rows};
    ICE__NEW(columns, &worker->scratch, wide.column_count);
    wide.columns = columns;
    for (size_t i = 0; i < wide.column_count; i++) {
        if (file->places[i] != ICE__NONE)
            columns[i] = batch->columns[file->places[i]];
        else
            ICE__TRY(constant(self->scan, file, &worker->scratch, i, wide.rows, &columns[i]));
    }
    for (size_t i = 0; i < file->later_test_count && wide.rows; i++)
        ICE__TRY(apply_test(&file->later_tests[i], worker, &wide));
    return wide.rows ? self->out->push(self->out, worker, &wide) : NULL;
}

static ice_error *read_morsel(ice__stream *stream, ice__worker *worker, size_t morsel,
                              ice__consumer *out) {
    const set_scan *self = (set_scan *)stream;
    size_t low = 0, high = self->file_count;
    while (high - low > 1) {
        size_t middle = low + (high - low) / 2;
        *(self->files[middle].first_morsel <= morsel ? &low : &high) = middle;
    }
    const file_scan *file = &self->files[low];
    widener wide = {{widen}, self, file, out};
    bool as_is =
        file->request.scan.column_count == self->scan->column_count && !file->later_test_count;
    return file->stream->read(file->stream, worker, morsel - file->first_morsel,
                              as_is ? out : &wide.consumer);
}

static void finish(ice__stream *stream) {
    const set_scan *self = (set_scan *)stream;
    for (size_t i = 0; i < self->file_count; i++) ice__stream_finish(self->files[i].stream);
}

/* `scan_columns` has each of the set's columns' place in the scan, or ICE__NONE. */
static ice_error *choose_columns(set_scan *self, ice__arena *arena, const size_t *scan_columns,
                                 file_scan *file) {
    const ice__fileset *set = self->set;
    const ice__part *part = &set->members[file->member]->part;
    size_t wanted = self->scan->column_count, count = 0, *columns;
    ice__typing *typings;
    ICE__NEW(file->places, arena, wanted);
    ICE__NEW(columns, arena, wanted);
    ICE__NEW(typings, arena, wanted);
    for (size_t i = 0; i < wanted; i++) file->places[i] = ICE__NONE;
    bool late = set->request->format->has_late_columns;
    size_t known_count = late ? set->name_counts[file->member] : part->column_count;
    for (size_t own = 0; own < known_count; own++) {
        size_t column = late ? set->name_columns[own] : set->columns[file->member][own];
        if (column != ICE__NONE && scan_columns[column] != ICE__NONE)
            file->places[scan_columns[column]] = own;
    }
    for (size_t i = 0; i < wanted; i++) {
        if (file->places[i] == ICE__NONE) continue;
        columns[count] = file->places[i];
        typings[count] = set->typings[self->scan->columns[i]];
        file->places[i] = count++;
    }
    file->request =
        (ice__part_scan){part, {columns, count}, typings, &self->shared, set->names, known_count};
    return NULL;
}

static ice_error *share_out_bounds(const set_scan *self, ice__run *run, file_scan *file,
                                   bool *ruled_out) {
    ice__bound *bounds;
    ICE__NEW(bounds, &run->arena, self->scan->bound_count);
    file->request.scan.bounds = bounds;
    for (size_t i = 0; i < self->scan->bound_count; i++) {
        ice__bound bound = self->scan->bounds[i];
        if (file->places[bound.column] != ICE__NONE) {
            bound.column = file->places[bound.column];
            bounds[file->request.scan.bound_count++] = bound;
        } else if (self->scan->columns[bound.column] >= self->set->stored_count) {
            ice__vector value;
            ICE__TRY(constant(self, file, &run->workers->scratch, bound.column, 1, &value));
            *ruled_out |= (bound.low && ice__cell_compare(&value, 0, bound.low, 0) < 0) ||
                          (bound.high && ice__cell_compare(&value, 0, bound.high, 0) > 0);
        }
    }
    return NULL;
}

/* Tries a test of constants on one row. If it fails, it is left for rows that come to it. */
static ice_error *try_test(const set_scan *self, ice__worker *worker, const file_scan *file,
                           const ice__row_test *test, bool *decided, bool *ruled_out) {
    ice__vector *columns;
    ICE__NEW(columns, &worker->scratch, test->column_count);
    for (size_t i = 0; i < test->column_count; i++)
        ICE__TRY(constant(self, file, &worker->scratch, test->columns[i], 1, &columns[i]));
    uint32_t picks[1 + 64];
    size_t count = 0;
    ice_error *error =
        test->select(test, worker, &(ice__batch){columns, test->column_count, 1}, picks, &count);
    *decided = !error;
    *ruled_out |= !error && !count;
    ice_error_free(error);
    return NULL;
}

static ice_error *share_out_tests(const set_scan *self, ice__run *run, file_scan *file,
                                  bool *ruled_out) {
    ice__row_test *given;
    ICE__NEW(given, &run->arena, self->scan->test_count);
    ICE__NEW(file->later_tests, &run->arena, self->scan->test_count);
    file->request.scan.tests = given;
    for (size_t i = 0; i < self->scan->test_count && !*ruled_out; i++) {
        ice__row_test test = self->scan->tests[i];
        size_t *places, stored = 0;
        ICE__NEW(places, &run->arena, test.column_count);
        for (size_t j = 0; j < test.column_count; j++) {
            places[j] = file->places[test.columns[j]];
            stored += places[j] != ICE__NONE;
        }
        bool decided = false;
        if (test.column_count && !stored)
            ICE__TRY(try_test(self, run->workers, file, &test, &decided, ruled_out));
        if (decided) continue;
        if (self->set->request->format->applies_tests && stored == test.column_count &&
            !file->later_test_count) {
            test.columns = places;
            given[file->request.scan.test_count++] = test;
        } else {
            file->later_tests[file->later_test_count++] = test;
        }
    }
    return NULL;
}

/* Each of the set's columns' place in the scan, or ICE__NONE. */
static ice_error *invert_columns(const set_scan *self, ice__arena *arena, size_t **out) {
    ICE__NEW(*out, arena, self->set->source.schema.count);
    for (size_t i = 0; i < self->set->source.schema.count; i++) (*out)[i] = ICE__NONE;
    for (size_t i = 0; i < self->scan->column_count; i++) (*out)[self->scan->columns[i]] = i;
    return NULL;
}

static ice_error *choose_files(set_scan *self, ice__run *run, const ice__stretch *stretches,
                               size_t count, ice__member **chosen) {
    const ice__fileset *set = self->set;
    size_t *scan_columns;
    ICE__TRY(invert_columns(self, &run->arena, &scan_columns));
    for (size_t i = 0; i < count; i++) {
        ice__member *member = set->members[stretches ? stretches[i].file : i];
        if (member->part.is_empty) continue;
        file_scan *file = &self->files[self->file_count];
        *file = (file_scan){.member = stretches ? stretches[i].file : i};
        bool ruled_out = false;
        ice__arena_mark mark = ice__arena_here(&run->workers->scratch);
        ICE__TRY(choose_columns(self, &run->arena, scan_columns, file));
        ICE__TRY(share_out_bounds(self, run, file, &ruled_out));
        ICE__TRY(share_out_tests(self, run, file, &ruled_out));
        ice__arena_rewind(&run->workers->scratch, mark);
        /* What was learnt of the whole file does not hold for a view of another size. */
        if (stretches && (stretches[i].start || stretches[i].end < ice__file_size(member->origin) ||
                          stretches[i].end != ice__file_size(set->source.files[file->member]))) {
            file->request.start = stretches[i].start;
            file->request.end = stretches[i].end;
        }
        if (!ruled_out) chosen[self->file_count++] = member;
    }
    return NULL;
}

static ice__reading reading_of_file(const ice__fileset *set, const file_scan *file) {
    const ice__format *format = set->request->format;
    const ice__member *member = set->members[file->member];
    if (!format->reading || member->part.is_empty) return (ice__reading){.is_firm = true};
    ice__reading reading = format->reading(&file->request);
    reading.is_divisible &= member->part.file == member->origin;
    return reading;
}

static ice_error *place_morsels(set_scan *self, ice__arena *arena) {
    ICE__NEW(self->stream.places, arena, self->stream.stream.morsel_count);
    for (file_scan *file = self->files; file < self->files + self->file_count; file++) {
        bool is_divisible = reading_of_file(self->set, file).is_divisible;
        ice__morsel_place *places = self->stream.places + file->first_morsel;
        for (size_t i = 0; i < file->stream->morsel_count; i++)
            places[i] = (ice__morsel_place){file->member, file->request.start,
                                            is_divisible ? 0 : UINT64_MAX};
        if (is_divisible) file->request.places = places;
    }
    return NULL;
}

static ice_error *open_files(const ice__fileset *set, ice__run *run, const ice__scan *scan,
                             const ice__stretch *stretches, size_t count, set_scan **out) {
    set_scan *self;
    ICE__NEW(self, &run->arena, 1);
    *self = (set_scan){{{0, read_morsel, finish}}, set, scan};
    ICE__NEW(self->files, &run->arena, count);
    ice__member **chosen = ice__arena_alloc(&run->arena, count, sizeof(void *));
    ICE__NEED(chosen);
    ICE__TRY(choose_files(self, run, stretches, count, chosen));
    ICE__TRY(ice__members_complete(run, chosen, self->file_count));
    for (size_t i = 0; i < self->file_count; i++) {
        file_scan *file = &self->files[i];
        ICE__TRY(set->request->format->scan(run, &file->request, &file->stream));
        file->first_morsel = self->stream.stream.morsel_count;
        self->stream.stream.morsel_count += file->stream->morsel_count;
    }
    *out = self;
    return NULL;
}

ice_error *ice__fileset_scan(ice__source *source, ice__run *run, const ice__scan *scan,
                             ice__stream **out) {
    set_scan *self;
    ICE__TRY(open_files((ice__fileset *)source, run, scan, NULL, source->file_count, &self));
    *out = &self->stream.stream;
    return NULL;
}

ice_error *ice__scan_stretches(ice__source *source, ice__run *run, const ice__scan *scan,
                               const ice__stretch *stretches, size_t count,
                               ice__stretch_stream **out) {
    set_scan *self;
    ICE__TRY(open_files((ice__fileset *)source, run, scan, stretches,
                        stretches ? count : source->file_count, &self));
    *out = &self->stream;
    return place_morsels(self, &run->arena);
}

void ice__divide_at_row_groups(ice__stretch_stream *stream) {
    if (stream->stream.read != read_morsel) return;
    const set_scan *self = (set_scan *)stream;
    const ice__format *format = self->set->request->format;
    for (size_t i = 0; format->place_morsels && i < self->file_count; i++)
        format->place_morsels(self->files[i].stream, stream->places + self->files[i].first_morsel);
}

void ice__morsel_stretches(const ice__source *source, const ice__stretch_stream *stream,
                           ice__stretch *out) {
    for (size_t i = 0; i < stream->stream.morsel_count; i++) {
        const ice__morsel_place *place = &stream->places[i];
        bool follows =
            i && place[-1].file == place->file && place[-1].stretch_start == place->stretch_start;
        uint64_t start = follows ? out[i - 1].end : place->stretch_start;
        out[i] = place->end == UINT64_MAX
                     ? (ice__stretch){place->file, 0, ice__file_size(source->files[place->file])}
                     : (ice__stretch){place->file, start, ICE__MAX(start, place->end)};
    }
}

ice_error *ice__readings_of(const ice__source *source, ice__arena *arena, const size_t *columns,
                            size_t column_count, ice__reading **out) {
    const ice__fileset *set = (const ice__fileset *)source;
    set_scan self = {.set = set, .scan = &(ice__scan){columns, column_count}};
    size_t *scan_columns;
    ICE__NEW(*out, arena, set->member_count);
    ICE__TRY(invert_columns(&self, arena, &scan_columns));
    ice__digest types = {0};
    for (size_t i = 0; i < column_count; i++)
        ice__schema_digest(&types, (ice__schema){&source->schema.fields[columns[i]], 1});
    for (size_t member = 0; member < set->member_count; member++) {
        ice__arena_mark mark = ice__arena_here(arena);
        file_scan file = {.member = member};
        if (!set->members[member]->part.is_empty)
            ICE__TRY(choose_columns(&self, arena, scan_columns, &file));
        ice__reading *reading = &(*out)[member];
        *reading = reading_of_file(set, &file);
        ice__digest_add(&reading->digest, types);
        if (file.places)
            ice__digest_bytes(&reading->digest, file.places, column_count * sizeof *file.places);
        for (size_t i = 0; i < column_count; i++) {
            if (columns[i] >= set->stored_count)
                ice__cell_digest(&reading->digest,
                                 &set->path_columns[columns[i] - set->stored_count], member);
        }
        ice__arena_rewind(arena, mark);
    }
    return NULL;
}

ice_error *ice__row_groups_of(const ice__source *source, size_t file, ice__arena *arena,
                              const size_t *columns, size_t column_count, ice__row_groups *out) {
    const ice__fileset *set = (const ice__fileset *)source;
    *out = (ice__row_groups){0};
    if (!set->request->format->row_groups || set->members[file]->part.is_empty) return NULL;
    set_scan self = {.set = set, .scan = &(ice__scan){columns, column_count}};
    file_scan chosen = {.member = file};
    size_t *scan_columns;
    ICE__TRY(invert_columns(&self, arena, &scan_columns));
    ICE__TRY(choose_columns(&self, arena, scan_columns, &chosen));
    return set->request->format->row_groups(&chosen.request, arena, out);
}

ice_error *ice__source_viewing(const ice__source *source, ice__arena *arena,
                               ice__file *const *views, ice__source **out) {
    ice__fileset *set = ice__arena_copy(arena, source, 1, sizeof *set);
    ICE__NEED(set);
    ICE__NEED(set->members =
                  ice__arena_copy(arena, set->members, set->member_count, sizeof(void *)));
    for (size_t i = 0; i < set->member_count; i++) {
        if (!views[i] || set->members[i]->part.file != set->members[i]->origin) continue;
        ICE__NEED(set->members[i] =
                      ice__arena_copy(arena, set->members[i], 1, sizeof(ice__member)));
        set->members[i]->origin = set->members[i]->part.file = views[i];
    }
    *out = &set->source;
    return NULL;
}
