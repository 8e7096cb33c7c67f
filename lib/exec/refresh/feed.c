#include "exec/refresh/feed.h"

#include "kernel/masks.h"
#include "plan/function.h"

/* A long stretch is cut into at most this many segments. */
#define MOST_CUTS 64

typedef struct feed_stream {
    ice__stream stream;
    ice__feed *feed;
    bool segmented;
} feed_stream;

typedef struct tagger {
    ice__consumer consumer;
    const feed_stream *stream;
    int64_t segment;
    size_t rows;
    ice__consumer *out;
} tagger;

static ice_error *tag_batch(ice__consumer *consumer, ice__worker *worker, const ice__batch *batch) {
    tagger *self = (tagger *)consumer;
    self->rows += batch->rows;
    if (!self->stream->segmented) return self->out->push(self->out, worker, batch);
    ice__vector *columns = NULL;
    ICE__NEW(columns, &worker->scratch, batch->column_count + 1);
    for (size_t i = 0; i < batch->column_count; i++) columns[i] = batch->columns[i];
    ICE__TRY(ice__vector_repeat(&worker->scratch, &(ice__vector){ICE__TYPE(INT64), &self->segment},
                                0, batch->rows, &columns[batch->column_count]));
    return self->out->push(self->out, worker,
                           &(ice__batch){columns, batch->column_count + 1, batch->rows});
}

static ice_error *read_morsel(ice__stream *stream, ice__worker *worker, size_t morsel,
                              ice__consumer *out) {
    ice__feed *feed = ((feed_stream *)stream)->feed;
    size_t tag = feed->cutoff ? morsel : feed->segments[morsel];
    tagger through = {{tag_batch}, (feed_stream *)stream, (int64_t)tag, .out = out};
    ICE__TRY(feed->stream->stream.read(&feed->stream->stream, worker, morsel, &through.consumer));
    feed->rows_read += through.rows;
    feed->morsels_read++;
    return NULL;
}

static void finish(ice__stream *stream) {
    ice__stream_finish(&((feed_stream *)stream)->feed->stream->stream);
}

static bool opens_stretch(const ice__morsel_place *place) {
    return place[-1].file != place->file || place[-1].stretch_start != place->stretch_start;
}

/* Morsels of one row group, or of a file that cannot be divided, have one end. */
static bool may_cut_before(const ice__morsel_place *place) {
    return opens_stretch(place) || !place->end || place->end != place[-1].end;
}

/* Each stretch starts a segment if there are enough to go round, and long ones are cut. A segment
 * never spans what is held, unless there is only one. */
static void number_segments(ice__feed *feed) {
    const ice__morsel_place *places = feed->stream->places;
    size_t count = feed->stream->stream.morsel_count, stretches = 1;
    for (size_t i = 1; i < count; i++) stretches += opens_stretch(&places[i]);
    bool by_stretch = stretches <= feed->most_segments / 2;
    size_t longest =
        ice__ceil_div(count, ICE__MAX(ICE__MIN(feed->most_segments / 2, MOST_CUTS), 1));
    for (size_t i = 0, segment = feed->first_segment, length = 0; i < count; i++, length++) {
        if (i && ((by_stretch && opens_stretch(&places[i])) ||
                  (length >= longest && may_cut_before(&places[i])))) {
            segment++;
            length = 0;
        }
        feed->segments[i] = segment;
    }
}

static ice_error *prepare_cutoff(const ice__feed *feed, ice__arena *arena) {
    ice__moving_cutoff *cutoff = feed->cutoff;
    size_t count = feed->stream->stream.morsel_count;
    ICE__NEW_ZEROED(cutoff->repeats, arena, count);
    ICE__NEW_ZEROED(cutoff->has_hidden, arena, count);
    const ice__stretch *gap = feed->missing.items;
    for (size_t i = 0; cutoff->is_repeated && i < count; i++) {
        const ice__morsel_place *place = &feed->stream->places[i];
        while (gap->file != place->file || gap->start != place->stretch_start) gap++;
        cutoff->repeats[i] = cutoff->is_repeated[gap - feed->missing.items];
    }
    return NULL;
}

static ice_error *open_sample(ice__feed *feed, ice__run *run, const ice__scan *scan) {
    return ice__scan_stretches(feed->scanned.source, run, scan, feed->missing.items,
                               ICE__MIN(feed->missing.count, 1), &feed->stream);
}

static ice_error *open_missing(ice__feed *feed, const ice__scan *scan) {
    ice__source *view = feed->scanned.source;
    uint64_t stored = 0;
    bool is_whole = !feed->held.count && !(feed->cutoff && feed->cutoff->is_repeated);
    feed->stand_in.gaps = is_whole ? NULL : &feed->missing;
    if (feed->parity) ICE__TRY(ice__parity_watch(feed->parity, view, feed->missing, &view));
    ICE__TRY(ice__stand_in_scan(&feed->stand_in, view, scan,
                                feed->is_shared ? &feed->scanned : NULL, &feed->stream, &stored));
    if (stored && !feed->needs_parity) feed->parity = NULL;
    return feed->parity ? ice__parity_begin(feed->parity, feed->stream->stream.morsel_count) : NULL;
}

static ice_error *scan_feed(ice__source *source, ice__run *run, const ice__scan *scan,
                            ice__stream **out) {
    ice__feed *feed = (ice__feed *)source;
    feed_stream *self = NULL;
    ice__scan *own = ice__arena_copy(&run->arena, scan, 1, sizeof *own);
    ICE__NEED(own);
    ICE__NEW(self, &run->arena, 1);
    bool segmented = scan->column_count &&
                     scan->columns[scan->column_count - 1] == feed->scanned.source->schema.count;
    own->column_count -= segmented;
    ICE__TRY(feed->samples ? open_sample(feed, run, own) : open_missing(feed, own));
    ice__divide_at_row_groups(feed->stream);
    size_t count = feed->stream->stream.morsel_count;
    ICE__NEW(feed->segments, &run->arena, count);
    number_segments(feed);
    if (feed->cutoff) ICE__TRY(prepare_cutoff(feed, &run->arena));
    feed->morsels_read = feed->rows_read = 0;
    *self =
        (feed_stream){{feed->samples ? ICE__MIN(count, feed->samples) : count, read_morsel, finish},
                      feed,
                      segmented};
    *out = &self->stream;
    return NULL;
}

void ice__feed_init(ice__feed *feed, ice__reuse *reuse, const ice__node *scan, bool is_shared) {
    *feed = (ice__feed){.scanned = {scan->source, scan->columns, scan->column_count},
                        .is_shared = is_shared && !scan->source->methods->cheap_to_rescan};
    ice__stand_in_init(&feed->stand_in, reuse, scan->source, scan_feed);
    /* Two feeds of one source number their segments apart, so they must not be taken for one. */
    ice__digest_add(&feed->stand_in.source.identity, ice__memo_key(feed));
}

ice_error *ice__feed_scan(ice__feed *feed, const ice__planner *planner, bool segmented,
                          const ice__node **out) {
    const ice__source *original = feed->scanned.source;
    ice__schema schema = original->schema;
    size_t count = feed->scanned.column_count, *columns = NULL;
    ice__field *fields = NULL;
    ICE__NEW(fields, planner->arena, schema.count + 1);
    ICE__NEW(columns, planner->arena, count + 1);
    for (size_t i = 0; i < schema.count; i++) fields[i] = schema.fields[i];
    for (size_t i = 0; i < count; i++) columns[i] = feed->scanned.columns[i];
    fields[columns[count] = schema.count] = (ice__field){"", ICE__TYPE(INT64)};
    feed->stand_in.source.schema = (ice__schema){fields, schema.count + 1};
    feed->stand_in.source.estimated_rows = original->estimated_rows *
                                           (double)(feed->missing.bytes + 1) /
                                           (double)(ice__source_bytes(original) + 1);
    return ice__node_make(planner,
                          &(ice__node){ICE__SCAN, .source = &feed->stand_in.source,
                                       .columns = columns, .column_count = count + segmented},
                          out);
}

static ice_error *apply_cutoff(const ice__call *call) {
    const ice__moving_cutoff *cutoff = call->options;
    const int64_t *morsels = call->args[1].values, bound = cutoff->bound;
    const uint8_t *valid = call->args->valid;
    uint8_t *restrict passes = call->out->values;
    int64_t *room = NULL;
    ICE__NEW(room, call->arena, call->rows);
    const int64_t *values =
        ICE__FOR_ISA(ice__masks, call->isa)->widen(call->args, call->rows, room);
    for (size_t i = 0; i < call->rows; i++) passes[i] = values[i] < bound;
    if (!cutoff->is_repeated && !memchr(passes, 0, call->rows)) return NULL;
    for (size_t i = 0; i < call->rows; i++) {
        atomic_bool *has_hidden = &cutoff->has_hidden[morsels[i]];
        if (!passes[i] && (!valid || valid[i]) &&
            !atomic_load_explicit(has_hidden, memory_order_relaxed))
            *has_hidden = true;
        passes[i] &= !cutoff->repeats[morsels[i]] || values[i] >= cutoff->old_bound;
    }
    return NULL;
}

ice__term ice__feed_cutoff_call(const ice__feed *feed) {
    static const ice__function function = {"cutoff"};
    return (ice__term){ICE__TERM_CALL,        ICE__TYPE(BOOL),        (uintptr_t)feed,
                       .function = &function, .kernel = apply_cutoff, .detail = feed->cutoff};
}

ice_error *ice__feed_repeat_hiding(ice__feed *feed, ice__arena *arena) {
    ice__gaps all = {.bytes = feed->missing.bytes};
    const ice__stretch *gap = feed->missing.items, *gaps_end = gap + feed->missing.count;
    bool *is_repeated = NULL;
    ICE__NEW(all.items, arena, feed->missing.count + feed->held.count);
    ICE__NEW_ZEROED(is_repeated, arena, feed->missing.count + feed->held.count);
    for (ice__tagged_stretch *next = feed->held.items; next < feed->held.items + feed->held.count;
         next++) {
        if (!next->mark) continue;
        while (gap < gaps_end && ice__stretch_before(*gap, next->at))
            all.items[all.count++] = *gap++;
        feed->cutoff->is_repeated = is_repeated;
        is_repeated[all.count] = true;
        all.items[all.count++] = next->at;
        all.bytes += next->at.end - next->at.start;
        next->fate = ICE__EDITED;
    }
    while (gap < gaps_end) all.items[all.count++] = *gap++;
    feed->missing = all;
    ice__stretches_tidy(&feed->held);
    return NULL;
}

ice_error *ice__feed_settle(ice__feed *feed, ice__arena *arena, bool *complete) {
    size_t count = feed->stream ? feed->stream->stream.morsel_count : 0;
    *complete &= feed->morsels_read == count;
    if (!count || !*complete) return NULL;
    ice__stretch *places = NULL;
    ice__tagged_stretches all = {.count = feed->held.count};
    ICE__NEW(places, arena, count);
    ICE__NEW(all.items, arena, all.count + count);
    for (size_t i = 0; i < all.count; i++) all.items[i] = feed->held.items[i];
    ice__morsel_stretches(feed->scanned.source, feed->stream, places);
    for (size_t i = 0; i < count; i++) {
        uint64_t mark = feed->cutoff ? feed->cutoff->has_hidden[i] : 0;
        if (feed->parity) mark = ice__parity_position(feed->parity, places[i]);
        /* The morsels of a file that cannot be divided all have its one stretch. */
        if (i && !ice__stretch_before(places[i - 1], places[i]) &&
            places[i - 1].end == places[i].end)
            all.items[all.count - 1].mark |= feed->cutoff ? mark : 0;
        else
            all.items[all.count++] = (ice__tagged_stretch){places[i], feed->segments[i], mark};
    }
    feed->held = all;
    ice__stretches_tidy(&feed->held);
    return NULL;
}
