/* Taking rows out of the states of an aggregate. Weighed states also have the mass of each sum of
 * floats, which tells how much of its rounding error the rows that go may leave behind. */
#include <stdatomic.h>

#include "optimize/resumable.h"
#include "plan/conditions.h"
#include "plan/function.h"

static const ice__function retract_function = {"retract", .flags = ICE__SEES_NULLS};
static const ice__function judge_function = {"judge", .flags = ICE__SEES_NULLS};

bool ice__can_retract(const ice__resumable *self) {
    const ice__node *node = self->node;
    if (self->kind != ICE__STATE_OF_GROUPS || self->depends_on_order) return false;
    bool has_keys = node->keys.count;
    for (size_t i = 0; i < node->terms.count; i++) {
        const ice__term *term = node->terms.items[i];
        has_keys |= term->distinct;
        if (!term->distinct && !term->aggregator->retract) return false;
    }
    return has_keys;
}

/* The group with other aggregates. */
static ice_error *regroup(const ice__planner *planner, const ice__node *group, ice__term_list terms,
                          const ice__node **out) {
    return ice__node_over(
        planner, group->inputs[0],
        (ice__node){ICE__GROUP, .keys = group->keys, .terms = ice__terms_of(terms)}, out);
}

/* Lists the aggregates, and finds the count of rows among them or adds it. */
static ice_error *with_row_count(const ice__planner *planner, const ice__node *group,
                                 ice__term_list *terms, size_t *place) {
    const ice__term *count = NULL;
    ICE__TRY(ice__term_list_add_all(planner->arena, terms, group->terms));
    ICE__TRY(ice__term_call(planner, "count", (ice__terms){0}, &count));
    return ice__term_list_intern(planner->arena, terms, count, place);
}

ice_error *ice__resumable_count_rows(const ice__planner *planner, ice__resumable *self) {
    ice__term_list terms = {0};
    ICE__TRY(with_row_count(planner, self->node, &terms, &(size_t){0}));
    return regroup(planner, self->node, terms, &self->node);
}

static bool has_mass(const ice__term *term) {
    const char *name = term->function->name;
    return !term->distinct && (strcmp(name, "sum") == 0 || strcmp(name, "mean") == 0) &&
           ice__is_float(term->args.items[0]->type);
}

ice_error *ice__weighed_states(const ice__planner *planner, const ice__resumable *self,
                               const ice__node *input, const ice__node **out) {
    ice__resumable weighed = *self;
    ice__term_list terms = {0};
    ICE__TRY(ice__term_list_add_all(planner->arena, &terms, self->node->terms));
    for (size_t i = 0; i < self->node->terms.count; i++) {
        const ice__term *term = terms.items[i], *mass = NULL;
        if (!has_mass(term)) continue;
        ice__term draft = *term;
        ICE__TRY(ice__term_call(planner, "abs", (ice__terms){term->args.items, 1}, &mass));
        draft.args = (ice__terms){&mass, 1};
        ICE__TRY(ice__term_make(planner, &draft, &mass));
        ICE__TRY(ice__term_list_add(planner->arena, &terms, mass));
    }
    ICE__TRY(regroup(planner, self->node, terms, &weighed.node));
    return ice__resumable_states(planner, &weighed, input, false, out);
}

ice_error *ice__unweighed_states(const ice__planner *planner, const ice__node *weighed,
                                 size_t width, const ice__node **out) {
    size_t *columns = NULL;
    ICE__NEW(columns, planner->arena, width);
    for (size_t i = 0; i < width; i++) columns[i] = i + 1 < width ? i : weighed->schema.count - 1;
    return ice__node_pick(planner, weighed, columns, width, out);
}

typedef struct retraction {
    const ice__aggregator *aggregator;
    ice__wear *wear;
} retraction;

enum { STATE, GONE, COME, GONE_MASS, COME_MASS, ARG_COUNT };

/* A saved state is a struct of its words. A NULL one is empty. */
static void load_words(const ice__vector *saved, size_t row, size_t count, uint64_t *out) {
    for (size_t i = 0; i < count; i++)
        out[i] = ice__is_valid(saved, row) ? ((const uint64_t *)saved->children[i].values)[row] : 0;
}

/* A sum of floats is its state's first word. */
static double mass_at(const ice__call *call, size_t arg, size_t row) {
    if (arg >= call->arg_count || !ice__is_valid(&call->args[arg], row)) return 0;
    return ((const double *)call->args[arg].children->values)[row];
}

static void note_wear(ice__wear *wear, double growth) {
    double worst = wear->worst;
    while (growth > worst && !atomic_compare_exchange_weak(&wear->worst, &worst, growth)) continue;
}

/* Gives NULL where the state is of no use. */
static ice_error *retract_kernel(const ice__call *call) {
    const retraction *self = call->options;
    size_t count = self->aggregator->state_size / sizeof(uint64_t);
    ice__vector *out = call->out;
    uint64_t *words = NULL;
    ICE__NEW(words, call->arena, (COME + 1) * count);
    ICE__NEW(out->children, call->arena, count);
    ICE__NEW(out->valid, call->arena, call->rows);
    for (size_t i = 0; i < count; i++)
        ICE__TRY(ice__vector_new(call->arena, ICE__TYPE(INT64), call->rows, &out->children[i]));
    for (size_t row = 0; row < call->rows; row++) {
        for (size_t arg = STATE; arg <= COME; arg++)
            load_words(&call->args[arg], row, count, words + arg * count);
        ice__exchange exchange = {words + GONE * count, words + COME * count,
                                  mass_at(call, GONE_MASS, row), mass_at(call, COME_MASS, row)};
        double growth = self->aggregator->retract(self->aggregator, words, &exchange);
        if ((out->valid[row] = growth <= self->wear->allowed)) note_wear(self->wear, growth);
        for (size_t i = 0; i < count; i++) ((uint64_t *)out->children[i].values)[row] = words[i];
    }
    return NULL;
}

/* Takes the state of the count of rows, and then all the states. */
static ice_error *judge_kernel(const ice__call *call) {
    const uint64_t *rows_left = call->args->children->values;
    for (size_t row = 0; row < call->rows; row++) {
        bool is_sound = true;
        for (size_t i = 1; i < call->arg_count; i++) is_sound &= ice__is_valid(&call->args[i], row);
        ((int64_t *)call->out->values)[row] = rows_left[row] ? !is_sound : -1;
    }
    return NULL;
}

/* `columns` are those of the stored states, of those that go, and of those that come. */
typedef struct joined_states {
    const ice__term *const *columns;
    size_t width, weighed_width;
} joined_states;

static ice_error *retract_term(const ice__planner *planner, const ice__term *aggregate,
                               joined_states from, size_t state, size_t mass, ice__wear *wear,
                               const ice__term **out) {
    const ice__term *const *gone = from.columns + from.width, *const *come =
                                                                  gone + from.weighed_width;
    const ice__term *args[ARG_COUNT] = {from.columns[state], gone[state], come[state], gone[mass],
                                        come[mass]};
    ice__term draft = {ICE__TERM_CALL,
                       args[STATE]->type,
                       .function = &retract_function,
                       .args = {args, has_mass(aggregate) ? ARG_COUNT : GONE_MASS},
                       .kernel = retract_kernel,
                       .detail = ice__arena_copy(planner->arena,
                                                 &(retraction){aggregate->aggregator, wear}, 1,
                                                 sizeof(retraction))};
    ICE__NEED(draft.detail);
    return ice__term_make(planner, &draft, out);
}

ice_error *ice__states_retracted(const ice__planner *planner, const ice__resumable *self,
                                 const ice__node *states, const ice__node *gone,
                                 const ice__node *come, ice__wear *wear, const ice__node **out) {
    ice__term_list keys = {0}, aggregates = {0}, columns = {0}, results = {0}, judged = {0};
    size_t counter = 0;
    ICE__TRY(ice__state_keys(planner, self->node, &keys));
    ICE__TRY(with_row_count(planner, self->node, &aggregates, &counter));
    ICE__TRY(ice__join_on_keys(planner, ICE__JOIN_INNER, states, (ice__terms){0}, gone, keys.count,
                               out));
    ICE__TRY(
        ice__join_on_keys(planner, ICE__JOIN_LEFT, *out, (ice__terms){0}, come, keys.count, out));
    ICE__TRY(ice__node_columns(planner, *out, &columns));
    ICE__TRY(
        ice__term_list_add_all(planner->arena, &results, (ice__terms){columns.items, keys.count}));
    ICE__TRY(ice__term_list_add(planner->arena, &judged, NULL));

    joined_states from = {columns.items, states->schema.count, gone->schema.count};
    const ice__term *term = NULL;
    for (size_t i = 0, mass = from.width - 1; i < aggregates.count; i++) {
        if (aggregates.items[i]->distinct) continue;
        ICE__TRY(
            retract_term(planner, aggregates.items[i], from, results.count, mass, wear, &term));
        ICE__TRY(ice__term_list_add(planner->arena, &results, term));
        ICE__TRY(ice__term_list_add(planner->arena, &judged, term));
        if (i == counter) judged.items[0] = term;
        mass += has_mass(aggregates.items[i]);
    }
    ICE__TRY(
        ice__term_make(planner,
                       &(ice__term){ICE__TERM_CALL, ICE__TYPE(INT64), .function = &judge_function,
                                    .args = ice__terms_of(judged), .kernel = judge_kernel},
                       &term));
    ICE__TRY(ice__term_list_add(planner->arena, &results, term));
    return ice__node_over(planner, *out, (ice__node){ICE__PROJECT, .terms = ice__terms_of(results)},
                          out);
}
