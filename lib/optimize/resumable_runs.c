/* A key that has new rows gets one more, which sorts where its last row did and has all its saved
 * states in a list of one struct, so that the new rows stay narrow. A run that starts with that row
 * takes the states from it, and leaves it out. Other keys do not go through the fold at all. */
#include "optimize/resumable_runs.h"

#include "optimize/resumable.h"
#include "plan/functions/expect.h"

#define CALL(out, function, ...)                                                                   \
    ICE__TRY(ice__term_call(planner, function, ICE__TERMS(__VA_ARGS__), out))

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

static ice_error *number(const ice__planner *planner, int64_t value, const ice__term **out) {
    return ice__term_literal(planner, ICE__TYPE(INT64), &value, out);
}

static ice_error *add_null(const ice__planner *planner, const ice__type *type,
                           ice__term_list *list) {
    const ice__term *null = NULL;
    ICE__TRY(ice__term_literal(planner, type, NULL, &null));
    return ice__term_list_add(planner->arena, list, null);
}

static ice_error *project(const ice__planner *planner, ice__term_list terms,
                          const ice__node **node) {
    return ice__node_over(planner, *node, (ice__node){ICE__PROJECT, .terms = ice__terms_of(terms)},
                          node);
}

/* Appends a state for each order key's latest value. */
static ice_error *keep_order(const ice__planner *planner, ice__node *draft) {
    ice__term_list starts = {0}, steps = {0};
    const ice__term *last = NULL, *latest = NULL;
    ICE__TRY(number(planner, -1, &last));
    ICE__TRY(ice__term_list_add_all(planner->arena, &starts, draft->starts));
    ICE__TRY(ice__term_list_add_all(planner->arena, &steps, draft->terms));
    for (size_t i = 0; i < draft->order.count; i++) {
        CALL(&latest, "run", draft->order.items[i]->args.items[0]);
        CALL(&latest, "getitem", latest, last);
        ICE__TRY(add_null(planner, latest->type, &starts));
        ICE__TRY(ice__term_list_add(planner->arena, &steps, latest));
    }
    draft->starts = ice__terms_of(starts);
    draft->terms = ice__terms_of(steps);
    return NULL;
}

ice_error *ice__runs_with_order(const ice__planner *planner, const ice__node *fold,
                                const ice__node *input, const ice__node **out) {
    ice__node draft = {ICE__FOLD, .terms = fold->terms, .keys = fold->keys, .order = fold->order,
                       .starts = fold->starts};
    ICE__TRY(keep_order(planner, &draft));
    return ice__node_over(planner, input, draft, out);
}

static ice_error *field_name(const ice__planner *planner, size_t state, const ice__term **out) {
    const char *name = ice__arena_format(planner->arena, "%zu", state);
    ICE__NEED(name);
    return ice__text_term(planner, ice__string_from(name, strlen(name)), out);
}

/* Saved rows and new ones have these columns: the input's, the keys, the order keys, and the list
 * of saved states. A step may read a key's column outside run(), so saved rows have those too. */
static ice_error *saved_rows(const ice__planner *planner, const ice__node *fold, ice__schema input,
                             const ice__node **states) {
    ice__arena *arena = planner->arena;
    ice__term_list saved = {0}, terms = {0}, fields = {0};
    const ice__term *part = NULL;
    size_t key_count = fold->keys.count;
    ICE__TRY(ice__node_columns(planner, *states, &saved));
    for (size_t i = 0; i < input.count; i++)
        ICE__TRY(add_null(planner, input.fields[i].type, &terms));
    for (size_t i = 0; i < key_count; i++)
        if (fold->keys.items[i]->kind == ICE__TERM_COLUMN)
            terms.items[fold->keys.items[i]->index] = saved.items[i];
    ICE__TRY(ice__term_list_add_all(arena, &terms, (ice__terms){saved.items, key_count}));
    ICE__TRY(ice__term_list_add_all(
        arena, &terms,
        (ice__terms){saved.items + key_count + fold->terms.count, fold->order.count}));
    for (size_t i = 0; i < fold->terms.count; i++) {
        ICE__TRY(field_name(planner, i, &part));
        ICE__TRY(
            ice__term_list_add_all(arena, &fields, ICE__TERMS(part, saved.items[key_count + i])));
    }
    ICE__TRY(ice__term_call(planner, "struct", ice__terms_of(fields), &part));
    CALL(&part, "array", part);
    ICE__TRY(ice__term_list_add(arena, &terms, part));
    return project(planner, terms, states);
}

static ice_error *new_rows(const ice__planner *planner, const ice__node *fold,
                           const ice__type *saved, const ice__node **input) {
    ice__term_list terms = {0};
    ICE__TRY(ice__node_columns(planner, *input, &terms));
    ICE__TRY(ice__term_list_add_all(planner->arena, &terms, fold->keys));
    for (size_t i = 0; i < fold->order.count; i++)
        ICE__TRY(ice__term_list_add(planner->arena, &terms, fold->order.items[i]->args.items[0]));
    ICE__TRY(add_null(planner, saved, &terms));
    return project(planner, terms, input);
}

typedef struct step_rewriter {
    const ice__planner *planner;
    const ice__term *is_saved, *saved;     /* on a run's first row */
    const ice__term *are_new, *new_places; /* lists over the run */
} step_rewriter;

static ice_error *take_up_saved(void *context, const ice__term *term, const ice__term **out) {
    const step_rewriter *self = context;
    const ice__planner *planner = self->planner;
    const ice__term *part = NULL;
    if (term->kind == ICE__TERM_STATE) {
        ICE__TRY(field_name(planner, term->index, &part));
        CALL(&part, "getitem", self->saved, part);
        CALL(out, "cases", self->is_saved, part, term);
    } else if (ice__term_calls(term, "run")) {
        const ice__term *item = term->args.items[0];
        if (item->can_fail) {
            ICE__TRY(ice__term_literal(planner, item->type, NULL, &part));
            CALL(&item, "cases", self->is_saved, part, item);
        }
        CALL(&part, "run", item);
        CALL(out, "take", part, self->new_places);
    }
    return NULL;
}

/* A last state: -1 at first, then 0, and 1 once the saved row has come after another. */
static ice_error *add_misplaced(const step_rewriter *self, ice__node *draft) {
    const ice__planner *planner = self->planner;
    const ice__term *state = NULL, *start = NULL, *zero = NULL, *one = NULL, *no = NULL,
                    *place = NULL, *step = NULL, *begun = NULL;
    ICE__TRY(ice__term_make(
        planner, &(ice__term){ICE__TERM_STATE, ICE__TYPE(INT64), draft->terms.count}, &state));
    ICE__TRY(number(planner, -1, &start));
    ICE__TRY(number(planner, 0, &zero));
    ICE__TRY(number(planner, 1, &one));
    ICE__TRY(ice__term_literal(planner, ICE__TYPE(BOOL), &(uint8_t){0}, &no));
    CALL(&place, "index", self->are_new, no);
    CALL(&begun, "ge", state, zero);
    CALL(&step, "cases", begun, zero, one);
    CALL(&place, "ge", place, step);
    CALL(&step, "cases", place, one, begun, state, zero);
    ice__term_list starts = {0}, steps = {0};
    ICE__TRY(ice__term_list_add_all(planner->arena, &starts, draft->starts));
    ICE__TRY(ice__term_list_add_all(planner->arena, &steps, draft->terms));
    ICE__TRY(ice__term_list_add(planner->arena, &starts, start));
    ICE__TRY(ice__term_list_add(planner->arena, &steps, step));
    draft->starts = ice__terms_of(starts);
    draft->terms = ice__terms_of(steps);
    return NULL;
}

/* Folds the union of saved and new rows. */
static ice_error *fold_both(const ice__planner *planner, const ice__node *fold,
                            const ice__node **rows) {
    ice__term_list columns = {0}, order = {0};
    step_rewriter rewriter = {planner};
    const ice__term *zero = NULL;
    ICE__TRY(ice__node_columns(planner, *rows, &columns));
    const ice__term *const *list = &columns.items[columns.count - 1], *const *order_keys =
                                                                          list - fold->order.count;
    ICE__TRY(number(planner, 0, &zero));
    CALL(&rewriter.is_saved, "notnull", *list);
    CALL(&rewriter.saved, "getitem", *list, zero);
    CALL(&rewriter.are_new, "isnull", *list);
    CALL(&rewriter.are_new, "run", rewriter.are_new);
    CALL(&rewriter.new_places, "places", rewriter.are_new);
    for (size_t i = 0; i < fold->order.count; i++) {
        ice__term key = *fold->order.items[i];
        key.args = (ice__terms){&order_keys[i], 1};
        ICE__TRY(ice__term_list_add(planner->arena, &order, NULL));
        ICE__TRY(ice__term_make(planner, &key, &order.items[i]));
    }
    ice__node draft = {ICE__FOLD, .keys = {order_keys - fold->keys.count, fold->keys.count},
                       .order = ice__terms_of(order), .starts = fold->starts};
    ICE__TRY(ice__terms_rewrite(planner, fold->terms, take_up_saved, &rewriter, &draft.terms));
    ICE__TRY(keep_order(planner, &draft));
    ICE__TRY(add_misplaced(&rewriter, &draft));
    return ice__node_over(planner, *rows, draft, rows);
}

ice_error *ice__runs_resumed(const ice__planner *planner, const ice__node *fold,
                             const ice__node *states, const ice__node *input, bool ties_are_early,
                             const ice__node **out) {
    const ice__node *keys = NULL, *saved = NULL, *fresh = input, *results[2];
    size_t key_count = fold->keys.count;
    ICE__TRY(ice__node_over(planner, input, (ice__node){ICE__GROUP, .keys = fold->keys}, &keys));
    ICE__TRY(ice__join_on_keys(planner, ICE__JOIN_SEMI, states, (ice__terms){0}, keys, key_count,
                               &saved));
    ICE__TRY(ice__join_on_keys(planner, ICE__JOIN_ANTI, states, (ice__terms){0}, keys, key_count,
                               &results[0]));
    ICE__TRY(saved_rows(planner, fold, input->schema, &saved));
    ICE__TRY(new_rows(planner, fold, saved->schema.fields[saved->schema.count - 1].type, &fresh));
    const ice__node *parts[] = {ties_are_early ? fresh : saved, ties_are_early ? saved : fresh};
    ICE__TRY(ice__node_make(planner, &(ice__node){ICE__UNION, parts, 2}, &results[1]));
    ICE__TRY(fold_both(planner, fold, &results[1]));
    return ice__node_make(planner, &(ice__node){ICE__UNION, results, 2}, out);
}
