/* Starting a view's engine, and giving it the rows that its tables and files have now. */
#include "api/view.h"
#include "io/stretches.h"

/* Each attempt settles a guess, so this is only reached by files that keep changing. */
#define MOST_ATTEMPTS 16

void ice__upkeep_free(ice__upkeep *upkeep) {
    for (size_t i = 0; i < upkeep->input_count; i++) ice__follower_destroy(upkeep->followers[i]);
    ice__view_destroy(upkeep->engine);
    ice__free(upkeep->followers);
    ice__free(upkeep->inputs);
    ice__relation_release(upkeep->relation);
    *upkeep = (ice__upkeep){0};
}

static bool is_file_set(const ice__source *source) {
    return ice__file_set_traits_of(source, &(ice__file_set_traits){0});
}

static size_t find_input(const ice__upkeep *upkeep, const ice__source *source) {
    for (size_t i = 0; i < upkeep->input_count; i++)
        if (ice__digest_equal(upkeep->inputs[i]->identity, source->identity)) return i;
    return ICE__NONE;
}

static ice_error *renew_leaf(const ice__upkeep *present, ice__run *run, ice_table *leaf) {
    ice__source *source = ice__leaf_source(leaf), *newer = NULL;
    size_t input = find_input(present, source);
    ice_error *error = NULL;
    if (input != ICE__NONE && present->followers[input])
        newer = ice__source_retain(ice__follower_source(present->followers[input]));
    else if (source->methods->refresh)
        error = source->methods->refresh(source, run, &newer);
    if (newer) ice__leaf_replace(leaf, newer);
    ice__source_release(source);
    return error;
}

static ice_error *renew_leaves(const ice_view *view, ice__run *run) {
    ice__relation *relation = ice__table_latest_relation(view->table);
    ice_error *error = NULL;
    for (size_t i = 0; !error && relation && i < relation->leaf_count; i++)
        error = renew_leaf(&view->upkeep, run, relation->leaves[i].table);
    ice__relation_release(relation);
    return error;
}

/* Leaves that read the same files are one input, so they must have one source. If they had not,
 * they have now, and `*stale` says that the plan needs another check. */
static ice_error *list_inputs(ice__upkeep *self, bool *stale) {
    const ice__relation *relation = self->relation;
    ICE__NEED(self->inputs = ice__alloc(NULL, relation->leaf_count, sizeof(void *)));
    ICE__NEED(self->followers = ice__alloc_zeroed(NULL, relation->leaf_count, sizeof(void *)));
    for (size_t i = 0; i < relation->leaf_count; i++) {
        ice__leaf leaf = relation->leaves[i];
        if (!ice__as_mutable(leaf.source) && !is_file_set(leaf.source)) continue;
        size_t twin = find_input(self, leaf.source);
        *stale |= twin != ICE__NONE;
        if (twin == ICE__NONE)
            self->inputs[self->input_count++] = leaf.source;
        else
            ice__leaf_replace(leaf.table, ice__source_retain(self->inputs[twin]));
    }
    return NULL;
}

static ice_error *confirm_types(const ice__relation *relation, ice__run *run, bool *stale) {
    for (size_t i = 0; i < relation->leaf_count; i++)
        ICE__TRY(ice__leaf_confirm(relation->leaves[i], run, NULL, stale));
    return NULL;
}

typedef struct loader {
    ice__row_listener listener;
    ice__view *engine;
    size_t input;
} loader;

static ice_error *load_rows(ice__row_listener *listener, const ice__batch *rows,
                            const int64_t *arrivals) {
    const loader *self = (loader *)listener;
    return ice__view_push(self->engine, self->input, &(ice__delta){*rows}, arrivals);
}

static ice_error *load_input(ice__upkeep *self, ice__run *run, size_t input) {
    ice__source *source = self->inputs[input];
    ice__mutable *table = ice__as_mutable(source);
    if (!table) {
        ICE__TRY(ice__follower_create(source, self->engine, input, &self->followers[input]));
        return ice__follower_push(self->followers[input], run, &(ice__followed){0});
    }
    if (!ice__view_needs_of(self->engine, input).positions)
        return ice__view_load(self->engine, input, source, 1, &(int64_t){0});
    return ice__mutable_replay(table, run->workers,
                               &(loader){{load_rows}, self->engine, input}.listener);
}

static ice_error *start_engine(ice__upkeep *self, const ice_connection *connection, ice__run *run) {
    ICE__TRY(ice__view_create(&connection->context.settings, self->relation->node, self->inputs,
                              self->input_count, connection->optimizes, &self->engine));
    for (size_t i = 0; i < self->input_count; i++) ICE__TRY(load_input(self, run, i));
    ICE__TRY(ice__view_prepare(self->engine));
    ice__view_commit(self->engine);
    for (size_t i = 0; i < self->input_count; i++)
        if (self->followers[i]) ice__follower_conclude(self->followers[i], true);
    /* A view expects changes, and the first delete should be as quick as the rest. Coming last, the
     * indexes take the memory that the load has just given back. */
    for (size_t i = 0; i < self->input_count; i++)
        if (!self->followers[i])
            ICE__TRY(ice__mutable_index(ice__as_mutable(self->inputs[i]), run->workers));
    return NULL;
}

static ice_error *attempt(const ice_view *view, ice__run *run, ice__upkeep *out, bool *stale) {
    ICE__TRY(ice__table_check(view->table, &out->relation));
    if (out->relation->group_keys)
        return ice__fail(ICE_INVALID, "group_by: must be followed by agg, fold, select or mutate");
    ICE__TRY(list_inputs(out, stale));
    if (!*stale && out->relation->chosen_by_type)
        ICE__TRY(confirm_types(out->relation, run, stale));
    ice_error *error = *stale ? NULL : start_engine(out, view->connection, run);
    /* An overflow, say, may be that of a column that a later row makes one of floats. */
    if (!error || (!error->wrong_guess && error->status != ICE_VALUE)) return error;
    ice_error *failure = confirm_types(out->relation, run, stale);
    if (!failure && !*stale) return error;
    ice_error_free(error);
    return failure;
}

ice_error *ice__upkeep_build(const ice_view *view, ice__run *run, ice__upkeep *out) {
    ICE__TRY(renew_leaves(view, run));
    for (unsigned round = 0; round < MOST_ATTEMPTS; round++) {
        bool stale = false;
        ice_error *error = attempt(view, run, out, &stale);
        if (error || stale) ice__upkeep_free(out);
        if (error || !stale) return error;
    }
    return ice__fail(ICE_IO, "the files keep changing their types");
}
