#include "api/query.h"

#include "exec/refresh/refresh.h"
#include "optimize/passes.h"
#include "optimize/reuse_results.h"
#include "plan/pin.h"

/* Each attempt settles a guess, so this is only reached by files that keep changing. */
#define MOST_ATTEMPTS 16

static ice_run_stats stats_so_far(const ice__query *self) {
    ice_run_stats stats = self->stats;
    stats.bytes_parsed += self->run.bytes_parsed;
    stats.bytes_verified += self->run.bytes_verified;
    stats.bytes_spilled += self->run.bytes_spilled;
    const ice__reuse *reuse = &self->reuse;
    stats.nodes_reused = reuse->nodes_reused;
    stats.nodes_refreshed = reuse->nodes_refreshed;
    uint64_t computed = reuse->nodes_computed + self->nodes_run;
    stats.nodes_computed = computed - ICE__MIN(computed, reuse->nodes_added);
    return stats;
}

static void end_attempt(ice__query *self) {
    self->stats = stats_so_far(self);
    ice__run_end(&self->run);
    self->run = (ice__run){0};
    ice__relation_release(self->relation);
    self->relation = NULL;
    self->answer = NULL;
}

static ice_error *begin_attempt(ice__query *self) {
    ICE__TRY(ice__table_check(self->table, &self->relation));
    if (self->relation->group_keys)
        return ice__fail(ICE_INVALID, "group_by: must be followed by agg, fold, select or mutate");
    const ice__settings *settings = &self->table->context->settings;
    ICE__TRY(ice__run_begin(&self->run, settings));
    self->executor =
        (ice__executor){&self->run, {&self->run.arena, settings->isa}, {.arena = &self->run.arena}};
    return NULL;
}

/* Looks for the whole result, under the node's shape or, the first time, under the chain's own key.
 */
static ice_error *find_answer(ice__query *self) {
    const ice__node *root = self->relation->node;
    if (!self->revised) {
        self->first_key = root->shape;
        ice__digest_add(&self->first_key, self->table->recipe);
        ICE__TRY(
            ice__result_find(&self->reuse, self->first_key, root, ICE__AS_ANSWER, &self->answer));
    }
    if (self->answer || self->relation->chosen_by_type) return NULL;
    return ice__result_find(&self->reuse, root->shape, root, ICE__AS_ANSWER, &self->answer);
}

static ice_error *prune(ice__query *self) {
    const ice__planner *planner = &self->executor.planner;
    if (self->purpose != ICE__TO_STREAM) ICE__TRY(find_answer(self));
    if (self->answer) {
        self->schema = self->answer->schema;
        return ice__scan_of_result(planner, &self->reuse, self->plan, self->answer, &self->plan);
    }
    /* A selector that a wrong guess misled gives the shape of some other chain. */
    if (self->relation->chosen_by_type) return NULL;
    return ice__reuse_results(planner, &self->reuse, self->plan, self->purpose != ICE__TO_STREAM,
                              &self->plan);
}

static ice_error *plan_again(ice__query *self) {
    end_attempt(self);
    ICE__TRY(begin_attempt(self));
    const ice_connection *connection = ice__connection_of(self->table);
    ICE__TRY(ice__pin_tables(&self->executor.planner, self->relation, &self->plan));
    self->schema = self->plan->schema;
    self->optimized = NULL;
    self->nodes_run = 0;
    self->reuse = ice__reuse_for(connection->cache, &self->run, self->purpose == ICE__TO_EXPLAIN);
    return connection->cache ? prune(self) : NULL;
}

/* The plan as it runs without stored states and columns. */
static ice_error *optimize(ice__query *self) {
    if (self->optimized) return NULL;
    /* Without sharing, a DAG would be run as a tree. */
    ice__pass *passes =
        ice__connection_of(self->table)->optimizes ? ice__optimize : ice__share_subplans;
    const ice__node *plan = NULL;
    ICE__TRY(passes(&self->executor.planner, self->plan, &plan));
    self->optimized = plan;
    return NULL;
}

/* A chain may be wrong for the files as they were and right for them as they are, so its leaves
 * are found in its latest relation, stale or not. */
static ice_error *refresh_sources(const ice_table *table) {
    ice__relation *relation = ice__table_latest_relation(table);
    ice__run run;
    ice_error *error = ice__run_begin(&run, &table->context->settings);
    for (size_t i = 0; !error && relation && i < relation->leaf_count; i++) {
        ice__source *source = ice__leaf_source(relation->leaves[i].table), *newer = NULL;
        if (source->methods->refresh) error = source->methods->refresh(source, &run, &newer);
        if (newer) ice__leaf_replace(relation->leaves[i].table, newer);
        ice__source_release(source);
    }
    ice__run_end(&run);
    ice__relation_release(relation);
    return error;
}

ice_error *ice__query_begin(ice__query *self, const ice_table *table, ice__query_purpose purpose) {
    *self = (ice__query){ice_retain(table), purpose, .started = uv_hrtime()};
    if (ice_failed(table)) return ice__error_copy(ice_table_error(table));
    ICE__TRY(refresh_sources(table));
    return plan_again(self);
}

void ice__query_report(const ice__query *self) {
    ice_connection *connection = ice__connection_of(self->table);
    uv_mutex_lock(&connection->lock);
    connection->last_run = stats_so_far(self);
    uv_mutex_unlock(&connection->lock);
}

void ice__query_end(ice__query *self, bool ran) {
    end_attempt(self);
    if (!ice_failed(self->table)) {
        ice__memory_rest(self->table->context->settings.memory);
        if (ran) ice__query_report(self);
    }
    ice_release(self->table);
}

typedef struct column_finder {
    const ice__source *source;
    bool *scanned;
} column_finder;

static ice_error *mark_scanned(void *context, const ice__node *node, const ice__node **out) {
    const column_finder *finder = context;
    (void)out;
    /* Sources that read the same files in the same way are scanned as one. */
    if (node->kind != ICE__SCAN ||
        !ice__digest_equal(node->source->identity, finder->source->identity))
        return NULL;
    for (size_t i = 0; i < node->column_count; i++) {
        size_t column = ice__schema_find(finder->source->schema, node->schema.fields[i].name);
        if (column != ICE__NONE) finder->scanned[column] = true;
    }
    return NULL;
}

enum { SCANNED = 1, UNSCANNED = 2 };

static ice_error *confirm(ice__query *self, unsigned which, bool *changed) {
    for (size_t i = 0; i < self->relation->leaf_count; i++) {
        ice__leaf leaf = self->relation->leaves[i];
        if (!leaf.source->methods->confirm) continue;
        column_finder finder = {leaf.source};
        const ice__node *same = NULL;
        ICE__NEW_ZEROED(finder.scanned, &self->run.arena, leaf.source->schema.count);
        ICE__TRY(optimize(self));
        ICE__TRY(ice__node_rewrite(&self->executor.planner, self->optimized, mark_scanned, &finder,
                                   &same));
        for (size_t c = 0; c < leaf.source->schema.count; c++)
            finder.scanned[c] = which & (finder.scanned[c] ? SCANNED : UNSCANNED);
        ICE__TRY(ice__leaf_confirm(leaf, &self->run, finder.scanned, changed));
    }
    return NULL;
}

/* Confirms guesses and plans again, and says whether the plan is another now. */
static ice_error *revise(ice__query *self, unsigned which, bool *differs) {
    ice__digest shape = self->relation->node->shape;
    bool changed = false;
    ICE__TRY(confirm(self, which, &changed));
    self->revised |= changed;
    if (changed) ICE__TRY(plan_again(self));
    *differs = !ice__digest_equal(shape, self->relation->node->shape);
    return NULL;
}

ice_error *ice__query_settle(ice__query *self) {
    bool differs = !self->answer;
    /* Nor can the query start again if what was stored turns out to be damaged. */
    self->is_plain = true;
    for (unsigned round = 0; differs && round < MOST_ATTEMPTS; round++)
        ICE__TRY(
            revise(self, self->relation->chosen_by_type ? SCANNED | UNSCANNED : SCANNED, &differs));
    return NULL;
}

ice_error *ice__query_refresh(ice__query *self, const ice__node **out) {
    *out = self->plan;
    if (self->answer) return NULL;
    if (self->reuse.cache && ice__connection_of(self->table)->optimizes && !self->is_plain) {
        ICE__TRY(ice__refresh(&self->executor, &self->reuse, self->plan, out));
    } else {
        ICE__TRY(optimize(self));
        *out = self->optimized;
    }
    return ice__node_count(&self->executor.planner, *out, &self->nodes_run);
}

ice_error *ice__query_open(ice__query *self, ice__stream **out) {
    const ice__node *plan = NULL;
    ICE__TRY(ice__query_refresh(self, &plan));
    return ice__open(&self->executor, plan, NULL, out);
}

/* Takes over an attempt's error. Gives NULL, having planned again, if another attempt may succeed.
 */
static ice_error *recover(ice__query *self, ice_error *error) {
    bool refreshed = self->reuse.cache && !self->is_plain;
    bool blames_cache =
        refreshed && error->status != ICE_CANCELLED &&
        (self->reuse.took_risks || error->status == ICE_MEMORY || error->status == ICE_UNSUPPORTED);
    bool differs = false;
    ice_error *failure = NULL;
    /* An overflow, say, may be that of a column that a later row makes one of floats. */
    if (error->wrong_guess || error->status == ICE_VALUE)
        failure =
            revise(self, self->relation->chosen_by_type ? SCANNED | UNSCANNED : SCANNED, &differs);
    if (!failure && !differs && !error->wrong_guess && !blames_cache) return error;
    self->is_plain |= blames_cache && !differs;
    ice_error_free(error);
    return failure ? failure : plan_again(self);
}

ice_error *ice__query_run(ice__query *self, ice__attempt attempt, void *context) {
    /* A scan checks the columns that it reads, but not those that a selector passed over. */
    bool again = self->relation->chosen_by_type && !self->answer;
    for (unsigned round = 0; again && round < MOST_ATTEMPTS; round++)
        ICE__TRY(revise(self, UNSCANNED, &again));

    for (unsigned round = 1;; round++) {
        ice_error *error = attempt(self, context);
        if (!error && self->reuse.cache)
            ICE__TRY(ice__check_grown_files(&self->reuse.witness, self->relation->node));
        if (!error) return ice__commit_all(&self->reuse);
        if (round == MOST_ATTEMPTS) return error;
        ICE__TRY(recover(self, error));
    }
}

ice_error *ice__query_keep(ice__query *self, ice__source *result) {
    const ice__node *root = self->relation->node;
    if (!self->reuse.cache) return NULL;
    ice__digest keys[] = {root->shape, self->first_key};
    size_t key_count = self->revised || self->relation->chosen_by_type ? 2 : 1;
    return ice__result_keep(&self->reuse, keys, key_count, root, ice__as_memory_source(result),
                            (double)(uv_hrtime() - self->started) / 1e9);
}
