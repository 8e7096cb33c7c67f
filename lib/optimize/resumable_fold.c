/* Resuming a fold. Each key's saved states become a row of their own, which sorts where its last
 * row did, and on which every state takes its saved value instead of stepping. */
#include "optimize/resumable.h"
#include "plan/coerce.h"

ice_error *ice__fold_with_order(const ice__planner *planner, const ice__node *fold,
                                const ice__node *input, const ice__node **out) {
    ice__term_list steps = {0}, starts = {0};
    ICE__TRY(ice__term_list_add_all(planner->arena, &steps, fold->terms));
    ICE__TRY(ice__term_list_add_all(planner->arena, &starts, fold->starts));
    for (size_t i = 0; i < fold->order.count; i++) {
        ICE__TRY(ice__term_list_add(planner->arena, &steps, fold->order.items[i]->args.items[0]));
        ICE__TRY(ice__term_list_add(planner->arena, &starts, fold->order.items[i]->args.items[0]));
    }
    return ice__node_over(planner, input,
                          (ice__node){ICE__FOLD, .keys = fold->keys, .order = fold->order,
                                      .terms = ice__terms_of(steps),
                                      .starts = ice__terms_of(starts)},
                          out);
}

static ice_error *add_literal(const ice__planner *planner, const ice__type *type, const void *value,
                              ice__term_list *list) {
    const ice__term *literal = NULL;
    ICE__TRY(ice__term_literal(planner, type, value, &literal));
    return ice__term_list_add(planner->arena, list, literal);
}

/* Saved rows and then new ones, with these columns: the input's, those of the table of states but
 * for the segment, and whether the row is a saved one. */
static ice_error *both_kinds_of_row(const ice__planner *planner, const ice__node *fold,
                                    const ice__node *states, const ice__node *input,
                                    const ice__node **out) {
    ice__term_list saved = {0}, fresh = {0};
    for (size_t i = 0; i < input->schema.count; i++)
        ICE__TRY(add_literal(planner, input->schema.fields[i].type, NULL, &saved));
    ICE__TRY(ice__node_columns(planner, states, &saved));
    saved.count--;
    ICE__TRY(add_literal(planner, ICE__TYPE(BOOL), &(uint8_t){1}, &saved));

    ICE__TRY(ice__node_columns(planner, input, &fresh));
    ICE__TRY(ice__term_list_add_all(planner->arena, &fresh, fold->keys));
    for (size_t i = 0; i < fold->terms.count; i++)
        ICE__TRY(add_literal(planner, fold->terms.items[i]->type, NULL, &fresh));
    for (size_t i = 0; i < fold->order.count; i++)
        ICE__TRY(ice__term_list_add(planner->arena, &fresh, fold->order.items[i]->args.items[0]));
    ICE__TRY(add_literal(planner, ICE__TYPE(BOOL), &(uint8_t){0}, &fresh));

    const ice__node *parts[2];
    ICE__TRY(ice__node_over(planner, states,
                            (ice__node){ICE__PROJECT, .terms = ice__terms_of(saved)}, &parts[0]));
    ICE__TRY(ice__node_over(planner, input,
                            (ice__node){ICE__PROJECT, .terms = ice__terms_of(fresh)}, &parts[1]));
    return ice__node_make(planner, &(ice__node){ICE__UNION, parts, 2}, out);
}

static ice_error *add_choice(const ice__planner *planner, const ice__term *is_saved,
                             const ice__term *saved, const ice__term *otherwise,
                             ice__term_list *list) {
    ICE__TRY(ice__term_call(planner, "cases", ICE__TERMS(is_saved, saved, otherwise), &saved));
    return ice__term_list_add(planner->arena, list, saved);
}

/* A last state, which starts at 0 on a key's first row and becomes 1 if a later row is the saved
 * one. */
static ice_error *add_misplaced(const ice__planner *planner, const ice__term *is_saved,
                                ice__term_list *starts, ice__term_list *steps) {
    ice__term_list numbers = {0};
    const ice__term *flag = NULL, *itself = NULL, *zero = NULL;
    ICE__TRY(add_literal(planner, ICE__TYPE(INT64), &(int64_t){1}, &numbers));
    ICE__TRY(ice__term_make(planner, &(ice__term){ICE__TERM_STATE, ICE__TYPE(INT64), steps->count},
                            &itself));
    /* The start mentions a column, so that the step begins with the second row. */
    ICE__TRY(ice__term_call(planner, "isnull", ICE__TERMS(is_saved), &flag));
    ICE__TRY(ice__term_cast(planner, flag, ICE__TYPE(INT64), false, &zero));
    ICE__TRY(ice__term_list_add(planner->arena, starts, zero));
    return add_choice(planner, is_saved, numbers.items[0], itself, steps);
}

ice_error *ice__fold_resumed(const ice__planner *planner, const ice__node *fold,
                             const ice__node *states, const ice__node *input,
                             const ice__node **out) {
    ice__term_list columns = {0}, starts = {0}, steps = {0}, order = {0};
    ICE__TRY(both_kinds_of_row(planner, fold, states, input, out));
    ICE__TRY(ice__node_columns(planner, *out, &columns));
    const ice__term *const *keys = columns.items + input->schema.count, *const *saved =
                                                                            keys + fold->keys.count;
    const ice__term *is_saved = columns.items[columns.count - 1];
    for (size_t i = 0; i < fold->terms.count; i++) {
        const ice__term *start = fold->starts.items[i];
        ICE__TRY(ice__term_has(start, ICE__TERM_COLUMN)
                     ? add_choice(planner, is_saved, saved[i], start, &starts)
                     : ice__term_list_add(planner->arena, &starts, start));
        ICE__TRY(add_choice(planner, is_saved, saved[i], fold->terms.items[i], &steps));
    }
    for (size_t i = 0; i < fold->order.count; i++) {
        ice__term draft = *fold->order.items[i];
        const ice__term *key = NULL;
        draft.args = (ice__terms){&saved[fold->terms.count + i], 1};
        ICE__TRY(ice__term_make(planner, &draft, &key));
        ICE__TRY(ice__term_list_add(planner->arena, &order, key));
        ICE__TRY(ice__term_list_add(planner->arena, &starts, draft.args.items[0]));
        ICE__TRY(ice__term_list_add(planner->arena, &steps, draft.args.items[0]));
    }
    ICE__TRY(add_misplaced(planner, is_saved, &starts, &steps));
    return ice__node_over(planner, *out,
                          (ice__node){ICE__FOLD, .keys = {keys, fold->keys.count},
                                      .order = ice__terms_of(order), .terms = ice__terms_of(steps),
                                      .starts = ice__terms_of(starts)},
                          out);
}
