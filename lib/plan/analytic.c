#include "plan/analytic.h"

#include "column/cell.h"
#include "plan/coerce.h"

bool ice__analytic_calls(const ice__term *term, const char *name) {
    return strcmp(term->function->name, name) == 0;
}

size_t ice__analytic_arg_count(const ice__term *term) {
    size_t count = term->args.count;
    while (count && term->args.items[count - 1]->kind == ICE__TERM_SORT_KEY) count--;
    return count;
}

static ice__terms own_order(const ice__term *term) {
    size_t count = ice__analytic_arg_count(term);
    return (ice__terms){term->args.items + count, term->args.count - count};
}

/* Over a window, first and last do not skip NULLs, unless where= asks them to skip something. */
static bool takes_an_end(const ice__term *term) {
    return (ice__analytic_calls(term, "first") || ice__analytic_calls(term, "last")) &&
           !term->where;
}

ice__analytic ice__analytic_of(const ice__term *term) {
    if (!term->aggregator) return *(const ice__analytic *)term->function->data;
    if (!takes_an_end(term) || own_order(term).count) return ICE__AGGREGATE_OF_FRAME;
    return ice__analytic_calls(term, "first") ? ICE__FIRST_VALUE : ICE__LAST_VALUE;
}

static bool has_bounds(const ice__frame *frame) { return frame->start || frame->end; }

bool ice__is_group_aggregate(const ice__term *term) {
    return term->aggregator && !has_bounds(&term->frame) && !term->order.count;
}

ice_error *ice__as_group_aggregate(const ice__planner *planner, const ice__term *term,
                                   const ice__term **out) {
    ice__term draft = *term;
    draft.kind = ICE__TERM_AGGREGATE;
    draft.args.count = ice__analytic_arg_count(term);
    draft.order = own_order(term);
    draft.partition = (ice__terms){0};
    return ice__term_make(planner, &draft, out);
}

bool ice__terms_equal(ice__terms a, ice__terms b) {
    for (size_t i = 0; a.count == b.count && i < a.count; i++)
        if (!ice__term_equal(a.items[i], b.items[i])) return false;
    return a.count == b.count;
}

bool ice__same_partition(const ice__term *a, const ice__term *b) {
    return ice__terms_equal(a->partition, b->partition);
}

bool ice__same_window(const ice__term *a, const ice__term *b) {
    return ice__same_partition(a, b) && ice__terms_equal(a->order, b->order);
}

/* Giving terms a window */

typedef struct windowing {
    const ice__planner *planner;
    ice__window_spec window;
    bool everywhere, inside;
} windowing;

/* As in ibis, the outer window's keys come first, and the inner one decides a key's direction. */
static ice_error *merge_orders(ice__arena *arena, ice__terms outer, ice__terms *inner) {
    ice__term_list values = {0}, keys = {0};
    for (size_t i = 0; i < outer.count + inner->count; i++) {
        const ice__term *key = i < outer.count ? outer.items[i] : inner->items[i - outer.count];
        size_t position = 0;
        ICE__TRY(ice__term_list_intern(arena, &values, key->args.items[0], &position));
        if (position == keys.count) ICE__TRY(ice__term_list_add(arena, &keys, key));
        if (i >= outer.count) keys.items[position] = key;
    }
    *inner = ice__terms_of(keys);
    return NULL;
}

static ice_error *merge_partitions(ice__arena *arena, ice__terms outer, ice__terms *inner) {
    ice__term_list keys = {0};
    size_t position = 0;
    for (size_t i = 0; i < inner->count + outer.count; i++) {
        const ice__term *key = i < inner->count ? inner->items[i] : outer.items[i - inner->count];
        ICE__TRY(ice__term_list_intern(arena, &keys, key, &position));
    }
    *inner = ice__terms_of(keys);
    return NULL;
}

static bool merge_bounds(const ice__term *outer, const ice__term **inner) {
    if (!*inner) *inner = outer;
    return !outer || ice__term_equal(outer, *inner);
}

static ice_error *merge_frames(ice__frame outer, ice__frame *inner) {
    if (!has_bounds(inner)) *inner = outer;
    if (!has_bounds(&outer) ||
        (outer.by_range == inner->by_range && merge_bounds(outer.start, &inner->start) &&
         merge_bounds(outer.end, &inner->end)))
        return NULL;
    return ice__fail(ICE_INVALID, "a window function is given two frames that disagree");
}

/* An aggregate's order_by= makes way for the window's. */
static ice_error *move_order_to_args(ice__arena *arena, ice__term *aggregate) {
    ice__term_list args = {0};
    ICE__TRY(ice__term_list_add_all(arena, &args, aggregate->args));
    ICE__TRY(ice__term_list_add_all(arena, &args, aggregate->order));
    aggregate->kind = ICE__TERM_ANALYTIC;
    aggregate->args = ice__terms_of(args);
    aggregate->order = (ice__terms){0};
    return NULL;
}

static ice_error *give_window(void *context, const ice__term *term, const ice__term **out);

static ice_error *give_window_inside(windowing inner, ice__term *draft) {
    ice__terms *lists[] = {&draft->args, &draft->order, &draft->partition};
    inner.inside = true;
    for (size_t i = 0; i < (inner.everywhere ? ICE__COUNT(lists) : 1); i++)
        ICE__TRY(ice__terms_rewrite(inner.planner, *lists[i], give_window, &inner, lists[i]));
    if (!draft->where) return NULL;
    return ice__term_rewrite(inner.planner, draft->where, give_window, &inner, &draft->where);
}

static ice_error *give_window(void *context, const ice__term *term, const ice__term **out) {
    const windowing *self = context;
    ice__arena *arena = self->planner->arena;
    if (term->kind != ICE__TERM_AGGREGATE && term->kind != ICE__TERM_ANALYTIC) return NULL;
    *out = term;
    bool has_window = term->aggregator || term->partition.count || term->order.count;
    if (self->inside && !self->everywhere && has_window) return NULL;
    ice__term draft = *term;
    ICE__TRY(give_window_inside(*self, &draft));
    if (term->kind == ICE__TERM_AGGREGATE) ICE__TRY(move_order_to_args(arena, &draft));
    ICE__TRY(merge_partitions(arena, self->window.partition, &draft.partition));
    ICE__TRY(merge_orders(arena, self->window.order, &draft.order));
    ICE__TRY(merge_frames(self->window.frame, &draft.frame));
    return ice__term_make(self->planner, &draft, out);
}

ice_error *ice__terms_over(const ice__planner *planner, ice__terms terms, ice__window_spec window,
                           bool everywhere, ice__terms *out) {
    return ice__terms_rewrite(planner, terms, give_window,
                              &(windowing){planner, window, everywhere}, out);
}

/* Range frames */

int ice__offset_sign(const ice__term *offset) {
    if (offset->type->storage == ICE__CALENDAR) {
        ice__i128 length = ice__interval_length(*(const ice__interval *)offset->value.values);
        return (length > 0) - (length < 0);
    }
    double value = ice__stored_as_integer(offset->type)
                       ? (double)ice__cell_integer(&offset->value, 0)
                       : ice__cell_double(&offset->value, 0);
    return (value > 0) - (value < 0);
}

ice_error *ice__range_bound_terms(const ice__planner *planner, const ice__term *sort_key,
                                  const ice__term *offset, const ice__term **key,
                                  const ice__term **bound) {
    const ice__term *both[2] = {0};
    const ice__type *type = sort_key->type;
    bool is_temporal = type->kind >= ICE__DATE && type->kind <= ICE__DURATION;
    if (ice__is_numeric(offset->type) ? !ice__is_numeric(type) : !is_temporal)
        return ice__fail(ICE_TYPE, "a range frame over %s cannot have a bound of type %s",
                         ice__type_name(planner->arena, type),
                         ice__type_name(planner->arena, offset->type));
    ICE__TRY(ice__term_column(planner, 0, type, &both[0]));
    ICE__TRY(ice__term_call(planner, sort_key->descending ? "sub" : "add",
                            ICE__TERMS(both[0], offset), &both[1]));
    ICE__TRY(ice__terms_unify(planner, both, 2));
    *key = both[0];
    *bound = both[1];
    return NULL;
}

static ice_error *check_range_bound(const ice__planner *planner, const ice__term *term,
                                    const ice__term *offset) {
    if (!offset || !ice__offset_sign(offset)) return NULL;
    if (term->order.count != 1)
        return ice__fail(ICE_INVALID,
                         "a range frame with an offset needs one order_by key, not %zu",
                         term->order.count);
    const ice__term *key = NULL, *bound = NULL;
    return ice__range_bound_terms(planner, term->order.items[0], offset, &key, &bound);
}

/* Settling */

/* Binds first or last again, to keep NULLs. If every frame is the whole partition, the window's
 * order becomes its own, so that no sort is needed. */
static ice_error *keep_nulls(const ice__planner *planner, ice__term *draft) {
    ice__terms order = own_order(draft);
    bool whole = !has_bounds(&draft->frame);
    if (ice__terms_equal(order, draft->order)) order.count = 0;
    if (whole) ICE__TRY(merge_orders(planner->arena, order, &draft->order));
    const ice__term *yes = NULL, *bound = NULL;
    ICE__TRY(ice__term_literal(planner, ICE__TYPE(BOOL), &(uint8_t){1}, &yes));
    ICE__TRY(ice__term_apply(planner, draft->function, ICE__TERMS(draft->args.items[0], yes),
                             whole ? draft->order : order, &bound));
    ice__term again = *bound;
    ICE__TRY(move_order_to_args(planner->arena, &again));
    again.partition = draft->partition;
    again.frame = draft->frame;
    if (!whole) again.order = draft->order;
    *draft = again;
    return NULL;
}

ice_error *ice__analytic_settle(const ice__planner *planner, const ice__term *term,
                                const ice__term **out) {
    ice__term draft = *term;
    if (ice__analytic_of(term) < ICE__NTH_VALUE || !has_bounds(&draft.frame))
        draft.frame = (ice__frame){0};
    if (draft.frame.by_range) {
        ICE__TRY(check_range_bound(planner, term, draft.frame.start));
        ICE__TRY(check_range_bound(planner, term, draft.frame.end));
    }
    if (draft.aggregator && takes_an_end(term)) {
        ICE__TRY(keep_nulls(planner, &draft));
    } else if (draft.aggregator && !has_bounds(&draft.frame)) {
        bool heeds_order =
            term->function->flags & ICE__TAKES_ORDER || term->aggregator->wants_position;
        if (!heeds_order || ice__terms_equal(own_order(term), term->order)) draft.order.count = 0;
    }
    return ice__term_make(planner, &draft, out);
}
