/* The public functions that write and read a plan's JSON. */
#include "api/plans/plans.h"
#include "lang/sql/sql.h"
#include "optimize/passes.h"
#include "plan/catalog.h"
#include "plan/json/document.h"
#include "plan/json/form.h"

static ice_error *write_checked(const ice__relation *relation, ice__buffer *leaves,
                                ice__buffer *text) {
    if (relation->group_keys)
        return ice__fail(ICE_INVALID, "group_by: must be followed by agg, fold, select or mutate");
    ice__arena arena = {0};
    ice__planner planner = {&arena, relation->table->context->settings.isa};
    const ice__node *root = NULL;
    ice_error *error = ice__normalize(&planner, relation->node, &root);
    if (!error) error = ice__write_checked(&planner, relation, root, leaves, text);
    ice__arena_free(&arena);
    return error;
}

ice_error *ice_plan_write(const ice_table *table, ice_plan_form form, ice_plan *out) {
    *out = (ice_plan){0};
    ice__relation *relation = NULL;
    ICE__TRY(ice__table_check(table, &relation));
    ice__buffer leaves = {0}, text = {0};
    ice_error *error = form == ICE_CHECKED ? write_checked(relation, &leaves, &text)
                                           : ice__write_chain(table, &leaves, &text);
    (void)ice__buffer_text(&text);
    if (!error && (leaves.failed || text.failed)) error = ice__out_of_memory();
    if (!error && text.length > ICE__MAX_PLAN_BYTES)
        error = ice__fail(ICE_UNSUPPORTED, "the plan is over %zu MiB", ICE__MAX_PLAN_BYTES >> 20);
    if (error) {
        ice__buffer_free(&leaves);
        ice__buffer_free(&text);
    } else {
        *out = (ice_plan){text.bytes, (ice_table **)leaves.bytes, leaves.length / sizeof(void *)};
    }
    for (size_t i = 0; i < out->source_count; i++) ice_retain(out->sources[i]);
    ice__relation_release(relation);
    return error;
}

void ice_plan_free(ice_plan *plan) {
    if (!plan) return;
    for (size_t i = 0; i < plan->source_count; i++) ice_release(plan->sources[i]);
    ice__free(plan->sources);
    ice__free(plan->json);
    *plan = (ice_plan){0};
}

typedef struct binder {
    ice__plan_host host;
    ice_connection *connection;
    ice_table *const *sources;
    size_t source_count;
} binder;

static ice_table *open_unbound(ice_connection *connection, const cJSON *source) {
    const cJSON *listed = ice__member_of(source, "columns"), *item = NULL;
    ice_column_type *columns =
        ice__alloc_zeroed(NULL, (size_t)cJSON_GetArraySize(listed) + 1, sizeof *columns);
    if (!columns) return ice__table_failed(ice__out_of_memory());
    const char *name = ice__text_of(source, "name");
    bool is_whole = name && cJSON_IsArray(listed);
    ice_column_type *next = columns;
    cJSON_ArrayForEach(item, listed) {
        *next = (ice_column_type){ice__text_of(item, "name"), ice__text_of(item, "type")};
        is_whole &= next++->column != NULL;
    }
    ice_table *table =
        is_whole ? ice_unbound(connection, name, columns)
                 : ice__table_failed(ice__fail(ICE_MALFORMED, "a source needs a name and columns"));
    ice__free(columns);
    return table;
}

static ice_table *open_source(const ice__plan_host *host, size_t position, const cJSON *source) {
    const binder *self = (const binder *)host;
    if (position < self->source_count && self->sources[position])
        return ice_retain(self->sources[position]);
    const cJSON *reader = ice__member_of(source, "reader");
    return reader ? ice__open_reader(self->connection, reader)
                  : open_unbound(self->connection, source);
}

static const ice__verb *find_verb(const char *name) {
    static const ice__verb *const private_verbs[] = {&ice__sql_statement_verb, &ice__sql_alias_verb,
                                                     &ice__plan_part_verb};
    for (size_t i = 0; i < ICE__COUNT(private_verbs); i++)
        if (strcmp(private_verbs[i]->name, name) == 0) return private_verbs[i];
    return ice__verb_find(name);
}

ice_table *ice_plan_read(ice_connection *connection, const char *json, size_t length,
                         ice_table *const *sources, size_t source_count) {
    ice_error *error = ice__connection_check(connection);
    if (!error && !json) error = ice__fail(ICE_INVALID, "the plan is NULL");
    if (error) return ice__table_failed(error);
    binder self = {{open_source, find_verb}, connection, sources, source_count};
    return ice__read_chain(&self.host, json, length);
}
