#include "exec/refresh/resume.h"

#include "column/arrow/build.h"
#include "column/cell.h"
#include "optimize/passes.h"
#include "plan/conditions.h"
#include "plan/function.h"

/* These are in batches' worth of rows. States are kept apart by segment, so that an edit costs only
 * its segment, while they have about this many rows in all; and are merged once they have more. */
#define SEGMENTED_BATCHES 32
#define MERGED_BATCHES 128
#define MOST_SEGMENTS 2048
/* Below this many bytes for each row of a batch, new rows are too few to be worth sampling. */
#define SAMPLED_BYTES_A_ROW 2048
#define STATE_ROW_BYTES 64

typedef struct resumer {
    ice__executor *executor;
    ice__stored_state *state;
    const ice__node *const *fixed;
    size_t segments_a_feed; /* 1 if new rows are not kept apart by segment */
} resumer;

static ice_error *scan_of(ice__executor *executor, ice__source *rows, const ice__node **out) {
    ICE__TRY(ice__source_release_with(&executor->run->arena, rows));
    return ice__node_make(&executor->planner, &(ice__node){ICE__SCAN, .source = rows}, out);
}

/* Runs a plan, and gives a scan of its rows. */
static ice_error *compute(ice__executor *executor, const ice__node *plan, const ice__node **out) {
    ice__source *rows = NULL;
    ICE__TRY(ice__optimize(&executor->planner, plan, &plan));
    ICE__TRY(ice__execute(executor, plan, plan->schema, &rows));
    return scan_of(executor, rows, out);
}

static const ice__memory_source *rows_of(const ice__node *scan) {
    return ice__as_memory_source(scan->source);
}

static ice_error *new_input(const resumer *self, const ice__node **out) {
    const ice__stored_state *state = self->state;
    const ice__node *feeds[ICE__MOST_FEEDS];
    bool segmented = self->segments_a_feed > 1;
    for (size_t i = 0; i < state->plan.feed_count; i++) {
        ice__feed *feed = &state->feeds[i];
        feed->most_segments = self->segments_a_feed;
        feed->first_segment =
            state->segment_count + (segmented ? i * (self->segments_a_feed + 1) : 0);
        ICE__TRY(ice__feed_scan(feed, &self->executor->planner, segmented, &feeds[i]));
    }
    return ice__resumable_input(&self->executor->planner, &state->plan, feeds, self->fixed,
                                segmented, out);
}

static ice_error *new_states(const resumer *self, const ice__node **out) {
    ICE__TRY(new_input(self, out));
    ICE__TRY(ice__resumable_states(&self->executor->planner, &self->state->plan, *out,
                                   self->segments_a_feed > 1, out));
    return compute(self->executor, *out, out);
}

/* From the groups in a morsel of each feed. If n rows fall in D groups at random, about n * n / 2D
 * of them repeat one. */
static ice_error *estimate_groups(resumer *self, double *groups) {
    ice__stored_state *state = self->state;
    uint64_t parsed = self->executor->run->bytes_parsed;
    const ice__node *sample = NULL;
    double rows = 0, all_rows = 0;
    for (size_t i = 0; i < state->plan.feed_count; i++) state->feeds[i].samples = true;
    ICE__TRY(new_states(self, &sample));
    for (ice__feed *feed = state->feeds; feed < state->feeds + state->plan.feed_count; feed++) {
        rows += (double)feed->rows_read;
        all_rows += feed->scanned.source->estimated_rows;
        feed->samples = false;
        feed->stream = NULL;
        feed->morsels_read = 0;
    }
    self->executor->run->bytes_parsed = parsed;
    double seen = (double)rows_of(sample)->chunks.rows;
    *groups =
        seen < rows / 2 ? seen : ICE__MIN(rows * seen / 2 / ICE__MAX(rows - seen, 0.5), all_rows);
    return NULL;
}

/* Decides how many segments new rows get: none if a state would cost more than it could save. */
static ice_error *choose_segments(resumer *self) {
    const ice__settings *settings = &self->executor->run->settings;
    const ice__stored_state *state = self->state;
    const ice__node *node = state->plan.node;
    double bytes = 0, groups = node->kind == ICE__SORT ? (double)node->limit : 1,
           batch = (double)settings->batch_rows;
    bool is_large = state->held_count &&
                    state->entry->row_bytes > (uint64_t)(MERGED_BATCHES * batch * STATE_ROW_BYTES);
    for (size_t i = 0; i < state->plan.feed_count; i++)
        bytes += (double)state->feeds[i].missing_bytes;
    bool is_small = bytes <= SAMPLED_BYTES_A_ROW * batch;
    self->segments_a_feed = 1;
    /* A sample would have to read the other sides of joins whole. */
    bool samples = !is_small && !is_large && node->kind != ICE__SORT && !state->plan.fixed_count;
    if (samples) ICE__TRY(estimate_groups(self, &groups));
    double most_bytes = ICE__MIN(ICE__MAX(bytes / 2, (double)ICE__SMALL_RESULT_BYTES),
                                 (double)ice__memory_limit(settings->memory) / 16);
    if (!state->held_count && groups * STATE_ROW_BYTES > most_bytes)
        self->segments_a_feed = 0;
    else if (state->plan.keeps_segments && !is_large && state->segment_count < MOST_SEGMENTS &&
             (is_small || samples || !node->keys.count))
        self->segments_a_feed = (size_t)ICE__MAX(
            ICE__MIN(2 * SEGMENTED_BATCHES * batch / ICE__MAX(groups, 1), MOST_SEGMENTS), 1);
    return NULL;
}

static const ice__function renumber_function = {"renumber", .stage = ICE__SCALAR};

static ice_error *renumber_kernel(const ice__call *call) {
    const int64_t *numbers = call->options, *old = call->args->values;
    for (size_t i = 0; i < call->rows; i++) ((int64_t *)call->out->values)[i] = numbers[old[i]];
    return NULL;
}

/* Gives states their segments' new numbers, and drops those that have none. */
static ice_error *renumbered(const ice__planner *planner, const int64_t *numbers,
                             const ice__node **states) {
    ice__term_list columns = {0};
    const ice__term *zero = NULL, *is_kept = NULL;
    ICE__TRY(ice__node_columns(planner, *states, &columns));
    const ice__term **segment = &columns.items[columns.count - 1];
    ice__term draft = {ICE__TERM_CALL,       ICE__TYPE(INT64),
                       (uintptr_t)numbers,   .function = &renumber_function,
                       .args = {segment, 1}, .kernel = renumber_kernel,
                       .detail = numbers};
    ICE__TRY(ice__term_make(planner, &draft, segment));
    ICE__TRY(ice__term_literal(planner, ICE__TYPE(INT64), &(int64_t){0}, &zero));
    ICE__TRY(ice__term_call(planner, "ge", ICE__TERMS(*segment, zero), &is_kept));
    ICE__TRY(ice__node_over(planner, *states,
                            (ice__node){ICE__FILTER, .terms = ICE__TERMS(is_kept)}, states));
    return ice__node_over(planner, *states,
                          (ice__node){ICE__PROJECT, .terms = ice__terms_of(columns)}, states);
}

static ice_error *load_states(const resumer *self, const ice__node **out) {
    const ice__entry_record *entry = self->state->entry;
    ice__source *rows = NULL;
    ICE__TRY(ice__rows_load(self->state->reuse->cache, self->executor->run, &entry->rows,
                            entry->schema, &rows));
    return scan_of(self->executor, rows, out);
}

/* Notes what the feeds read, and numbers all segments in order. Fails if a scan stopped early. */
static ice_error *settle_feeds(const resumer *self, int64_t **numbers, size_t *segment_count) {
    ice__stored_state *state = self->state;
    bool complete = true;
    for (size_t i = 0; i < state->plan.feed_count; i++)
        ICE__TRY(ice__feed_settle(&state->feeds[i], &self->executor->run->arena, &complete));
    if (!complete)
        return ice__fail(ICE_UNSUPPORTED, "a scan stopped early, so its state cannot be stored");
    size_t count = state->segment_count + state->plan.feed_count * (self->segments_a_feed + 1);
    return ice__stored_state_renumber(state, count, numbers, segment_count);
}

static ice_error *resume_merging(const resumer *self, const ice__node *stored,
                                 const ice__node **out, size_t *segment_count) {
    const ice__planner *planner = &self->executor->planner;
    ice__stored_state *state = self->state;
    const ice__node *parts[2];
    int64_t *numbers = NULL;
    ICE__TRY(new_states(self, &parts[0]));
    ICE__TRY(settle_feeds(self, &numbers, segment_count));
    bool segmented = self->segments_a_feed > 1;
    *out = parts[0];
    if (!stored && !segmented) return NULL;
    /* Unsegmented rows call their segment 0, and the feeds called it the first that was free. */
    ICE__TRY(renumbered(planner, segmented ? numbers : numbers + state->segment_count, &parts[0]));
    *out = parts[0];
    if (stored) {
        parts[1] = stored;
        ICE__TRY(renumbered(planner, numbers, &parts[1]));
        ICE__TRY(ice__node_make(planner, &(ice__node){ICE__UNION, parts, 2}, out));
    }
    if (!segmented) {
        ICE__TRY(ice__resumable_merge(planner, &state->plan, *out, out));
        *segment_count = ICE__MIN(*segment_count, 1);
    }
    return compute(self->executor, *out, out);
}

/* Leaves `*out` NULL if some key's new rows do not all sort last. */
static ice_error *resume_fold(const resumer *self, const ice__node *stored, const ice__node **out) {
    const ice__planner *planner = &self->executor->planner;
    const ice__node *states = NULL, *check = NULL;
    const ice__term *misplaced = NULL;
    ice__vector worst;
    ICE__TRY(new_input(self, &states));
    ICE__TRY(ice__fold_resumed(planner, self->state->plan.node, stored, states, &states));
    ICE__TRY(compute(self->executor, states, &states));
    ICE__TRY(ice__node_column(planner, states, states->schema.count - 1, &misplaced));
    ICE__TRY(ice__term_call(planner, "max", ICE__TERMS(misplaced), &misplaced));
    ICE__TRY(ice__node_over(planner, states,
                            (ice__node){ICE__GROUP, .terms = ICE__TERMS(misplaced)}, &check));
    ICE__TRY(compute(self->executor, check, &check));
    ICE__TRY(ice__memory_source_cell(rows_of(check), planner->arena, 0, 0, &worst));
    if (ice__is_valid(&worst, 0) && ice__cell_integer(&worst, 0)) return NULL;
    *out = states;
    return settle_feeds(self, &(int64_t *){0}, &(size_t){0});
}

/* Where order matters, new rows can share a segment only if no held ones lie among them. */
static bool keeps_order(const resumer *self) {
    const ice__stored_state *state = self->state;
    size_t gaps = 0;
    for (size_t i = 0; i < state->plan.feed_count; i++) gaps += state->feeds[i].missing_count;
    return !state->plan.depends_on_order || state->segment_count == 1 ||
           gaps <= ICE__MAX(self->segments_a_feed / 2, 1);
}

static bool is_up_to_date(const ice__stored_state *state) {
    bool lacks = false;
    for (size_t i = 0; i < state->plan.feed_count; i++) lacks |= state->feeds[i].missing_count != 0;
    return state->held_count && state->held_count == state->segment_count && !lacks;
}

ice_error *ice__resume(ice__executor *executor, ice__stored_state *state,
                       const ice__node *const *fixed, const ice__node **out) {
    resumer self = {executor, state, fixed};
    const ice__node *stored = NULL, *states = NULL;
    if (state->held_count) ICE__TRY(ice__unless_harmless(load_states(&self, &stored)));
    if (!stored) ICE__TRY(ice__stored_state_disown(state));
    if (is_up_to_date(state))
        return ice__resumable_result(&executor->planner, &state->plan, stored,
                                     state->segment_count == 1, out);

    ICE__TRY(choose_segments(&self));
    if (!self.segments_a_feed) return NULL;
    if (stored && !keeps_order(&self)) {
        stored = NULL;
        ICE__TRY(ice__stored_state_disown(state));
    }
    size_t segment_count = 1;
    if (stored && state->plan.node->kind == ICE__FOLD) {
        ICE__TRY(resume_fold(&self, stored, &states));
        stored = NULL;
        if (!states) ICE__TRY(ice__stored_state_disown(state));
    }
    if (!states) ICE__TRY(resume_merging(&self, stored, &states, &segment_count));
    ICE__TRY(ice__stored_state_write(state, rows_of(states), segment_count));
    return ice__resumable_result(&executor->planner, &state->plan, states, segment_count <= 1, out);
}
