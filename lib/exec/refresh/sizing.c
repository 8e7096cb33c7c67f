/* Whether a state pays, and in what form. */
#include "cache/columns.h"
#include "exec/refresh/resumer.h"

/* These are in batches' worth of rows. States are kept apart by segment, so that an edit costs only
 * its segment, while they have about this many rows in all; and are merged once they have more. */
#define SEGMENTED_BATCHES 32
#define MERGED_BATCHES 128
#define MOST_SEGMENTS 2048
/* With room for fewer segments than this, retracting the old rows does better. */
#define FEW_SEGMENTS 32
/* Below this many bytes for each row of a batch, new rows are too few to be worth sampling. */
#define SAMPLED_BYTES_A_ROW 2048
#define STATE_ROW_BYTES 64
/* Over all keys: a module of features has hundreds for each. */
#define MOST_HELD_FOLD_STATES 262144
/* A state may have a row for so many of its feeds' rows, of text or of columns, which are read
 * faster; one of plain rows, a byte for so many. */
#define ROWS_A_GROUP 3
#define COLUMNAR_ROWS_A_GROUP 16
#define BYTES_A_KEPT_BYTE 32
/* A top-k keeps more rows than it needs, so that an edit may take some away. */
#define SPARE_TOP_ROWS 64

static const ice__settings *settings_of(const ice__resumer *self) {
    return &self->executor->run->settings;
}

static double feed_rows(const ice__stored_state *state) {
    double rows = 0;
    for (size_t i = 0; i < state->plan.feed_count; i++)
        rows += state->feeds[i].scanned.source->estimated_rows;
    return rows;
}

static double most_row_bytes(const ice__stored_state *state) {
    double bytes = 0;
    for (size_t i = 0; i < state->plan.feed_count; i++)
        bytes += (double)ice__source_bytes(state->feeds[i].scanned.source);
    return ICE__MAX(bytes / BYTES_A_KEPT_BYTE, (double)ICE__SMALL_RESULT_BYTES);
}

static bool is_columnar(const ice__stored_state *state) {
    return state->feeds->scanned.source->methods->cheap_to_rescan;
}

static double most_groups(const ice__resumer *self) {
    return ICE__MAX(feed_rows(self->state) /
                        (is_columnar(self->state) ? COLUMNAR_ROWS_A_GROUP : ROWS_A_GROUP),
                    (double)ICE__SMALL_RESULT_BYTES / STATE_ROW_BYTES);
}

static double most_held_groups(const ice__resumer *self) {
    double room = (double)ice__memory_limit(settings_of(self)->memory) / 16;
    return ICE__MIN(most_groups(self), room / STATE_ROW_BYTES);
}

ice__rows_bound ice__most_states(const ice__resumer *self) {
    const ice__stored_state *state = self->state;
    ice__rows_bound most = {(uint64_t)most_groups(self), state->reuse->cache->limit / 4};
    if (state->plan.kind != ICE__STATE_OF_ROWS) return most;
    return (ice__rows_bound){UINT64_MAX,
                             ICE__MIN((uint64_t)(2 * most_row_bytes(state)), most.bytes)};
}

typedef struct estimate {
    double rows, bytes;
} estimate;

typedef struct sample {
    double input_rows;
    estimate states;
} sample;

/* The states of the first morsels of each feed. */
static ice_error *take_sample(const ice__resumer *self, size_t morsels, sample *out) {
    ice__stored_state *state = self->state;
    uint64_t parsed = self->executor->run->bytes_parsed;
    const ice__node *states = NULL;
    for (size_t i = 0; i < state->plan.feed_count; i++) state->feeds[i].samples = morsels;
    ICE__TRY(ice__new_states(self, &states));
    *out = (sample){0,
                    {(double)ice__row_count_of(states),
                     (double)ice__chunks_bytes(&ice__rows_of(states)->chunks)}};
    for (ice__feed *feed = state->feeds; feed < state->feeds + state->plan.feed_count; feed++) {
        out->input_rows += (double)feed->rows_read;
        feed->samples = 0;
        feed->stream = NULL;
        feed->morsels_read = 0;
    }
    self->executor->run->bytes_parsed = parsed;
    return NULL;
}

/* Keys that come in runs look few in any one morsel, but the next has others. If two draws of n
 * groups have m in common, there are about n * n / m. */
static ice_error *allow_for_runs(const ice__resumer *self, sample first, double *groups) {
    double seen = first.states.rows,
           most = seen * feed_rows(self->state) / ICE__MAX(first.input_rows, 1);
    double batch_rows = (double)settings_of(self)->batch_rows;
    sample both;
    if (most <= MERGED_BATCHES * batch_rows || *groups > SEGMENTED_BATCHES * batch_rows)
        return NULL;
    ICE__TRY(take_sample(self, 2, &both));
    double fresh = (both.states.rows - seen) * first.input_rows /
                   ICE__MAX(both.input_rows - first.input_rows, 1);
    *groups = ICE__MAX(*groups, ICE__MIN(seen * seen / ICE__MAX(seen - fresh, 0.5), most));
    return NULL;
}

/* If n rows fall in D groups at random, about n * n / 2D of them repeat one. */
static ice_error *estimate_states(const ice__resumer *self, estimate *out) {
    sample first;
    ICE__TRY(take_sample(self, 1, &first));
    double rows = first.input_rows, seen = first.states.rows, all = feed_rows(self->state);
    out->rows =
        seen < rows / 2 ? seen : ICE__MIN(rows * seen / 2 / ICE__MAX(rows - seen, 0.5), all);
    out->bytes = first.states.bytes * all / ICE__MAX(rows, 1);
    return self->state->plan.kind == ICE__STATE_OF_GROUPS ? allow_for_runs(self, first, &out->rows)
                                                          : NULL;
}

static bool is_small(const ice__resumer *self) {
    return ice__stored_state_missing(self->state) <=
           SAMPLED_BYTES_A_ROW * settings_of(self)->batch_rows;
}

static bool is_large(const ice__resumer *self) {
    const ice__stored_state *state = self->state;
    return state->held_count &&
           state->entry->rows.count > MERGED_BATCHES * settings_of(self)->batch_rows;
}

/* A filter's rows are kept if they are a small part of a large text; a small one's columns are. */
static ice_error *choose_for_rows(ice__resumer *self) {
    estimate size = {0};
    if (!self->state->held_count && !is_small(self)) ICE__TRY(estimate_states(self, &size));
    double most = ICE__MIN(most_row_bytes(self->state),
                           (double)ice__memory_limit(settings_of(self)->memory) / 16);
    self->segments_a_feed =
        (self->state->held_count || !is_small(self)) && size.bytes <= most ? MOST_SEGMENTS : 0;
    return NULL;
}

static ice_error *start_counting_rows(ice__resumer *self) {
    ice__stored_state *state = self->state;
    state->form.counts_rows = true;
    self->segments_a_feed = 1;
    for (ice__feed *feed = state->feeds; feed < state->feeds + state->plan.feed_count; feed++) {
        ice__file_set_traits traits = {0};
        (void)ice__file_set_traits_of(feed->scanned.source, &traits);
        feed->needs_parity = state->entry != NULL;
        if (traits.is_text && !traits.append_only && !traits.has_path_columns)
            ICE__TRY(ice__parity_create(state->reuse, state->key, &feed->parity));
    }
    return ice__resumable_count_rows(self->planner, &state->plan);
}

/* The files would have to be read for parity alone, so that waits until they are seen to change. */
static ice_error *has_all_columns(const ice__stored_state *state, bool *out) {
    uint64_t stored = 0;
    ICE__TRY(ice__columns_preview(state->reuse, state->feeds->scanned, &stored));
    *out = stored == ice__source_bytes(state->feeds->scanned.source);
    return NULL;
}

/* Whether each of several files would have a segment of its own, and so could leave. */
static bool separates_files(const ice__resumer *self) {
    size_t files = self->state->feeds->scanned.source->file_count;
    return files > 1 && files <= self->segments_a_feed / 2;
}

static ice_error *choose_for_groups(ice__resumer *self) {
    ice__stored_state *state = self->state;
    bool is_fold = state->plan.kind == ICE__STATE_OF_FOLD, is_new = !state->held_count;
    bool is_single = is_fold || state->form.counts_rows || is_large(self);
    ice__term_list keys = {0};
    ICE__TRY(ice__state_keys(self->planner, self->node, &keys));
    bool needs_sample = keys.count && !is_small(self) && (is_new || !is_single);
    /* A sample would have to read the other sides of joins whole. */
    bool is_unknown = needs_sample && state->plan.fixed_count;
    estimate size = {1};
    if (needs_sample && !is_unknown) ICE__TRY(estimate_states(self, &size));
    double segments =
        2 * SEGMENTED_BATCHES * (double)settings_of(self)->batch_rows / ICE__MAX(size.rows, 1);
    if (!is_single && !is_unknown)
        self->segments_a_feed = (size_t)ICE__MAX(ICE__MIN(segments, MOST_SEGMENTS), 1);
    /* Keys that recur only after a while look unique in a sample, so it is left to the writer to
     * give up on too many. */
    double rows = is_unknown ? feed_rows(state)
                  : is_new   ? size.rows
                             : (double)state->entry->rows.count;
    bool is_wide = is_fold && rows * (double)self->node->schema.count > MOST_HELD_FOLD_STATES;
    if (is_wide || rows > most_held_groups(self)) self->many_rows = rows;
    bool retracts = is_new && self->segments_a_feed < FEW_SEGMENTS && !separates_files(self) &&
                    ice__can_retract(&state->plan) &&
                    ice__has_stored_columns(state->feeds->scanned.source);
    bool is_stored = false;
    if (retracts && !state->entry) ICE__TRY(has_all_columns(state, &is_stored));
    if (is_stored) self->segments_a_feed = 1;
    return retracts && !is_stored ? start_counting_rows(self) : NULL;
}

/* In one columnar file, each further row would cost the pages that it lies in. */
static uint64_t spare_top_rows(const ice__resumer *self) {
    bool is_dear = is_columnar(self->state) && self->state->feeds->scanned.source->file_count == 1;
    return is_dear ? 0 : self->node->limit / 8 + SPARE_TOP_ROWS;
}

ice_error *ice__choose_form(ice__resumer *self) {
    ice__stored_state *state = self->state;
    uint64_t limit = self->node->limit;
    self->segments_a_feed = 1;
    if (state->plan.kind == ICE__STATE_OF_TOP) {
        if (!state->held_count) state->form.depth = limit + spare_top_rows(self);
        state->plan.depth = state->form.depth;
        self->segments_a_feed = (double)limit <= most_held_groups(self) ? MOST_SEGMENTS : 0;
    } else {
        ICE__TRY(state->plan.kind == ICE__STATE_OF_ROWS ? choose_for_rows(self)
                                                        : choose_for_groups(self));
    }
    if (state->form.segment_count >= MOST_SEGMENTS)
        self->segments_a_feed = ICE__MIN(self->segments_a_feed, 1);
    return NULL;
}
