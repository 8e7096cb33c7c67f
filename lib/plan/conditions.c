#include "plan/conditions.h"

typedef struct side_search {
    size_t left_count;
    unsigned sides;
} side_search;

static ice_error *note_side(void *context, const ice__term *term, const ice__term **out) {
    side_search *search = context;
    if (term->kind == ICE__TERM_COLUMN)
        search->sides |= term->index < search->left_count ? ICE__READS_LEFT : ICE__READS_RIGHT;
    if (!ice__term_has(term, ICE__TERM_COLUMN)) *out = term;
    return NULL;
}

ice_error *ice__term_sides(const ice__planner *planner, const ice__term *term, size_t left_count,
                           unsigned *out) {
    side_search search = {left_count, 0};
    ICE__TRY(ice__term_rewrite(planner, term, note_side, &search, &term));
    *out = search.sides;
    return NULL;
}

ice_error *ice__condition_of(const ice__planner *planner, const ice__term *term, size_t left_count,
                             ice__condition *out) {
    static const struct {
        const char *function;
        ice__relation_sign sign, swapped;
        bool is_strict;
    } comparisons[] = {
        {"eq", ICE__SIDES_EQUAL, ICE__SIDES_EQUAL},
        {"identical_to", ICE__SIDES_IDENTICAL, ICE__SIDES_IDENTICAL},
        {"lt", ICE__LEFT_BELOW, ICE__LEFT_ABOVE, true},
        {"le", ICE__LEFT_BELOW, ICE__LEFT_ABOVE},
        {"gt", ICE__LEFT_ABOVE, ICE__LEFT_BELOW, true},
        {"ge", ICE__LEFT_ABOVE, ICE__LEFT_BELOW},
    };
    *out = (ice__condition){ICE__UNRELATED};
    size_t row = 0;
    while (row < ICE__COUNT(comparisons) && !ice__term_calls(term, comparisons[row].function))
        row++;
    if (row == ICE__COUNT(comparisons) || term->is_volatile) return NULL;

    const ice__term *const *args = term->args.items;
    unsigned first = 0, second = 0;
    ICE__TRY(ice__term_sides(planner, args[0], left_count, &first));
    ICE__TRY(ice__term_sides(planner, args[1], left_count, &second));
    if (!first || !second || (first ^ second) != ICE__READS_BOTH ||
        !ice__type_equal(args[0]->type, args[1]->type))
        return NULL;
    bool swapped = first == ICE__READS_RIGHT;
    /* A third argument settles ties between an integer and a float that cannot hold it. */
    bool is_loose = term->args.count > 2;
    *out =
        (ice__condition){swapped ? comparisons[row].swapped : comparisons[row].sign, args[swapped],
                         args[!swapped], comparisons[row].is_strict && !is_loose, is_loose};
    return NULL;
}

typedef struct shift {
    const ice__planner *planner;
    size_t first;
    ptrdiff_t by;
} shift;

static ice_error *shift_column(void *context, const ice__term *term, const ice__term **out) {
    const shift *self = context;
    if (term->kind != ICE__TERM_COLUMN || term->index < self->first) return NULL;
    return ice__term_column(self->planner, term->index + (size_t)self->by, term->type, out);
}

ice_error *ice__term_shift(const ice__planner *planner, const ice__term *term, size_t first,
                           ptrdiff_t by, const ice__term **out) {
    return ice__term_rewrite(planner, term, shift_column, &(shift){planner, first, by}, out);
}

ice_error *ice__node_join(const ice__planner *planner, ice__join_kind kind, const ice__node *left,
                          const ice__node *right, ice__terms conditions, const ice__node **out) {
    const ice__node *inputs[] = {left, right};
    ice__node draft = {
        .kind = ICE__JOIN, .join = kind, .inputs = inputs, .input_count = 2, .terms = conditions};
    return ice__node_make(planner, &draft, out);
}

ice_error *ice__node_extend(const ice__planner *planner, const ice__node *node, ice__terms terms,
                            const ice__node **out) {
    *out = node;
    if (!terms.count) return NULL;
    ice__term_list columns = {0};
    ICE__TRY(ice__node_columns(planner, node, &columns));
    for (size_t i = 0; i < terms.count; i++)
        ICE__TRY(ice__term_list_add(planner->arena, &columns, terms.items[i]));
    return ice__node_over(planner, node,
                          (ice__node){.kind = ICE__PROJECT, .terms = ice__terms_of(columns)}, out);
}

ice_error *ice__node_column(const ice__planner *planner, const ice__node *node, size_t column,
                            const ice__term **out) {
    return ice__term_column(planner, column, node->schema.fields[column].type, out);
}
