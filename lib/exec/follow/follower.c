#include "exec/follow/follower.h"

#include <stdlib.h>

#include "exec/follow/pieces.h"

/* The copies of rows take at most this, and an eighth of the memory limit. */
#define MOST_KEPT_BYTES ((size_t)256 << 20)
/* Appends join the piece before them up to this size, so that a log has few pieces to hash. */
#define SMALL_PIECE_BYTES ((uint64_t)256 << 10)
/* Copies of appends are merged up to this many rows, or a line would cost a kilobyte to keep. */
#define MOST_MERGED_ROWS 1024
/* A row's position is its file's place, and then about where in the file it is. */
#define POSITION_BITS 40

struct ice__follower {
    ice__view *view;
    size_t input;
    bool needs_positions;
    ice__arena arena;
    ice__schema schema; /* the columns that the view needs */
    size_t *places;     /* of those among the input's */
    size_t input_width;

    ice__source *latest;
    ice__source *pushed; /* the files whose rows the view has; NULL at first */
    ice__pieces pieces;
    size_t kept_bytes;
    ice__memory *memory; /* of the copies */

    /* The transaction. */
    bool is_pushing;
    ice__pieces next;
    ice__piece_rows **parsed; /* those that were freed are NULL */
    size_t parsed_count;
};

static ice_error *choose_columns(ice__follower *self, ice__schema all, const bool *needed) {
    ice__field *fields = NULL;
    ICE__NEW(fields, &self->arena, all.count);
    ICE__NEW(self->places, &self->arena, all.count);
    self->schema.fields = fields;
    for (size_t i = 0; i < all.count; i++) {
        if (!needed[i]) continue;
        self->places[self->schema.count] = i;
        fields[self->schema.count++] = all.fields[i];
    }
    return NULL;
}

ice_error *ice__follower_create(ice__source *source, ice__view *view, size_t input,
                                ice__follower **out) {
    ice__view_needs needs = ice__view_needs_of(view, input);
    ICE__NEED(*out = ice__alloc(NULL, 1, sizeof **out));
    **out = (ice__follower){view, input, needs.positions, .input_width = source->schema.count,
                            .latest = ice__source_retain(source)};
    return choose_columns(*out, source->schema, needs.columns);
}

static void free_rows(ice__piece_rows *copy) {
    if (!copy) return;
    ice__rows_free(&copy->rows);
    ice__free(copy->offsets);
    ice__free(copy);
}

static ice_error *new_copy(const ice__follower *self, ice__piece_rows **out) {
    ICE__NEED(*out = ice__alloc_zeroed(NULL, 1, sizeof **out));
    return ice__rows_init(&(*out)->rows, self->memory, self->schema);
}

static size_t bytes_of(const ice__follower *self, const ice__piece_rows *copy) {
    return ice__rows_bytes(&copy->rows) + ice__block_size(copy->offsets) +
           (self->schema.count + 1) * 2 * sizeof(ice__column);
}

static uint64_t offset_of(const ice__piece_rows *copy, size_t row) {
    return copy->offset + (copy->offsets ? copy->offsets[row] : row);
}

/* Makes one copy of the first two in a list. */
static ice_error *merge_pair(const ice__follower *self, const ice__piece_rows *first, size_t rows,
                             ice__piece_rows **out) {
    ICE__TRY(new_copy(self, out));
    ice__piece_rows *both = *out;
    ICE__TRY(ice__rows_reserve(&both->rows, rows));
    if (self->needs_positions)
        ICE__NEED(both->offsets = ice__alloc(self->memory, rows, sizeof *both->offsets));
    both->next = first->next->next;
    for (const ice__piece_rows *part = first; part != both->next; part = part->next) {
        for (size_t i = 0; both->offsets && i < part->rows.batch.rows; i++)
            both->offsets[both->rows.batch.rows + i] = offset_of(part, i);
        ICE__TRY(ice__rows_append(&both->rows, &part->rows.batch));
    }
    return NULL;
}

/* Copies of like size merge as a counter carries, so no row is moved often. Failing does no harm.
 */
static void merge_small_copies(const ice__follower *self, ice__piece *piece) {
    for (ice__piece_rows *first = piece->rows; first && first->next; first = piece->rows) {
        size_t newer = first->rows.batch.rows, older = first->next->rows.batch.rows;
        if (older >= 2 * newer || older + newer > MOST_MERGED_ROWS) return;
        ice__piece_rows *both = NULL;
        ice_error *error = merge_pair(self, first, older + newer, &both);
        if (error) {
            ice_error_free(error);
            free_rows(both);
            return;
        }
        piece->kept_bytes +=
            bytes_of(self, both) - bytes_of(self, first) - bytes_of(self, first->next);
        piece->rows = both;
        free_rows(first->next);
        free_rows(first);
    }
}

static void free_rows_of(const ice__piece *piece) {
    for (ice__piece_rows *copy = piece->rows, *next = NULL; copy; copy = next) {
        next = copy->next;
        free_rows(copy);
    }
}

void ice__follower_conclude(ice__follower *self, bool committed) {
    if (!self->is_pushing) return;
    if (committed) {
        for (size_t i = 0; i < self->pieces.count; i++)
            if (!self->pieces.items[i].is_found) free_rows_of(&self->pieces.items[i]);
        ice__pieces old = self->pieces;
        self->pieces = self->next;
        self->next = old;
        ice__source_release(self->pushed);
        self->pushed = ice__source_retain(self->latest);
    }
    for (size_t i = 0; !committed && i < self->parsed_count; i++) free_rows(self->parsed[i]);
    ice__free(self->parsed);
    self->parsed = NULL;
    self->next.count = self->parsed_count = self->kept_bytes = 0;
    for (size_t i = 0; i < self->pieces.count; i++) {
        if (committed) merge_small_copies(self, &self->pieces.items[i]);
        self->pieces.items[i].is_found = false;
        self->kept_bytes += self->pieces.items[i].kept_bytes;
    }
    self->is_pushing = false;
}

void ice__follower_destroy(ice__follower *self) {
    if (!self) return;
    ice__follower_conclude(self, false);
    for (size_t i = 0; i < self->pieces.count; i++) free_rows_of(&self->pieces.items[i]);
    ice__free(self->pieces.items);
    ice__free(self->next.items);
    ice__source_release(self->pushed);
    ice__source_release(self->latest);
    ice__arena_free(&self->arena);
    ice__free(self);
}

ice__source *ice__follower_source(const ice__follower *self) { return self->latest; }

static void take_source(ice__follower *self, ice__source *newer) {
    if (!newer) return;
    ice__source_release(self->latest);
    self->latest = newer;
}

ice_error *ice__follower_look(ice__follower *self, ice__run *run, bool whole_lines) {
    ice__source *newer = NULL;
    ICE__TRY(ice__refresh_followed(self->latest, run, whole_lines, &newer));
    take_source(self, newer);
    return NULL;
}

void ice__follower_explain(const ice__follower *self, ice__buffer *out) {
    size_t kept = 0;
    for (size_t i = 0; i < self->pieces.count; i++) kept += self->pieces.items[i].is_kept;
    ice__buffer_format(
        out, "Follows %s: %zu of its %zu pieces are kept to be taken back, in %zu bytes\n",
        self->latest->description, kept, self->pieces.count, self->kept_bytes);
}

/* ---- Pushing rows ---------------------------------------------------------------------------- */

static ice_error *push_copy(const ice__follower *self, ice__arena *scratch,
                            const ice__piece_rows *copy, int64_t weight, uint64_t position) {
    const ice__batch *rows = &copy->rows.batch;
    ice__arena_mark mark = ice__arena_here(scratch);
    ice__vector *columns = NULL;
    int64_t *weights = NULL, *positions = NULL;
    ICE__NEW_ZEROED(columns, scratch, self->input_width);
    if (weight != 1) ICE__NEW(weights, scratch, rows->rows);
    if (self->needs_positions) ICE__NEW(positions, scratch, rows->rows);
    for (size_t i = 0; i < self->schema.count; i++) columns[self->places[i]] = rows->columns[i];
    for (size_t i = 0; weights && i < rows->rows; i++) weights[i] = weight;
    for (size_t i = 0; positions && i < rows->rows; i++)
        positions[i] = (int64_t)(position + offset_of(copy, i));
    ice__delta change = {{columns, self->input_width, rows->rows}, weights};
    if (rows->rows) ICE__TRY(ice__view_push(self->view, self->input, &change, positions));
    ice__arena_rewind(scratch, mark);
    return NULL;
}

static uint64_t position_of(ice__stretch at) {
    return ((uint64_t)at.file << POSITION_BITS) + at.start;
}

static ice_error *push_piece(const ice__follower *self, ice__run *run, const ice__piece *piece,
                             ice__stretch at, int64_t weight) {
    for (const ice__piece_rows *copy = piece->rows; copy; copy = copy->next)
        ICE__TRY(push_copy(self, &run->workers->scratch, copy, weight, position_of(at)));
    return NULL;
}

static bool must_leave(const ice__follower *self, const ice__piece *piece) {
    return !piece->is_found ||
           (self->needs_positions && position_of(piece->found) != position_of(piece->at));
}

static ice_error *add_piece(ice__pieces *pieces, ice__piece piece) {
    ICE__TRY(ICE__RESERVE(NULL, pieces->items, pieces->capacity, pieces->count + 1));
    pieces->items[pieces->count++] = piece;
    return NULL;
}

static int compare_pieces(const void *a, const void *b) {
    ice__stretch x = ((const ice__piece *)a)->at, y = ((const ice__piece *)b)->at;
    if (x.file != y.file) return x.file < y.file ? -1 : 1;
    return (x.start > y.start) - (x.start < y.start);
}

static void sort_pieces(ice__pieces pieces) {
    if (pieces.count) qsort(pieces.items, pieces.count, sizeof *pieces.items, compare_pieces);
}

/* Takes back the rows that have gone, moves those whose order matters, and lists the rest. */
static ice_error *carry_over(ice__follower *self, ice__run *run, ice__followed *out) {
    const ice__piece *first = self->pieces.items;
    size_t count = self->pieces.count;
    for (size_t i = 0; i < count; i++)
        if (must_leave(self, &first[i]) && !first[i].is_kept) *out = ICE__FILES_LOST;
    if (*out == ICE__FILES_LOST) return NULL;
    for (size_t i = 0; i < count; i++)
        if (must_leave(self, &first[i]))
            ICE__TRY(push_piece(self, run, &first[i], first[i].at, -1));
    for (size_t i = 0; i < count; i++) {
        ice__piece piece = first[i];
        if (!piece.is_found) {
            self->kept_bytes -= piece.kept_bytes;
            continue;
        }
        if (must_leave(self, &piece)) ICE__TRY(push_piece(self, run, &piece, piece.found, 1));
        piece.at = piece.found;
        ICE__TRY(add_piece(&self->next, piece));
    }
    sort_pieces(self->next);
    return NULL;
}

/* ---- Parsing --------------------------------------------------------------------------------- */

typedef struct parser {
    ice__sink sink;
    ice__follower *follower;
    ice__run *run;
    ice__scan scan;
    size_t *order; /* for each needed column, its place in the scan */
    ice__reading *readings;
    ice__stretch *missing;
    size_t missing_count;
    uint64_t rows_in_file; /* so far, of one that cannot be divided */
} parser;

/* Marks the needed columns among the latest source's, and says whether they are as they were. */
static ice_error *find_columns(parser *self, bool **wanted, bool *fit) {
    ice__schema needed = self->follower->schema, all = self->follower->latest->schema;
    ICE__NEW_ZEROED(*wanted, &self->run->arena, all.count);
    *fit = true;
    for (size_t i = 0; i < needed.count; i++) {
        size_t column = ice__schema_find(all, needed.fields[i].name);
        if (column != ICE__NONE) (*wanted)[column] = true;
        *fit &=
            column != ICE__NONE && ice__type_equal(all.fields[column].type, needed.fields[i].type);
    }
    return NULL;
}

static ice_error *plan_scan(parser *self, bool *fit) {
    ice__follower *follower = self->follower;
    bool *wanted = NULL;
    ICE__TRY(find_columns(self, &wanted, fit));
    if (!*fit && follower->latest->schema.count) {
        /* A sample may have missed what an earlier reading of the whole file found. */
        ice__source *settled = NULL;
        ICE__TRY(follower->latest->methods->confirm(follower->latest, self->run, wanted, &settled));
        take_source(follower, settled);
        ICE__TRY(find_columns(self, &wanted, fit));
    }
    if (!*fit) return NULL;
    ice__schema all = follower->latest->schema;
    size_t *columns = NULL;
    ICE__NEW(columns, &self->run->arena, follower->schema.count);
    ICE__NEW(self->order, &self->run->arena, follower->schema.count);
    self->scan.columns = columns;
    for (size_t i = 0; i < all.count; i++) {
        if (!wanted[i]) continue;
        self->order[ice__schema_find(follower->schema, all.fields[i].name)] =
            self->scan.column_count;
        columns[self->scan.column_count++] = i;
    }
    return ice__readings_of(follower->latest, &self->run->arena, columns, self->scan.column_count,
                            &self->readings);
}

/* Lists what the pieces leave of the files, and says whether any of it comes before a piece. */
static ice_error *find_missing(parser *self, bool *has_gaps) {
    const ice__source *source = self->follower->latest;
    ice__pieces held = self->follower->next;
    ICE__NEW(self->missing, &self->run->arena, source->file_count + held.count);
    for (size_t file = 0, next = 0; file < source->file_count; file++) {
        uint64_t from = 0, size = ice__file_size(source->files[file]);
        for (; next < held.count && held.items[next].at.file == file; next++) {
            ice__stretch at = held.items[next].at;
            if (from < at.start)
                self->missing[self->missing_count++] = (ice__stretch){file, from, at.start};
            *has_gaps |= from < at.start;
            from = at.end;
        }
        if (from < size) self->missing[self->missing_count++] = (ice__stretch){file, from, size};
    }
    return NULL;
}

static ice_error *copy_rows(ice__consumer *consumer, ice__worker *worker, const ice__batch *batch) {
    const parser *self = (parser *)consumer;
    ice__vector *columns = NULL;
    ICE__NEW(columns, &worker->scratch, batch->column_count);
    for (size_t i = 0; i < batch->column_count; i++) columns[i] = batch->columns[self->order[i]];
    return ice__rows_append(&self->follower->parsed[worker->task]->rows,
                            &(ice__batch){columns, batch->column_count, batch->rows});
}

static bool has_room(const parser *self, size_t bytes) {
    const ice__memory *memory = self->run->settings.memory;
    return self->follower->kept_bytes + bytes <=
               ICE__MIN(MOST_KEPT_BYTES, ice__memory_limit(memory) / 8) &&
           !ice__memory_tight(memory, 0);
}

/* Pushes a morsel's rows, and makes it a piece. The morsels of a file that cannot be divided are
 * pieces with one place, until they are joined. */
static ice_error *take_morsel(parser *self, size_t morsel, ice__stretch at, bool starts_file) {
    ice__follower *follower = self->follower;
    ice__piece_rows **copy = &follower->parsed[morsel];
    const ice__reading *reading = &self->readings[at.file];
    if (starts_file) self->rows_in_file = 0;
    (*copy)->offset = reading->is_divisible ? 0 : self->rows_in_file;
    self->rows_in_file += (*copy)->rows.batch.rows;
    ICE__TRY(push_copy(follower, &self->run->workers->scratch, *copy, 1, position_of(at)));

    ice__piece piece = {at, .reading = reading->digest};
    size_t bytes = bytes_of(follower, *copy);
    if (reading->is_divisible)
        ICE__TRY(ice__line_ends_at(follower->latest->files[at.file], at.end, &piece.is_closed));
    /* A line that is not finished is sure to be taken back. */
    piece.is_kept = !(*copy)->rows.batch.rows || has_room(self, bytes) ||
                    (reading->is_divisible && !piece.is_closed);
    if (piece.is_kept && (*copy)->rows.batch.rows) {
        piece.rows = *copy;
        follower->kept_bytes += piece.kept_bytes = bytes;
    } else {
        free_rows(*copy);
        *copy = NULL;
    }
    return at.start < at.end ? add_piece(&follower->next, piece) : NULL;
}

static ice_error *parse_missing(parser *self) {
    ice__follower *follower = self->follower;
    ice__run *run = self->run;
    ice__stretch_stream *stream = NULL;
    ice__stretch *places = NULL;
    ICE__TRY(ice__scan_stretches(follower->latest, run, &self->scan, self->missing,
                                 self->missing_count, &stream));
    size_t count = stream->stream.morsel_count, round = run->settings.threads * 4;
    ICE__NEW(places, &run->arena, count);
    ICE__NEED(follower->parsed = ice__alloc_zeroed(NULL, count, sizeof(void *)));
    follower->parsed_count = count;
    for (size_t first = 0; first < count; first += round) {
        size_t end = ICE__MIN(first + round, count);
        for (size_t i = first; i < end; i++) ICE__TRY(new_copy(follower, &follower->parsed[i]));
        ICE__TRY(ice__drain_range(run, &stream->stream, first, end, &self->sink));
        ice__morsel_stretches(follower->latest, stream, places);
        for (size_t i = first; i < end; i++)
            ICE__TRY(take_morsel(self, i, places[i], !i || places[i - 1].file != places[i].file));
    }
    ice__stream_finish(&stream->stream);
    return NULL;
}

static bool joins(const ice__piece *piece, const ice__piece *next) {
    if (piece->at.file != next->at.file || next->is_hashed) return false;
    if (piece->at.start == next->at.start) return true;
    return piece->at.end == next->at.start && next->is_closed && piece->is_kept == next->is_kept &&
           next->at.end - piece->at.start <= SMALL_PIECE_BYTES;
}

/* New rows go before old ones in a piece's list, so an abandoned transaction has changed none. */
static void join_pieces(ice__pieces *pieces) {
    size_t count = 0;
    for (size_t i = 0; i < pieces->count; i++) {
        ice__piece next = pieces->items[i];
        if (!count || !joins(&pieces->items[count - 1], &next)) {
            pieces->items[count++] = next;
            continue;
        }
        ice__piece *piece = &pieces->items[count - 1];
        if (next.rows) {
            next.rows->offset += next.at.start - piece->at.start;
            next.rows->next = piece->rows;
            piece->rows = next.rows;
        }
        piece->at.end = next.at.end;
        piece->kept_bytes += next.kept_bytes;
        piece->is_kept &= next.is_kept;
        piece->is_hashed = false;
    }
    pieces->count = count;
}

typedef struct row_finder {
    ice__sink sink;
    bool found;
} row_finder;

static ice_error *note_rows(ice__consumer *consumer, ice__worker *worker, const ice__batch *batch) {
    (void)worker, (void)batch;
    ((row_finder *)consumer)->found = true;
    return NULL;
}

static ice_error *look_for_rows(ice__source *source, ice__run *run, bool *out) {
    static const ice__scan no_columns = {0};
    row_finder finder = {{{note_rows}}};
    ice__stream *rows = NULL;
    ICE__TRY(source->methods->scan(source, run, &no_columns, &rows));
    for (size_t i = 0; !finder.found && i < rows->morsel_count; i++)
        ICE__TRY(ice__drain_range(run, rows, i, i + 1, &finder.sink));
    *out = finder.found;
    return NULL;
}

ice_error *ice__follower_push(ice__follower *self, ice__run *run, ice__followed *out) {
    if (self->latest == self->pushed) return NULL;
    *out = ICE__FILES_FOLLOWED;
    self->is_pushing = true;
    self->memory = run->settings.memory;
    parser reader = {{{copy_rows}}, self, run};
    bool fit = false, has_gaps = false;
    ICE__TRY(plan_scan(&reader, &fit));
    if (!fit) {
        /* A log that has just been rotated has no rows to give it columns or types. */
        bool has_rows = false;
        ICE__TRY(look_for_rows(self->latest, run, &has_rows));
        if (!has_rows) return carry_over(self, run, out);
        *out = ICE__FILES_LOST;
    }
    if (fit && self->pushed)
        ICE__TRY(ice__pieces_match(run, self->pieces, self->pushed, self->latest, reader.readings));
    if (fit) ICE__TRY(carry_over(self, run, out));
    if (*out == ICE__FILES_LOST) return NULL;
    ICE__TRY(find_missing(&reader, &has_gaps));
    ice_error *error = reader.missing_count ? parse_missing(&reader) : NULL;
    if (has_gaps && ice_error_status(error) == ICE_MALFORMED) {
        /* An edit may have opened a quote, so that a piece no longer starts with a record. */
        ice_error_free(error);
        *out = ICE__FILES_LOST;
        return NULL;
    }
    if (error) return error;
    sort_pieces(self->next);
    join_pieces(&self->next);
    return ice__pieces_hash(run, self->next, self->latest);
}
