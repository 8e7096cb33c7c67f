/* Lowering contexts. */
#include "lang/icicle/lower.h"

/* Longer windows than these reach past every time. */
#define MOST_DAYS 90000000
#define MOST_MONTHS 3000000
#define MOST_LOOPS 16

static icicle__context derived(const icicle__context *outer, const icicle__store *store,
                               const icicle__frame *stream) {
    icicle__context inner = *outer;
    inner.id = ++outer->builder->last_id;
    inner.store = store;
    inner.stream = inner.element = stream;
    return inner;
}

/* The first error among the items of a frame, as a value in the frame's owner. */
static icicle__value first_error(icicle__builder *b, icicle__value item,
                                 const icicle__frame *frame) {
    icicle__term list = icicle__as_list(b, item.data, frame);
    if (!item.errors) return (icicle__value){list};
    icicle__term place = APPLY("place_of_null", list);
    icicle__term code = item.code.frame
                            ? APPLY("getitem", icicle__as_list(b, item.code, frame), place)
                            : APPLY("unless_null", item.code, place);
    return (icicle__value){APPLY("complete", list), item.errors, code};
}

icicle__value icicle__count_or_error(const icicle__context *context, icicle__value element) {
    icicle__builder *b = context->builder;
    if (!element.errors)
        return (icicle__value){icicle__count_items(b, context->store, context->stream, NULL)};
    icicle__value run = first_error(b, element, context->stream);
    icicle__state count =
        icicle__open_state(b, context->store, KEY("count", run.data), NUMBER(0), ICE__TYPE(INT64));
    icicle__state code =
        icicle__open_state(b, context->store, KEY("first error", run.code),
                           icicle__cast(b, NO_VALUE, ICE__TYPE(INT8)), ICE__TYPE(INT8));
    return icicle__with_errors(
        b,
        icicle__close_state(b, &count, APPLY("try_add", count.previous, APPLY("length", run.data))),
        element.errors, icicle__close_state(b, &code, APPLY("coalesce", code.previous, run.code)));
}

icicle__value icicle__check_size(icicle__builder *b, icicle__term entries) {
    icicle__term fits = APPLY("lt", APPLY("length", entries), NUMBER(ICE__MAX(b->max_map_size, 1)));
    return icicle__or_error(b, APPLY("nullif", fits, BOOLEAN(false)), ICE__CANNOT_COMPUTE);
}

/* ---- Choosing facts -------------------------------------------------------------------------- */

static icicle__value lower_chosen(const icicle__context *context, icicle__term places,
                                  const icicle__node *body) {
    const icicle__frame *stream = context->stream;
    icicle__context inner =
        derived(context, context->store,
                icicle__frame_of_places(context->builder, stream, stream->owner, places));
    return icicle__lower(&inner, body);
}

/* Keeps the facts where the condition is true or NULL. */
static icicle__value lower_where(const icicle__context *context, icicle__term condition,
                                 const icicle__node *body) {
    icicle__builder *b = context->builder;
    return lower_chosen(context, APPLY("places", icicle__as_list(b, condition, context->stream)),
                        body);
}

static icicle__value lower_filter(const icicle__context *context, const icicle__node *node) {
    icicle__value subject = icicle__lower(context, node->parts[node->count - 2]);
    icicle__term keeps = node->kind == ICICLE__FILTER
                             ? subject.data
                             : icicle__match(context->builder, node->parts[0], subject);
    return keeps.expr ? lower_where(context, keeps, icicle__body(node))
                      : icicle__lower(context, icicle__body(node));
}

static icicle__term window_edge(const icicle__context *context, const icicle__node *span) {
    icicle__builder *b = context->builder;
    bool in_months = strcmp(span->name, "months") == 0;
    int64_t count = ICE__MIN(span->integer, MOST_DAYS) * (strcmp(span->name, "weeks") == 0 ? 7 : 1);
    icicle__term length =
        APPLY("as_interval", NUMBER(ICE__MIN(count, in_months ? MOST_MONTHS : MOST_DAYS)),
              TEXT(in_months ? "months" : "days"));
    return APPLY("sub", icicle__value_of(context, &context->facts->now).data, length);
}

static icicle__value lower_windowed(const icicle__context *context, const icicle__node *node) {
    icicle__builder *b = context->builder;
    icicle__term time = icicle__value_of(context, &context->facts->time).data;
    icicle__term keeps = APPLY("ge", time, window_edge(context, node->parts[0]));
    if (node->count == 3)
        keeps = APPLY("and", keeps, APPLY("le", time, window_edge(context, node->parts[1])));
    return lower_where(context, keeps, icicle__body(node));
}

/* ---- Latest ---------------------------------------------------------------------------------- */

/* A final list of a term's values on the last facts. */
static icicle__term keep_latest(const icicle__latest *latest, icicle__term term,
                                const ice__type *type) {
    const icicle__context *outer = latest->outer;
    icicle__builder *b = outer->builder;
    icicle__term list = icicle__as_list(b, term, outer->stream),
                 from = NUMBER(latest->count ? -latest->count : INT64_MAX);
    icicle__term recent = APPLY("slice", list, from);
    if (outer->store->kind == ICICLE__NOT_KEPT) return recent;
    /* In the plan's fold, the longest tail that is wanted serves all the others. */
    bool is_shared = icicle__is_in_fold(outer->store);
    icicle__state kept = icicle__open_state(
        b, outer->store, is_shared ? KEY("latest", list) : KEY("latest", list, from),
        icicle__empty_list(b, type), icicle__list_of(b, type));
    icicle__want_reach(&kept, latest->count);
    icicle__term tail =
        icicle__close_state(b, &kept, APPLY("slice", APPLY("concat", kept.previous, recent), from));
    return is_shared ? APPLY("slice", tail, from) : tail;
}

static icicle__term bring(const icicle__latest *latest, icicle__term term, const ice__type *type) {
    if (!latest || !term.frame || term.frame->id >= latest->frame->id) return term;
    term = bring(latest->outer->latest, term, type);
    return icicle__as_items(latest->outer->builder, keep_latest(latest, term, type), latest->frame);
}

icicle__value icicle__value_of(const icicle__context *context, const icicle__name *name) {
    icicle__builder *b = context->builder;
    if (b->error) return (icicle__value){NO_VALUE};
    icicle__value value = name->binding->value;
    if (name->typing.stage != ICICLE__ELEMENT || !context->latest) return value;
    value.data = bring(context->latest, value.data, icicle__column_type(b, name->typing.type));
    if (value.errors) value.code = bring(context->latest, value.code, ICE__TYPE(INT8));
    return value;
}

static icicle__value lower_latest(const icicle__context *context, const icicle__node *node) {
    icicle__builder *b = context->builder;
    const icicle__node *body = icicle__body(node);
    icicle__store store = {ICICLE__NOT_KEPT, .during = context->store->after,
                           .after = context->store->after};
    icicle__latest latest = {context, .count = node->integer};
    latest.frame =
        icicle__frame_over(b, store.after, keep_latest(&latest, BOOLEAN(true), ICE__TYPE(BOOL)));
    icicle__context inner = derived(context, &store, latest.frame);
    inner.latest = &latest;
    icicle__value item = icicle__lower(&inner, body);
    if (body->typing.stage == ICICLE__AGGREGATE) return item;
    if (!body->typing.possibly) return first_error(b, item, latest.frame);
    icicle__term is_value = APPLY("notnull", item.data);
    icicle__term halves[] = {APPLY("cases", is_value, NO_VALUE, icicle__code_of(b, item)),
                             item.data};
    return (icicle__value){icicle__as_list(
        b, icicle__compose(b, icicle__part(node->typing.type, 0), is_value, halves), latest.frame)};
}

/* ---- Keys ------------------------------------------------------------------------------------ */

/* The keys that a group or a distinct has seen. */
typedef struct key_set {
    icicle__term regrouped;    /* in a step */
    icicle__term keys;         /* in the end */
    icicle__value failures[2]; /* an erroneous key, and too many */
} key_set;

static key_set gather_keys(const icicle__context *context, const icicle__node *node) {
    icicle__builder *b = context->builder;
    icicle__value key = icicle__lower(context, node);
    const ice__type *type = icicle__column_type(b, node->typing.type);
    icicle__term list = icicle__as_list(b, key.data, context->stream);
    icicle__state known = icicle__open_state(b, context->store, KEY("keys", list),
                                             icicle__empty_list(b, type), icicle__list_of(b, type));
    key_set set = {APPLY("regroup", known.previous, list)};
    set.keys = icicle__close_state(b, &known, FIELD(set.regrouped, "keys"));
    set.failures[0] = icicle__count_or_error(context, key);
    set.failures[1] = icicle__check_size(b, set.keys);
    return set;
}

static icicle__value lower_distinct(const icicle__context *context, const icicle__node *node) {
    icicle__builder *b = context->builder;
    key_set set = gather_keys(context, node->parts[0]);
    icicle__value result =
        lower_chosen(context, FIELD(set.regrouped, "firsts"), icicle__body(node));
    return icicle__unless_failed(b, result, set.failures, 2, false);
}

static icicle__value lower_group(const icicle__context *context, const icicle__node *node) {
    icicle__builder *b = context->builder;
    const icicle__store *outer = context->store;
    key_set set = gather_keys(context, node->parts[0]);
    icicle__store store = {outer->kind == ICICLE__NOT_KEPT ? ICICLE__NOT_KEPT : ICICLE__IN_GROUP,
                           set.regrouped.expr->recipe, .outer = outer,
                           .before = FIELD(set.regrouped, "before")};
    store.during = store.after = icicle__frame_over(b, outer->during, FIELD(set.regrouped, "keys"));
    if (store.kind == ICICLE__IN_GROUP) store.after = icicle__frame_over(b, outer->after, set.keys);
    icicle__context inner = derived(
        context, &store,
        icicle__frame_of_places(b, context->stream, store.during, FIELD(set.regrouped, "places")));
    icicle__value each = icicle__lower(&inner, icicle__body(node));

    icicle__term entry[] = {icicle__as_items(b, set.keys, store.after), each.data};
    icicle__value map = {
        icicle__as_list(b, icicle__compose(b, node->typing.type, NO_VALUE, entry), store.after)};
    icicle__value failures[] = {set.failures[0], set.failures[1],
                                first_error(b, each, store.after)};
    return icicle__unless_failed(b, map, failures, ICE__COUNT(failures), false);
}

static icicle__value lower_collection_fold(const icicle__context *context,
                                           const icicle__node *node) {
    icicle__builder *b = context->builder;
    const icicle__node *pattern = node->parts[0], *source = node->parts[1];
    icicle__stage stage = source->typing.stage;
    const icicle__frame *owner = stage == ICICLE__AGGREGATE ? context->store->after
                                 : stage == ICICLE__ELEMENT ? context->element
                                                            : context->pure;
    icicle__value collection = icicle__lower(context, source);
    const ice__type *type = icicle__column_type(b, source->typing.type);
    if (b->error) return collection;
    icicle__term list =
        APPLY("coalesce", collection.data, icicle__empty_list(b, ice__item_type(type)));
    icicle__store store = {ICICLE__NOT_KEPT, .during = owner, .after = owner};
    icicle__context inner = derived(context, &store, icicle__frame_over(b, owner, list));
    inner.pure = owner;
    if (stage != ICICLE__ELEMENT) inner.latest = NULL;

    icicle__term item = icicle__as_items(b, list, inner.stream);
    if (node->kind == ICICLE__GROUP_FOLD) {
        icicle__term halves[] = {icicle__part_of(b, item, source->typing.type, 0),
                                 icicle__part_of(b, item, source->typing.type, 1)};
        item = icicle__compose(b, pattern->typing.type, NO_VALUE, halves);
    }
    icicle__match(b, pattern, (icicle__value){item});
    return icicle__unless_failed(b, icicle__lower(&inner, icicle__body(node)), &collection, 1,
                                 false);
}

/* ---- Loops ----------------------------------------------------------------------------------- */

/* A value that a loop carries from one item to the next. */
typedef struct carried {
    icicle__state data, code;
} carried;

static carried open_carried(icicle__builder *b, const icicle__frame *loop, icicle__value start,
                            const icicle__type *type) {
    return (carried){
        icicle__open_loop_state(b, loop, "value", start.data, icicle__column_type(b, type)),
        icicle__open_loop_state(b, loop, "error", icicle__code_of(b, start), ICE__TYPE(INT8))};
}

/* The loop for the code is apart, so that a plan that does not look at the code pays nothing. */
static icicle__value run_carried(const icicle__context *context, const carried *state,
                                 icicle__value next, icicle__loop_kind kind) {
    icicle__builder *b = context->builder;
    icicle__close_state(b, &state->data, next.data);
    icicle__close_state(b, &state->code, icicle__code_of(b, next));
    return icicle__with_errors(b, icicle__run_loop(b, context->store, &state->data, kind),
                               next.errors,
                               icicle__run_loop(b, context->store, &state->code, kind));
}

static icicle__value lower_fold(const icicle__context *context, const icicle__node *node) {
    icicle__builder *b = context->builder;
    bool from_first = node->kind == ICICLE__FOLD1;
    icicle__value start = icicle__lower(context, node->parts[1]);
    icicle__context in_step = derived(context, context->store, context->stream);
    in_step.element = icicle__frame_of_loop(b, context->stream);
    carried state = open_carried(b, in_step.element, start, node->parts[1]->typing.type);

    /* Until the step is lowered, a bit of its own stands for the errors that the state may be. */
    unsigned own_errors = 1U << (ICE__ICICLE_ERRORS + ICE__MIN(b->loop_depth, MOST_LOOPS));
    if (b->loop_depth++ == MOST_LOOPS)
        icicle__ok(b,
                   ice__fail(ICE_UNSUPPORTED,
                             "Icicle folds nest in each other's steps over %d deep", MOST_LOOPS));
    icicle__value previous = {state.data.previous, own_errors, state.code.previous};
    icicle__match(b, node->parts[0], previous);
    icicle__value next = icicle__lower(&in_step, node->parts[2]);
    b->loop_depth--;
    if (from_first) next = icicle__unless_failed(b, next, &previous, 1, false);
    next.code = icicle__code_of(b, next);
    next.errors = (next.errors & ~own_errors) | start.errors;

    icicle__value last =
        run_carried(context, &state, next, from_first ? ICICLE__FROM_FIRST : ICICLE__FROM_START);
    if (from_first) {
        icicle__term count = icicle__count_items(b, context->store, context->stream, NULL);
        icicle__value empty =
            icicle__or_error(b, APPLY("nullif", count, NUMBER(0)), ICE__FOLD1_NO_VALUE);
        last = icicle__unless_failed(b, last, &empty, 1, true);
    }
    icicle__match(b, node->parts[3], last);
    return icicle__lower(context, icicle__body(node));
}

/* The aggregate's states become those of a loop, whose runs have one fact each. */
static icicle__value lower_scan(const icicle__context *context, const icicle__node *node) {
    icicle__builder *b = context->builder;
    const icicle__type *type = node->parts[1]->typing.type;
    const icicle__frame *loop = icicle__frame_of_loop(b, context->stream);
    icicle__store store = {ICICLE__IN_SCAN, .during = loop, .after = loop};
    icicle__context inner =
        derived(context, &store, icicle__frame_over(b, loop, APPLY("array", BOOLEAN(true))));
    icicle__value unset = {icicle__cast(b, NO_VALUE, icicle__column_type(b, type))};
    carried result = open_carried(b, loop, unset, type);
    icicle__value running =
        run_carried(context, &result, icicle__lower(&inner, node->parts[1]), ICICLE__RUNNING);
    icicle__match(b, node->parts[0], running);
    return icicle__lower(context, icicle__body(node));
}

static icicle__value lower_let(const icicle__context *context, const icicle__node *node) {
    for (const icicle__node **definition = node->parts; definition + 1 < node->parts + node->count;
         definition++)
        if ((*definition)->kind == ICICLE__DEFINE)
            icicle__match(context->builder, (*definition)->parts[0],
                          icicle__lower(context, (*definition)->parts[1]));
    return icicle__lower(context, icicle__body(node));
}

icicle__value icicle__lower_context(const icicle__context *context, const icicle__node *node) {
    switch (node->kind) {
    case ICICLE__LET: return lower_let(context, node);
    case ICICLE__FILTER:
    case ICICLE__FILTER_LET: return lower_filter(context, node);
    case ICICLE__WINDOWED: return lower_windowed(context, node);
    case ICICLE__LATEST: return lower_latest(context, node);
    case ICICLE__DISTINCT: return lower_distinct(context, node);
    case ICICLE__GROUP_BY: return lower_group(context, node);
    case ICICLE__FOLD:
    case ICICLE__FOLD1: return lower_fold(context, node);
    case ICICLE__SCAN: return lower_scan(context, node);
    default: return lower_collection_fold(context, node);
    }
}
