#include "lang/icicle/states.h"

#define LOOP_STATES "states" /* a loop's first parameter: a struct of them */

ice__digest icicle__key(const char *what, const icicle__term *terms, size_t count) {
    ice__digest key = {0};
    ice__digest_text(&key, what);
    for (size_t i = 0; i < count; i++) ice__digest_add(&key, terms[i].expr->recipe);
    return key;
}

/* The fold verb widens narrow integers. */
static icicle__term as_stored(icicle__builder *b, icicle__term term, const icicle__slot *slot) {
    return slot && ice__is_integer(slot->type) ? icicle__cast(b, term, slot->type) : term;
}

static icicle__state open_started(icicle__builder *b, const icicle__store *store) {
    icicle__state started = icicle__open_state(b, store, icicle__key("started", NULL, 0),
                                               BOOLEAN(false), ICE__TYPE(BOOL));
    if (started.slot) started.slot->next = BOOLEAN(true).expr;
    return started;
}

/* The fold's own starts are constants. Any other is chosen in the first step. */
static void open_in_fold(icicle__builder *b, icicle__state *state, const char *name,
                         const ice__type *type) {
    icicle__term reader = icicle__term_in(b, &b->rows, ice_call("state", ice_str(name)));
    icicle__slot slot = {name, type, state->start, .input = state->store->input};
    if (state->start.frame) slot.start = icicle__cast(b, NO_VALUE, type);
    state->slot = icicle__add_slot(b, &b->states, reader.expr, slot);
    state->previous = as_stored(b, reader, state->slot);
    if (state->start.frame)
        state->previous =
            APPLY("cases", open_started(b, state->store).previous, state->previous, state->start);
}

static icicle__term column_of(icicle__builder *b, const icicle__slot *slot) {
    if (!slot) return NO_VALUE;
    icicle__term column = icicle__term_in(b, &b->rows, ice_col(slot->name));
    icicle__ok(b, ice__memo_put(&b->states, ice__memo_key(column.expr), slot));
    return as_stored(b, column, slot);
}

icicle__term icicle__has_facts(icicle__builder *b, const icicle__store *store) {
    return column_of(b, open_started(b, store).slot);
}

static void open_in_group(icicle__builder *b, icicle__state *state, ice__digest key,
                          const ice__type *type) {
    const icicle__store *store = state->store;
    if (!(state->outer = icicle__new(b, 1, sizeof *state->outer))) return;
    *state->outer = icicle__open_state(b, store->outer, key, icicle__empty_list(b, type),
                                       icicle__list_of(b, type));
    icicle__term is_new = APPLY("isnull", icicle__as_items(b, store->before, store->during));
    icicle__term kept =
        icicle__as_items(b, APPLY("take", state->outer->previous, store->before), store->during);
    state->previous = APPLY("cases", is_new, state->start, kept);
}

icicle__state icicle__open_loop_state(icicle__builder *b, const icicle__frame *loop,
                                      const char *name, icicle__term start, const ice__type *type) {
    icicle__state state = {NULL, start, FIELD(icicle__parameter(b, loop, LOOP_STATES), name)};
    state.slot =
        icicle__add_slot(b, loop->slots, state.previous.expr, (icicle__slot){name, type, start});
    return state;
}

icicle__state icicle__open_state(icicle__builder *b, const icicle__store *store, ice__digest key,
                                 icicle__term start, const ice__type *type) {
    icicle__state state = {store, start, start};
    ice__digest_add(&key, store->identity);
    ice__digest_add(&key, start.expr->recipe);
    switch (store->kind) {
    case ICICLE__IN_FOLD: open_in_fold(b, &state, icicle__name_for(b, key), type); break;
    case ICICLE__IN_GROUP: open_in_group(b, &state, key, type); break;
    case ICICLE__IN_SCAN:
        return icicle__open_loop_state(b, store->during, icicle__name_for(b, key), start, type);
    default: break;
    }
    return state;
}

icicle__term icicle__close_state(icicle__builder *b, const icicle__state *state,
                                 icicle__term next) {
    const icicle__store *store = state->store;
    next = icicle__move(b, next, store ? store->during : state->previous.frame);
    if (state->slot && !state->slot->next) state->slot->next = next.expr;
    if (b->error || !store || store->kind == ICICLE__NOT_KEPT) return next;
    if (store->kind == ICICLE__IN_GROUP)
        return icicle__as_items(
            b, icicle__close_state(b, state->outer, icicle__as_list(b, next, store->during)),
            store->after);
    icicle__term last = column_of(b, state->slot);
    return store->may_lack_facts ? APPLY("cases", icicle__has_facts(b, store), last, state->start)
                                 : last;
}

bool icicle__is_in_fold(const icicle__store *store) {
    while (store->kind == ICICLE__IN_GROUP) store = store->outer;
    return store->kind == ICICLE__IN_FOLD;
}

void icicle__want_reach(const icicle__state *state, int64_t reach) {
    while (state->outer) state = state->outer;
    if (state->slot && reach > state->slot->reach) {
        state->slot->reach = reach;
        state->slot->next = NULL;
    }
}

icicle__term icicle__count_items(icicle__builder *b, const icicle__store *store,
                                 const icicle__frame *stream, icicle__term *previous) {
    icicle__state count =
        icicle__open_state(b, store, KEY("count", stream->shape), NUMBER(0), ICE__TYPE(INT64));
    if (previous) *previous = count.previous;
    return icicle__close_state(b, &count,
                               APPLY("try_add", count.previous, APPLY("length", stream->shape)));
}

/* ---- Loops ----------------------------------------------------------------------------------- */

/* The parts of a call of reduce or accumulate. */
typedef struct loop_call {
    icicle__term start;
    const ice__type *type;
    icicle__term *args; /* room for the previous states, then the lists, then the lambda */
    size_t list_count;
} loop_call;

/* Makes one struct of the needed states, and gives its next value. */
static icicle__term gather_states(icicle__builder *b, const icicle__frame *loop,
                                  icicle__needs needs, icicle__loop_kind kind, loop_call *out) {
    icicle__term *starts = icicle__new(b, needs.count, sizeof *starts);
    icicle__term *nexts = icicle__new(b, needs.count, sizeof *nexts);
    ice__field *fields = icicle__new(b, needs.count, sizeof *fields);
    const char **names = icicle__new(b, needs.count, sizeof(void *));
    size_t count = 0;
    if (b->error) return NO_VALUE;
    for (const icicle__slot **slot = needs.slots; slot < needs.slots + needs.count; slot++) {
        if (!(*slot)->type) continue;
        starts[count] =
            kind == ICICLE__FROM_FIRST
                ? APPLY("getitem", icicle__as_list(b, (*slot)->start, loop->source), NUMBER(0))
                : (*slot)->start;
        nexts[count] = (icicle__term){loop, (*slot)->next};
        fields[count] = (ice__field){names[count] = (*slot)->name, (*slot)->type};
        count++;
    }
    out->start = icicle__apply(b, "struct", starts, names, count);
    out->type = ice__struct_type(b->work->arena, (ice__schema){fields, count});
    icicle__ok(b, out->type ? NULL : ice__out_of_memory());
    return icicle__apply(b, "struct", nexts, names, count);
}

static void gather_loop(icicle__builder *b, const icicle__state *wanted, icicle__loop_kind kind,
                        loop_call *out) {
    const icicle__frame *loop = wanted->previous.frame;
    icicle__needs needs = {0};
    icicle__need(b, loop->slots, wanted->previous.expr, &needs);
    icicle__term next = gather_states(b, loop, needs, kind, out);
    const char **names = icicle__new(b, needs.count + 2, sizeof(void *));
    out->args = icicle__new(b, needs.count + 3, sizeof *out->args);
    if (b->error) return;
    names[0] = LOOP_STATES;
    for (const icicle__slot **slot = needs.slots; slot < needs.slots + needs.count; slot++) {
        if ((*slot)->type) continue;
        names[++out->list_count] = (*slot)->name;
        out->args[out->list_count] = (*slot)->start;
    }
    if (!out->list_count) {
        names[++out->list_count] = "item";
        out->args[1] = loop->source->shape;
    }
    out->args[0] = out->start;
    out->args[out->list_count + 1] = icicle__lambda(b, next.expr, names, out->list_count + 1);
}

icicle__term icicle__run_loop(icicle__builder *b, const icicle__store *store,
                              const icicle__state *wanted, icicle__loop_kind kind) {
    loop_call call = {0};
    if (!b->error) gather_loop(b, wanted, kind, &call);
    if (b->error) return NO_VALUE;
    const icicle__frame *stream = wanted->previous.frame->source;
    size_t count = call.list_count + 2;
    bool from_first = kind == ICICLE__FROM_FIRST;
    icicle__state kept = icicle__open_state(
        b, store, icicle__key(from_first ? "fold1" : "fold", call.args, count),
        from_first ? icicle__cast(b, NO_VALUE, call.type) : call.start, call.type);
    call.args[0] = kept.previous;
    if (from_first) {
        icicle__term seen;
        icicle__count_items(b, store, stream, &seen);
        icicle__term is_first = APPLY("eq", seen, NUMBER(0));
        call.args[0] = APPLY("cases", is_first, call.start, kept.previous);
        for (size_t i = 1; i <= call.list_count; i++)
            call.args[i] =
                APPLY("slice", call.args[i], icicle__cast(b, is_first, ICE__TYPE(INT64)));
    }
    if (kind != ICICLE__RUNNING)
        return FIELD(
            icicle__close_state(b, &kept, icicle__apply(b, "reduce", call.args, NULL, count)),
            wanted->slot->name);
    icicle__term all = icicle__apply(b, "accumulate", call.args, NULL, count);
    icicle__close_state(b, &kept,
                        APPLY("coalesce", APPLY("getitem", all, NUMBER(-1)), kept.previous));
    return FIELD(icicle__as_items(b, all, stream), wanted->slot->name);
}
