#include "exec/refresh/feed.h"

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
    tagger through = {
        {tag_batch}, (feed_stream *)stream, (int64_t)feed->segments[morsel], .out = out};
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

/* Each stretch starts a segment if there are enough to go round, and long ones are cut. A segment
 * never spans what is held, unless there is only one. */
static void number_segments(ice__feed *feed) {
    const ice__morsel_place *places = feed->stream->places;
    size_t count = feed->stream->stream.morsel_count, stretches = 1;
    for (size_t i = 1; i < count; i++) stretches += opens_stretch(&places[i]);
    bool by_stretch = stretches <= feed->most_segments / 2;
    size_t longest = ice__ceil_div(count, ICE__MAX(ICE__MIN(feed->most_segments / 2, 64), 1));
    for (size_t i = 0, segment = feed->first_segment, length = 0; i < count; i++, length++) {
        bool opens = i && opens_stretch(&places[i]);
        if ((opens && by_stretch) ||
            (length >= longest && (opens || places[i].end != UINT64_MAX))) {
            segment++;
            length = 0;
        }
        feed->segments[i] = segment;
    }
}

static ice_error *scan_feed(ice__source *source, ice__run *run, const ice__scan *scan,
                            ice__stream **out) {
    ice__feed *feed = (ice__feed *)source;
    ice__source *original = feed->stand_in.original;
    feed_stream *self = NULL;
    ice__scan *own = ice__arena_copy(&run->arena, scan, 1, sizeof *own);
    ICE__NEED(own);
    ICE__NEW(self, &run->arena, 1);
    bool segmented =
        scan->column_count && scan->columns[scan->column_count - 1] == original->schema.count;
    own->column_count -= segmented;
    if (feed->held.count || feed->samples)
        ICE__TRY(ice__scan_stretches(
            original, run, own, feed->missing,
            feed->samples ? ICE__MIN(feed->missing_count, 1) : feed->missing_count, &feed->stream));
    else
        ICE__TRY(ice__columns_scan(feed->stand_in.reuse, original, own, &feed->stream));
    size_t count = feed->stream->stream.morsel_count;
    ICE__NEW(feed->segments, &run->arena, count);
    number_segments(feed);
    feed->morsels_read = feed->rows_read = 0;
    *self = (feed_stream){
        {feed->samples ? ICE__MIN(count, 1) : count, read_morsel, finish}, feed, segmented};
    *out = &self->stream;
    return NULL;
}

void ice__feed_init(ice__feed *feed, ice__reuse *reuse, const ice__node *scan) {
    *feed = (ice__feed){.scanned = {scan->source, scan->columns, scan->column_count}};
    ice__stand_in_init(&feed->stand_in, reuse, scan->source, scan_feed);
    /* Two feeds of one source number their segments apart, so they must not be taken for one. */
    ice__digest_add(&feed->stand_in.source.identity, ice__memo_key(feed));
}

ice_error *ice__feed_scan(ice__feed *feed, const ice__planner *planner, bool segmented,
                          const ice__node **out) {
    ice__schema schema = feed->stand_in.original->schema;
    size_t count = feed->scanned.column_count, *columns = NULL;
    ice__field *fields = NULL;
    ICE__NEW(fields, planner->arena, schema.count + 1);
    ICE__NEW(columns, planner->arena, count + 1);
    for (size_t i = 0; i < schema.count; i++) fields[i] = schema.fields[i];
    for (size_t i = 0; i < count; i++) columns[i] = feed->scanned.columns[i];
    fields[columns[count] = schema.count] = (ice__field){"", ICE__TYPE(INT64)};
    feed->stand_in.source.schema = (ice__schema){fields, schema.count + 1};
    return ice__node_make(planner,
                          &(ice__node){ICE__SCAN, .source = &feed->stand_in.source,
                                       .columns = columns, .column_count = count + segmented},
                          out);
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
    for (size_t i = 0; i < count; i++)
        all.items[all.count++] = (ice__tagged_stretch){places[i], feed->segments[i], true};
    feed->held = all;
    ice__stretches_tidy(&feed->held);
    return NULL;
}
