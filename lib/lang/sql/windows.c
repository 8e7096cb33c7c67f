/* OVER: named windows, and frames. */
#include "column/cell.h"
#include "lang/sql/functions.h"
#include "plan/functions/expect.h"

/* The bits of a WindowDef's frameOptions. That of a frame's end follows that of its start. */
enum {
    FRAME_IS_GIVEN = 0x1,
    FRAME_OF_ROWS = 0x4,
    FRAME_OF_GROUPS = 0x8,
    STARTS_AT_ROW = 0x200,
    STARTS_BEFORE = 0x800,
    STARTS_AFTER = 0x2000,
    HAS_OFFSET = 0x7800,
    EXCLUDES_ROW = 0x8000,
    EXCLUDES_TIES = 0x20000,
    EXCLUDES_ANY = 0x38000
};

/* A window may build on one that the WINDOW clause defines before `end`. */
static ice_error *bind_window(const ice__sql_scope *scope, const cJSON *definition,
                              const char *base, const cJSON *end, ice__sql_window *out) {
    const cJSON *named = ice__sql_first(scope->select, "windowClause");
    while (base && named != end && !ice__sql_same_name(ice__sql_text(named->child, "name"), base))
        named = named->next;
    if (base && named == end) return ice__fail(ICE_INVALID, "there is no window \"%s\"", base);
    if (base)
        ICE__TRY(
            bind_window(scope, named->child, ice__sql_text(named->child, "refname"), named, out));
    if (ice__sql_number(definition, "frameOptions") & FRAME_IS_GIVEN) out->framed = definition;
    ICE__TRY(ice__sql_bind_all(scope, definition, "partitionClause", &out->partition));
    return ice__sql_bind_order(scope, definition, "orderClause", &out->order);
}

ice_error *ice__sql_bind_window(const ice__sql_scope *scope, const cJSON *definition,
                                ice__sql_window *out) {
    const char *key = ice__sql_get(definition, "name") ? "name" : "refname";
    return bind_window(scope, definition, ice__sql_text(definition, key), NULL, out);
}

static int options_of(const ice__sql_window *over) {
    return ice__sql_number(over->framed, "frameOptions");
}

static ice_error *bind_bound(const ice__sql_scope *scope, const ice__sql_window *over, bool is_end,
                             const ice__term **out) {
    int options = over->framed ? options_of(over) >> is_end : is_end ? STARTS_AT_ROW : 0;
    if (options & STARTS_AT_ROW) return ice__sql_integer(scope, 0, out);
    if (!(options & (STARTS_BEFORE | STARTS_AFTER)))
        return ice__sql_null(scope, ICE__TYPE(NULL), out);
    ICE__TRY(ice__sql_bind(scope, ice__sql_get(over->framed, is_end ? "endOffset" : "startOffset"),
                           out));
    if (ice__term_is_null(*out)) return ice__fail(ICE_INVALID, "a frame's bound is NULL");
    if (ice__constant_string(*out))
        ICE__TRY(ice__term_cast(scope->planner, *out, ICE__TYPE(INTERVAL), false, out));
    if (!(options_of(over) & (FRAME_OF_ROWS | FRAME_OF_GROUPS)) && over->order.count &&
        over->order.items[0]->type->kind == ICE__DATE && ice__is_integer((*out)->type))
        ICE__TRY(ice__sql_call_function(scope, "to_days", ICE__TERMS(*out), out));
    return options & STARTS_BEFORE ? ice__term_call(scope->planner, "negate", ICE__TERMS(*out), out)
                                   : NULL;
}

static ice_error *apply_frame(const ice__sql_scope *scope, const ice__sql_window *over,
                              bool of_rows, ice__terms bounds, const ice__term **term) {
    ice__scope slots = scope->lowering->scope;
    ice_expr *value = ice__sql_slot(&slots, *term);
    ice_expr *partition = ice__sql_slots(&slots, ice__terms_of(over->partition));
    ice_expr *order = ice__sql_slots(&slots, ice__terms_of(over->order));
    ice_expr *frame = ice__sql_slots(&slots, bounds);
    return ice__sql_check(&slots,
                          ICE__CALL("over", value, ice_option("group_by", partition),
                                    ice_option("order_by", order),
                                    ice_option(of_rows ? "rows" : "range", frame)),
                          term);
}

/* From `start` to `end` rows or groups after the current one. INT64_MIN and _MAX are no bounds. */
typedef struct span {
    bool of_rows;
    int64_t start, end;
} span;

static ice_error *apply_span(const ice__sql_scope *scope, const ice__sql_window *over, span frame,
                             const ice__term **term) {
    const ice__term *bounds[2];
    for (size_t i = 0; i < 2; i++) {
        int64_t bound = i ? frame.end : frame.start;
        ICE__TRY(bound == INT64_MIN || bound == INT64_MAX
                     ? ice__sql_null(scope, ICE__TYPE(NULL), &bounds[i])
                     : ice__sql_integer(scope, bound, &bounds[i]));
    }
    return apply_frame(scope, over, frame.of_rows, (ice__terms){bounds, 2}, term);
}

/* A frame of GROUPS is a range of the rows' dense ranks. */
static ice_error *order_by_groups(const ice__sql_scope *scope, ice__sql_window *over) {
    const ice__term *rank = NULL;
    ICE__TRY(ice__term_call(scope->planner, "dense_rank", (ice__terms){0}, &rank));
    ICE__TRY(apply_frame(scope, over, true, (ice__terms){0}, &rank));
    ICE__TRY(ice__sql_sort_key(scope, NULL, rank, &rank));
    over->order = (ice__term_list){0};
    return ice__term_list_add(scope->arena, &over->order, rank);
}

/* ---- EXCLUDE: the aggregate is taken over each part of the frame that is left ---------------- */

typedef struct parts {
    const ice__sql_scope *scope;
    const ice__term *aggregate, *total;
    const char *merge; /* the function of two parts' results */
} parts;

static ice_error *add_part(parts *self, const ice__sql_window *over, span frame) {
    const ice__term *part = self->aggregate;
    if (frame.start > frame.end) return NULL;
    ICE__TRY(apply_span(self->scope, over, frame, &part));
    if (self->total)
        ICE__TRY(
            ice__sql_call_function(self->scope, self->merge, ICE__TERMS(self->total, part), &part));
    self->total = part;
    return NULL;
}

static ice_error *add_both_sides(parts *self, const ice__sql_window *over, span frame) {
    ICE__TRY(add_part(self, over, (span){frame.of_rows, frame.start, ICE__MIN(frame.end, -1)}));
    return add_part(self, over, (span){frame.of_rows, ICE__MAX(frame.start, 1), frame.end});
}

static ice_error *add_ties(parts *self, const ice__sql_window *groups) {
    ice__sql_window ties = {0};
    ice__arena *arena = self->scope->arena;
    ICE__TRY(ice__term_list_add_all(arena, &ties.partition, ice__terms_of(groups->partition)));
    ICE__TRY(ice__term_list_add(arena, &ties.partition, groups->order.items[0]->args.items[0]));
    return add_both_sides(self, &ties, (span){true, INT64_MIN, INT64_MAX});
}

static ice_error *read_span(const ice__sql_scope *scope, const ice__sql_window *over, span *out) {
    int options = options_of(over);
    *out = (span){(options & FRAME_OF_ROWS) && (options & EXCLUDES_ROW), INT64_MIN, INT64_MAX};
    for (size_t i = 0; i < 2; i++) {
        const ice__term *bound = NULL;
        ICE__TRY(bind_bound(scope, over, i, &bound));
        if (ice__term_is_null(bound)) continue;
        bool is_countable = options & FRAME_OF_ROWS
                                ? out->of_rows
                                : options & FRAME_OF_GROUPS || !(options & HAS_OFFSET);
        if (!is_countable || bound->kind != ICE__TERM_CONSTANT || !ice__is_integer(bound->type))
            return ice__sql_unsupported("this EXCLUDE, on a frame with these bounds,");
        *(i ? &out->end : &out->start) = (int64_t)ice__cell_integer(&bound->value, 0);
    }
    return NULL;
}

static ice_error *apply_without(const ice__sql_scope *scope, ice__sql_window over,
                                const ice__term **term) {
    const char *name = (*term)->kind == ICE__TERM_AGGREGATE ? (*term)->function->name : "";
    parts self = {scope, *term,
                  .merge = ice__sql_among(name, "sum count") ? "_sum_of_parts"
                           : ice__sql_among(name, "min all") ? "least"
                           : ice__sql_among(name, "max any") ? "greatest"
                                                             : NULL};
    if (!self.merge || (*term)->distinct)
        return ice__sql_unsupported("EXCLUDE, other than for count, sum, avg, min and max,");
    span frame;
    ICE__TRY(read_span(scope, &over, &frame));
    if (!frame.of_rows) ICE__TRY(order_by_groups(scope, &over));
    ICE__TRY(add_both_sides(&self, &over, frame));
    bool has_own_group = !frame.of_rows && frame.start <= 0 && frame.end >= 0;
    if (has_own_group && options_of(&over) & EXCLUDES_ROW) ICE__TRY(add_ties(&self, &over));
    if (has_own_group && options_of(&over) & EXCLUDES_TIES)
        ICE__TRY(add_part(&self, &over, (span){true, 0, 0}));
    *term = self.total;
    return *term ? NULL : ice__fail(ICE_INVALID, "EXCLUDE leaves nothing of this frame");
}

bool ice__sql_window_excludes(const ice__sql_window *over) {
    return options_of(over) & EXCLUDES_ANY;
}

ice_error *ice__sql_apply_window(const ice__sql_scope *scope, ice__sql_window over,
                                 const ice__term **term) {
    if (over.neighbour)
        return apply_span(
            scope, &over,
            over.neighbour < 0 ? (span){true, INT64_MIN, -1} : (span){true, 1, INT64_MAX}, term);
    if (ice__sql_window_excludes(&over)) return apply_without(scope, over, term);
    const ice__term *bounds[2];
    for (size_t i = 0; i < 2; i++) ICE__TRY(bind_bound(scope, &over, i, &bounds[i]));
    if (options_of(&over) & FRAME_OF_GROUPS) ICE__TRY(order_by_groups(scope, &over));
    return apply_frame(scope, &over, options_of(&over) & FRAME_OF_ROWS,
                       (ice__terms){bounds, over.framed || over.order.count ? 2 : 0}, term);
}
