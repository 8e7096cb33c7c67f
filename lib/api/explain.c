/* Saying what a collect would do, as text and as data. */
#include "api/query.h"
#include "exec/refresh/verdicts.h"

/* The steps live as long as the query. Without a cache they have no reasons. */
static ice_error *list_steps(ice__query *query, const ice_table *table, ice__plan_steps *out) {
    const ice__node *plan = NULL;
    ICE__TRY(ice__query_begin(query, table, ICE__TO_EXPLAIN));
    ICE__TRY(ice__query_refresh(query, &plan));
    if (!query->reuse.cache) return ice__list_steps(&query->run.arena, plan, NULL, NULL, out);
    return ice__judge_plan(&query->reuse, plan, query->relation->node->shape, out);
}

ice_error *ice_explain(const ice_table *table, char **out) {
    ice__query query;
    ice__buffer text = {0};
    ice__plan_steps steps = {0};
    ice_error *error = list_steps(&query, table, &steps);
    if (!query.reuse.cache)
        ice__buffer_put(&text, "Every step is computed, since the cache is off:\n");
    if (!error) error = ice__print_steps(steps, &text);
    ice__query_end(&query, false);
    return ice__give_text(error, &text, out);
}

static const char *reason_of(const ice_plan_step *step) {
    return step->reason ? step->reason : "the cache is off";
}

static const char *put_text(char **room, const char *text) {
    const char *start = *room;
    *room = stpcpy(*room, text) + 1;
    return start;
}

/* One block has the steps, then their inputs, then their texts. */
static ice_error *copy_steps(ice__plan_steps steps, ice_plan_step **out) {
    size_t input_count = 0, text_bytes = 0;
    for (const ice_plan_step *step = steps.items; step < steps.items + steps.count; step++) {
        input_count += step->input_count;
        text_bytes += strlen(step->detail) + strlen(reason_of(step)) + 2;
    }
    ICE__NEED(*out = ice__alloc(
                  NULL, steps.count * sizeof **out + input_count * sizeof(size_t) + text_bytes, 1));
    size_t *inputs = (size_t *)(*out + steps.count);
    char *texts = (char *)(inputs + input_count);
    for (size_t i = 0; i < steps.count; i++) {
        ice_plan_step step = steps.items[i];
        step.inputs = memcpy(inputs, step.inputs, step.input_count * sizeof *inputs);
        inputs += step.input_count;
        step.detail = put_text(&texts, step.detail);
        step.reason = put_text(&texts, reason_of(&step));
        (*out)[i] = step;
    }
    return NULL;
}

ice_error *ice_explain_steps(const ice_table *table, ice_plan_step **steps, size_t *count) {
    ice__query query;
    ice__plan_steps listed = {0};
    *steps = NULL;
    ice_error *error = list_steps(&query, table, &listed);
    if (!error) error = copy_steps(listed, steps);
    *count = error ? 0 : listed.count;
    ice__query_end(&query, false);
    return error;
}
