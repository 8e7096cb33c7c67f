/* Resuming a fold. Each key's saved states become a row of their own, which sorts where its last
 * row did, and on which every state takes its saved value instead of stepping. */
#include "kernel/aggregate/aggregates.h"
#include "optimize/resumable.h"
#include "plan/coerce.h"
#include "plan/function.h"

static const ice__function pack_function = {"pack"}, unpack_function = {"unpack"};

typedef struct state_lists {
    ice__term_list starts, steps;
} state_lists;

static ice_error *add_state(const ice__planner *planner, state_lists *states,
                            const ice__term *start, const ice__term *step) {
    ICE__TRY(ice__term_list_add(planner->arena, &states->starts, start));
    return ice__term_list_add(planner->arena, &states->steps, step);
}

bool ice__fold_can_keep(const ice__type *type) {
    return type->kind != ICE__NULL && type->kind != ICE__BINARY && !ice__is_nested(type);
}

/* A fold is only fast while all its states are numbers. */
static bool is_packed(const ice__type *type) {
    return type->storage != ICE__I64 && type->storage != ICE__F64 && type->kind != ICE__DATE;
}

/* Adds the states that keep an order key's latest value. */
static ice_error *keep_latest(const ice__planner *planner, const ice__term *value,
                              state_lists *states) {
    static const size_t words[ICE__MOST_PACKED_WORDS] = {0, 1, 2, 3};
    if (!is_packed(value->type)) return add_state(planner, states, value, value);
    for (size_t i = 0; i < ice__packed_words(value->type); i++) {
        const ice__term *word = NULL;
        ICE__TRY(ice__term_make(planner,
                                &(ice__term){ICE__TERM_CALL, ICE__TYPE(INT64), i,
                                             .function = &pack_function, .args = ICE__TERMS(value),
                                             .kernel = ice__pack_word, .detail = &words[i]},
                                &word));
        ICE__TRY(add_state(planner, states, word, word));
    }
    return NULL;
}

/* Runs the fold, and gives its keys, the `own` first states, each order key's latest value and any
 * further states. A long text is rounded to sort later, which can only make new rows seem early. */
static ice_error *fold_and_unpack(const ice__planner *planner, const ice__node *input,
                                  ice__node draft, state_lists states, size_t own,
                                  const ice__node **out) {
    ice__term_list columns = {0}, results = {0};
    draft.starts = ice__terms_of(states.starts);
    draft.terms = ice__terms_of(states.steps);
    ICE__TRY(ice__node_over(planner, input, draft, out));
    ICE__TRY(ice__node_columns(planner, *out, &columns));
    size_t next = draft.keys.count + own;
    ICE__TRY(ice__term_list_add_all(planner->arena, &results, (ice__terms){columns.items, next}));
    for (size_t i = 0; i < draft.order.count; i++) {
        const ice__term *key = draft.order.items[i], *latest = columns.items[next];
        size_t count = is_packed(key->type) ? ice__packed_words(key->type) : 1;
        if (is_packed(key->type))
            ICE__TRY(ice__term_make(
                planner,
                &(ice__term){ICE__TERM_CALL, key->type, key->descending,
                             .function = &unpack_function, .args = {columns.items + next, count},
                             .kernel = ice__unpack_words, .detail = &key->descending},
                &latest));
        ICE__TRY(ice__term_list_add(planner->arena, &results, latest));
        next += count;
    }
    ICE__TRY(ice__term_list_add_all(planner->arena, &results,
                                    (ice__terms){columns.items + next, columns.count - next}));
    return ice__node_over(planner, *out, (ice__node){ICE__PROJECT, .terms = ice__terms_of(results)},
                          out);
}

/* Without keys a fold gives a row even over no rows, so a last state says whether there were any.
 */
static ice_error *with_own_states(const ice__planner *planner, const ice__node *fold,
                                  state_lists *out) {
    const ice__term *zero = NULL, *one = NULL;
    ICE__TRY(ice__term_list_add_all(planner->arena, &out->starts, fold->starts));
    ICE__TRY(ice__term_list_add_all(planner->arena, &out->steps, fold->terms));
    if (fold->keys.count) return NULL;
    ICE__TRY(ice__term_literal(planner, ICE__TYPE(INT64), &(int64_t){0}, &zero));
    ICE__TRY(ice__term_literal(planner, ICE__TYPE(INT64), &(int64_t){1}, &one));
    return add_state(planner, out, zero, one);
}

static ice_error *note_run(void *found, const ice__term *term, const ice__term **out) {
    *(bool *)found |= ice__term_calls(term, "run");
    if (*(bool *)found) *out = term;
    return NULL;
}

ice_error *ice__is_keyed_over_runs(const ice__planner *planner, const ice__node *fold, bool *out) {
    *out = false;
    for (size_t i = 0; i < fold->starts.count; i++)
        if (ice__term_has(fold->starts.items[i], ICE__TERM_COLUMN)) return NULL;
    return fold->keys.count
               ? ice__terms_rewrite(planner, fold->terms, note_run, out, &(ice__terms){0})
               : NULL;
}

/* The added states take runs too, or the fold would have to go row by row. */
static ice_error *runs_with_order(const ice__planner *planner, const ice__node *fold,
                                  const ice__node *input, const ice__node **out) {
    state_lists states = {0};
    const ice__term *last = NULL, *latest = NULL, *null = NULL;
    ICE__TRY(ice__term_literal(planner, ICE__TYPE(INT64), &(int64_t){-1}, &last));
    ICE__TRY(with_own_states(planner, fold, &states));
    for (size_t i = 0; i < fold->order.count; i++) {
        ICE__TRY(ice__term_call(planner, "run", fold->order.items[i]->args, &latest));
        ICE__TRY(ice__term_call(planner, "getitem", ICE__TERMS(latest, last), &latest));
        ICE__TRY(ice__term_literal(planner, latest->type, NULL, &null));
        ICE__TRY(add_state(planner, &states, null, latest));
    }
    ice__node draft = {ICE__FOLD, .terms = ice__terms_of(states.steps), .keys = fold->keys,
                       .order = fold->order, .starts = ice__terms_of(states.starts)};
    return ice__node_over(planner, input, draft, out);
}

ice_error *ice__fold_with_order(const ice__planner *planner, const ice__node *fold,
                                const ice__node *input, const ice__node **out) {
    state_lists states = {0};
    bool over_runs = false;
    ICE__TRY(ice__is_keyed_over_runs(planner, fold, &over_runs));
    if (over_runs) return runs_with_order(planner, fold, input, out);
    ICE__TRY(with_own_states(planner, fold, &states));
    size_t own = states.steps.count;
    for (size_t i = 0; i < fold->order.count; i++)
        ICE__TRY(keep_latest(planner, fold->order.items[i]->args.items[0], &states));
    return fold_and_unpack(planner, input,
                           (ice__node){ICE__FOLD, .keys = fold->keys, .order = fold->order}, states,
                           own, out);
}

static ice_error *add_literal(const ice__planner *planner, const ice__type *type, const void *value,
                              ice__term_list *list) {
    const ice__term *literal = NULL;
    ICE__TRY(ice__term_literal(planner, type, value, &literal));
    return ice__term_list_add(planner->arena, list, literal);
}

/* Saved rows and new ones have these columns: the input's, those of the table of states but for the
 * segment, and whether the row is a saved one. */
static ice_error *saved_rows(const ice__planner *planner, const ice__node *fold,
                             const ice__node *states, ice__schema input, const ice__node **out) {
    ice__term_list terms = {0};
    const ice__term *had_rows = NULL;
    for (size_t i = 0; i < input.count; i++)
        ICE__TRY(add_literal(planner, input.fields[i].type, NULL, &terms));
    ICE__TRY(ice__node_columns(planner, states, &terms));
    terms.count--;
    ICE__TRY(add_literal(planner, ICE__TYPE(BOOL), &(uint8_t){1}, &terms));
    if (!fold->keys.count) {
        ICE__TRY(ice__term_cast(planner, terms.items[input.count + fold->terms.count],
                                ICE__TYPE(BOOL), false, &had_rows));
        ICE__TRY(ice__node_over(planner, states,
                                (ice__node){ICE__FILTER, .terms = ICE__TERMS(had_rows)}, &states));
    }
    return ice__node_over(planner, states, (ice__node){ICE__PROJECT, .terms = ice__terms_of(terms)},
                          out);
}

static ice_error *new_rows(const ice__planner *planner, const ice__node *fold, ice__term_list steps,
                           const ice__node *input, const ice__node **out) {
    ice__term_list terms = {0};
    ICE__TRY(ice__node_columns(planner, input, &terms));
    ICE__TRY(ice__term_list_add_all(planner->arena, &terms, fold->keys));
    for (size_t i = 0; i < steps.count; i++)
        ICE__TRY(add_literal(planner, steps.items[i]->type, NULL, &terms));
    for (size_t i = 0; i < fold->order.count; i++)
        ICE__TRY(ice__term_list_add(planner->arena, &terms, fold->order.items[i]->args.items[0]));
    ICE__TRY(add_literal(planner, ICE__TYPE(BOOL), &(uint8_t){0}, &terms));
    return ice__node_over(planner, input, (ice__node){ICE__PROJECT, .terms = ice__terms_of(terms)},
                          out);
}

static ice_error *prefer_saved(const ice__planner *planner, const ice__term *is_saved,
                               const ice__term *saved, const ice__term **term) {
    return ice__term_call(planner, "cases", ICE__TERMS(is_saved, saved, *term), term);
}

/* A last state, which starts at 0 on a key's first row and becomes 1 if a later row is the saved
 * one. */
static ice_error *add_misplaced(const ice__planner *planner, const ice__term *is_saved,
                                state_lists *states) {
    const ice__term *one = NULL, *step = NULL, *start = NULL;
    ICE__TRY(ice__term_literal(planner, ICE__TYPE(INT64), &(int64_t){1}, &one));
    ICE__TRY(ice__term_make(
        planner, &(ice__term){ICE__TERM_STATE, ICE__TYPE(INT64), states->steps.count}, &step));
    ICE__TRY(prefer_saved(planner, is_saved, one, &step));
    /* The start mentions a column, so that the step begins with the second row. */
    ICE__TRY(ice__term_call(planner, "isnull", ICE__TERMS(is_saved), &start));
    ICE__TRY(ice__term_cast(planner, start, ICE__TYPE(INT64), false, &start));
    return add_state(planner, states, start, step);
}

ice_error *ice__fold_resumed(const ice__planner *planner, const ice__node *fold,
                             const ice__node *states, const ice__node *input, bool ties_are_early,
                             const ice__node **out) {
    ice__term_list columns = {0}, order = {0};
    state_lists resumed = {0};
    const ice__node *parts[2], *rows = NULL;
    ICE__TRY(with_own_states(planner, fold, &resumed));
    ICE__TRY(saved_rows(planner, fold, states, input->schema, &parts[ties_are_early]));
    ICE__TRY(new_rows(planner, fold, resumed.steps, input, &parts[!ties_are_early]));
    ICE__TRY(ice__node_make(planner, &(ice__node){ICE__UNION, parts, 2}, &rows));
    ICE__TRY(ice__node_columns(planner, rows, &columns));

    const ice__term *const *keys = columns.items + input->schema.count;
    const ice__term *const *saved = keys + fold->keys.count,
                           *is_saved = columns.items[columns.count - 1];
    size_t own = resumed.steps.count;
    for (size_t i = 0; i < own; i++) {
        if (ice__term_has(resumed.starts.items[i], ICE__TERM_COLUMN))
            ICE__TRY(prefer_saved(planner, is_saved, saved[i], &resumed.starts.items[i]));
        ICE__TRY(prefer_saved(planner, is_saved, saved[i], &resumed.steps.items[i]));
    }
    for (size_t i = 0; i < fold->order.count; i++) {
        ice__term draft = *fold->order.items[i];
        const ice__term *key = NULL;
        draft.args = (ice__terms){&saved[own + i], 1};
        ICE__TRY(ice__term_make(planner, &draft, &key));
        ICE__TRY(ice__term_list_add(planner->arena, &order, key));
        ICE__TRY(keep_latest(planner, saved[own + i], &resumed));
    }
    ICE__TRY(add_misplaced(planner, is_saved, &resumed));
    return fold_and_unpack(
        planner, rows,
        (ice__node){ICE__FOLD, .keys = {keys, fold->keys.count}, .order = ice__terms_of(order)},
        resumed, own, out);
}
