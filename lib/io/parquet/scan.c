/* Cuts row groups into morsels, and reads them a batch at a time: first the columns that tests
 * need, and then the others, for the surviving rows alone. */
#include "io/parquet/scan.h"

#include "io/parquet/cursor.h"
#include "io/parquet/prune.h"
#include "io/parquet/row_groups.h"
#include "kernel/scalar/convert.h"

/* A page that straddles two morsels is decompressed twice, so morsels are long. */
#define LONGEST_MORSEL_IN_USUAL_ONES 4
#define MAX_MORSELS_A_GROUP 4096
/* Batches of very wide rows are cut short, to about this size. */
#define BATCH_BYTES (32 << 20)

typedef struct morsel {
    size_t group;
    ice__pq_row_range rows;
} morsel;

/* One worker's state, which serves all the files of a scan. If its next morsel lies further on in
 * the same row group, the cursors go on from where they are. */
typedef struct reader {
    ice__pq_workspace workspace;
    const struct file_scan *scan;
    const ice__pq_row_group *group;
    uint64_t reached;        /* the end of its last morsel there */
    ice__pq_cursor *cursors; /* for the leaves of the scan's columns */
    size_t cursor_capacity;
} reader;

typedef struct crew {
    size_t count;
    reader *readers[];
} crew;

typedef struct file_scan {
    ice__stream stream;
    const ice__part_scan *request;
    const ice__pq_file *file;
    crew *crew;
    morsel *morsels;
    size_t *first_cursors; /* of each column, and then their count */
    bool *needs_cast;      /* because other files gave the column a wider type */
} file_scan;

/* A batch in the making. */
typedef struct sieve {
    const file_scan *scan;
    reader *reader;
    uint64_t origin;
    ice__pq_selection wanted;
    ice__vector *columns; /* one has no type until it is read; it then has the wanted rows */
} sieve;

static const ice__pq_node *node_of(const file_scan *self, size_t column) {
    return &self->file->schema.root.children[self->request->scan.columns[column]];
}

/* ---- Batches --------------------------------------------------------------------------------- */

static ice_error *read_nested(const sieve *self, const ice__pq_node *node, ice__pq_cursor *cursors,
                              ice__vector *out) {
    const ice__pq_selection *wanted = &self->wanted;
    ICE__TRY(ice__pq_read_nested(node, cursors, self->origin + wanted->first, wanted->span, out));
    if (wanted->count == wanted->span) return NULL;
    uint32_t *picks;
    ICE__NEW(picks, &cursors->workspace->worker->scratch, wanted->count);
    for (size_t i = 0; i < wanted->count; i++) picks[i] = wanted->picks[i] - wanted->first;
    out->picks = picks;
    out->entry_count = wanted->span;
    return NULL;
}

static ice_error *read_column(sieve *self, size_t column) {
    ice__vector *out = &self->columns[column], stored;
    if (out->type) return NULL;
    const file_scan *scan = self->scan;
    const ice__pq_node *node = node_of(scan, column);
    ice__pq_cursor *cursors = self->reader->cursors + scan->first_cursors[column];
    ICE__TRY(node->children ? read_nested(self, node, cursors, out)
                            : ice__pq_read_flat(cursors, self->origin, &self->wanted, out));
    if (!scan->needs_cast[column]) return NULL;
    ice__pq_workspace *workspace = cursors->workspace;
    ice__arena *scratch = &workspace->worker->scratch;
    ICE__TRY(ice__vector_flatten(scratch, out, self->wanted.count, &stored));
    return ice__pq_cursor_locate(
        cursors, ice__cast_vector(scratch, workspace->isa, &stored, self->wanted.count,
                                  scan->request->typings[column].type, false, out));
}

/* Keeps some of the wanted rows, of which there is at least one. */
static ice_error *narrow(sieve *self, ice__arena *scratch, const uint32_t *kept, size_t count) {
    for (size_t i = 0; i < self->scan->request->scan.column_count; i++) {
        ice__vector *column = &self->columns[i];
        if (!column->type) continue;
        ice__batch one = {column, 1, self->wanted.count};
        ICE__TRY(ice__batch_pick(scratch, &one, kept, count, &one));
        *column = *one.columns;
    }
    const uint32_t *picks = kept;
    if (self->wanted.picks) {
        uint32_t *composed;
        ICE__NEW(composed, scratch, count);
        ice__gather(composed, self->wanted.picks, sizeof *composed, kept, count);
        picks = composed;
    }
    self->wanted = (ice__pq_selection){picks[count - 1] - picks[0] + 1, count, picks, picks[0]};
    return NULL;
}

static ice_error *apply_test(sieve *self, ice__worker *worker, const ice__row_test *test) {
    ice__vector *columns;
    uint32_t *kept;
    size_t rows = self->wanted.count, count = 0;
    ICE__NEW(columns, &worker->scratch, test->column_count);
    ICE__NEW(kept, &worker->scratch, rows + 64);
    for (size_t i = 0; i < test->column_count; i++) {
        ICE__TRY(read_column(self, test->columns[i]));
        columns[i] = self->columns[test->columns[i]];
    }
    ICE__TRY(
        test->select(test, worker, &(ice__batch){columns, test->column_count, rows}, kept, &count));
    if (!count) self->wanted.count = 0;
    return count && count < rows ? narrow(self, &worker->scratch, kept, count) : NULL;
}

static ice_error *read_batch(sieve *self, ice__worker *worker, ice__consumer *out) {
    const ice__scan *scan = &self->scan->request->scan;
    ICE__NEW_ZEROED(self->columns, &worker->scratch, scan->column_count);
    for (size_t i = 0; i < scan->test_count; i++) {
        ICE__TRY(apply_test(self, worker, &scan->tests[i]));
        if (!self->wanted.count) return NULL;
    }
    for (size_t i = 0; i < scan->column_count; i++) ICE__TRY(read_column(self, i));
    return out->push(out, worker,
                     &(ice__batch){self->columns, scan->column_count, self->wanted.count});
}

/* ---- Morsels --------------------------------------------------------------------------------- */

static size_t cursor_count(const file_scan *self) {
    return self->first_cursors[self->request->scan.column_count];
}

static size_t rows_a_batch(const file_scan *self, const reader *own, size_t most) {
    double bytes = 1;
    for (size_t i = 0; i < cursor_count(self); i++)
        bytes += (double)ICE__MAX(own->cursors[i].chunk->uncompressed_bytes, 0);
    double rows = BATCH_BYTES / bytes * (double)own->group->rows + 1;
    return rows < (double)most ? (size_t)rows : most;
}

static ice_error *read_rows(const file_scan *self, reader *own, uint64_t start, uint64_t end,
                            ice__consumer *out) {
    ice__worker *worker = own->workspace.worker;
    size_t step = rows_a_batch(self, own, worker->run->settings.batch_rows);
    ice__arena_mark mark = ice__arena_here(&worker->scratch);
    for (; start < end; start += step) {
        sieve batch = {self, own, start, ice__pq_all(ICE__MIN(step, end - start))};
        ICE__TRY(read_batch(&batch, worker, out));
        ice__arena_rewind(&worker->scratch, mark);
        ICE__TRY(ice__poll(worker));
    }
    return NULL;
}

static ice_error *enter_group(const file_scan *self, ice__worker *worker, const morsel *piece) {
    size_t group = piece->group;
    const ice__settings *settings = &worker->run->settings;
    reader **slot = &self->crew->readers[worker->index];
    if (!*slot) {
        ICE__NEED(*slot = ice__alloc_zeroed(settings->memory, 1, sizeof **slot));
        (*slot)->workspace.worker = worker;
        (*slot)->workspace.isa = settings->isa;
        (*slot)->workspace.kernels = ICE__FOR_ISA(ice__pq_decoders, settings->isa);
    }
    reader *own = *slot;
    bool goes_on = own->scan == self && own->group == &self->file->footer.groups.items[group] &&
                   piece->rows.start >= own->reached;
    own->reached = piece->rows.end;
    if (goes_on) return NULL;
    size_t ready = own->cursor_capacity;
    ICE__TRY(
        ICE__RESERVE(settings->memory, own->cursors, own->cursor_capacity, cursor_count(self)));
    for (; ready < own->cursor_capacity; ready++) own->cursors[ready] = (ice__pq_cursor){0};
    own->scan = self;
    own->group = &self->file->footer.groups.items[group];
    for (size_t i = 0; i < self->request->scan.column_count; i++) {
        const ice__pq_node *node = node_of(self, i);
        for (size_t j = 0; j < node->leaf_count; j++)
            ice__pq_cursor_start(&own->cursors[self->first_cursors[i] + j], &own->workspace,
                                 self->file, group, node->first_leaf + j);
    }
    return NULL;
}

static ice_error *read_morsel(ice__stream *stream, ice__worker *worker, size_t index,
                              ice__consumer *out) {
    const file_scan *self = (file_scan *)stream;
    const morsel *piece = &self->morsels[index];
    ice__pq_row_range *gaps, rows = piece->rows;
    size_t gap_count;
    ICE__TRY(
        ice__pq_rows_ruled_out(self->request, piece->group, &worker->scratch, &gaps, &gap_count));
    ICE__TRY(enter_group(self, worker, piece));
    reader *own = self->crew->readers[worker->index];
    for (size_t i = 0; i < gap_count && gaps[i].start < rows.end; i++) {
        if (rows.start < gaps[i].start)
            ICE__TRY(read_rows(self, own, rows.start, gaps[i].start, out));
        rows.start = ICE__MAX(rows.start, gaps[i].end);
    }
    ICE__TRY(read_rows(self, own, rows.start, rows.end, out));
    for (size_t i = 0; i < cursor_count(self); i++) {
        worker->run->bytes_parsed += own->cursors[i].pages.bytes_read;
        own->cursors[i].pages.bytes_read = 0;
    }
    return NULL;
}

static void dismiss(void *object) {
    crew *self = object;
    for (size_t i = 0; i < self->count; i++) {
        reader *own = self->readers[i];
        if (!own) continue;
        for (size_t j = 0; j < own->cursor_capacity; j++) ice__pq_cursor_free(&own->cursors[j]);
        ice__pq_codecs_free(&own->workspace.codecs);
        ice__free(own->cursors);
        ice__free(own);
        self->readers[i] = NULL;
    }
}

static void finish(ice__stream *stream) { dismiss(((file_scan *)stream)->crew); }

/* ---- Planning -------------------------------------------------------------------------------- */

/* Into how many morsels to cut a row group that is one of `groups`. */
static size_t pieces_of(const file_scan *self, const ice__run *run, uint64_t rows, size_t groups) {
    /* Each thread would fetch the pages anew. */
    if (self->file->is_remote) return 1;
    size_t usual = ice__morsel_rows(run);
    size_t for_size = ice__ceil_div(rows, usual * LONGEST_MORSEL_IN_USUAL_ONES);
    size_t for_threads =
        ice__ceil_div(run->settings.threads, groups * self->request->part->file_count);
    return ICE__MIN(ICE__MAX(for_size, ICE__MIN(for_threads, rows * 2 / usual)),
                    MAX_MORSELS_A_GROUP);
}

static ice_error *plan_morsels(file_scan *self, ice__run *run) {
    const ice__pq_footer *footer = &self->file->footer;
    size_t *groups, group_count = 0, total = 0;
    ICE__NEW(groups, &run->arena, footer->groups.count);
    for (size_t i = 0; i < footer->groups.count; i++)
        if (footer->groups.items[i].rows && ice__pq_group_is_wanted(self->request, i) &&
            ice__pq_group_may_match(self->request, i, &run->workers->scratch))
            groups[group_count++] = i;
    for (size_t i = 0; i < group_count; i++)
        total += pieces_of(self, run, (uint64_t)footer->groups.items[groups[i]].rows, group_count);
    ICE__NEW(self->morsels, &run->arena, total);
    for (size_t i = 0; i < group_count; i++) {
        uint64_t rows = (uint64_t)footer->groups.items[groups[i]].rows;
        for (size_t j = 0, pieces = pieces_of(self, run, rows, group_count); j < pieces; j++)
            self->morsels[self->stream.morsel_count++] =
                (morsel){groups[i], {rows * j / pieces, rows * (j + 1) / pieces}};
    }
    return NULL;
}

ice_error *ice__pq_scan(ice__run *run, const ice__part_scan *request, ice__stream **out) {
    if (!*request->shared) {
        size_t threads = run->settings.threads;
        crew *fresh = ice__arena_zeroed(&run->arena, 1, sizeof(crew) + threads * sizeof(reader *));
        ICE__NEED(*request->shared = fresh);
        fresh->count = threads;
        ICE__TRY(ice__arena_defer(&run->arena, dismiss, fresh));
    }
    file_scan *self;
    size_t count = request->scan.column_count;
    ICE__NEW(self, &run->arena, 1);
    *self = (file_scan){{0, read_morsel, finish}, request, request->part->state, *request->shared};
    ICE__NEW_ZEROED(self->first_cursors, &run->arena, count + 1);
    ICE__NEW(self->needs_cast, &run->arena, count);
    for (size_t i = 0; i < count; i++) {
        self->first_cursors[i + 1] = self->first_cursors[i] + node_of(self, i)->leaf_count;
        self->needs_cast[i] = !ice__type_equal(node_of(self, i)->type, request->typings[i].type);
    }
    *out = &self->stream;
    return plan_morsels(self, run);
}

void ice__pq_place_morsels(const ice__stream *stream, ice__morsel_place *places) {
    const file_scan *self = (const file_scan *)stream;
    if (!ice__pq_divides(self->file)) return;
    uint64_t end = self->request->end ? self->request->end : ice__file_size(self->file->file);
    for (size_t i = stream->morsel_count; i-- > 0;) {
        places[i].end = end;
        if (i && self->morsels[i - 1].group != self->morsels[i].group)
            end = ice__pq_group_start(self->file, self->morsels[i].group);
    }
}
