/* Checking contexts. */
#include "lang/icicle/checker.h"

ice_error *icicle__check_allowed(icicle__checker *self, const icicle__node *context) {
    if (!self->barrier || self->barrier->is_scan) return NULL;
    return icicle__fail(self->work, ICICLE__CHECKING, icicle__blame(self, context),
                        "Context is not allowed\n"
                        "The body of a group fold or an array fold cannot have windowed, latest,\n"
                        "newest, scan, or another fold over a collection.");
}

static bool can_fail(const icicle__node *pattern) {
    bool found = pattern->kind < ICICLE__NOTHING || pattern->kind == ICICLE__CONSTRUCT;
    for (size_t i = 0; i < pattern->count; i++) found |= can_fail(pattern->parts[i]);
    return found;
}

/* Checks a pattern that must match every value. */
static ice_error *check_binder(icicle__checker *self, const icicle__name **scope,
                               const icicle__node *pattern, icicle__typing typing,
                               const icicle__node **out) {
    if (!can_fail(pattern)) return icicle__check_pattern(self, scope, pattern, typing, out);
    return icicle__fail(self->work, ICICLE__CHECKING, icicle__blame(self, pattern),
                        "Binding expression has a partial pattern match\n"
                        "Use case, or filter let, for a pattern that some values do not match.");
}

/* Checks a part in place, which must have this stage, and gives its typing at that stage. */
static ice_error *check_part(icicle__checker *self, const icicle__name *scope, icicle__node *node,
                             size_t part, icicle__stage stage, icicle__typing *out) {
    ICE__TRY(icicle__check(self, scope, node->parts[part], &node->parts[part]));
    *out = node->parts[part]->typing;
    ICE__TRY(icicle__want_stage(self, node, out->stage, stage));
    out->stage = stage;
    return NULL;
}

static ice_error *check_aggregate_body(icicle__checker *self, const icicle__name *scope,
                                       icicle__node *node) {
    return check_part(self, scope, node, node->count - 1, ICICLE__AGGREGATE, &node->typing);
}

/* The definition is checked alone too, in case nothing calls it. */
static ice_error *check_local_function(icicle__checker *self, const icicle__name **scope,
                                       const icicle__node *syntax) {
    icicle__name draft = {syntax->name, ICICLE__NAMES_FUNCTION, *scope, .syntax = syntax};
    ICE__NEED(*scope = ice__arena_copy(self->work->arena, &draft, 1, sizeof draft));
    if (self->call) return NULL;
    icicle__typing *parts = NULL;
    icicle__checker alone = *self;
    alone.tentative = true;
    alone.accesses = NULL;
    ICE__NEW_ZEROED(parts, self->work->arena, syntax->count);
    return icicle__check_body(&alone, *scope, parts);
}

static ice_error *check_let(icicle__checker *self, const icicle__name *scope, icicle__node *node) {
    size_t last = node->count - 1;
    for (size_t i = 0; i < last; i++) {
        icicle__node *definition = NULL;
        if (node->parts[i]->kind == ICICLE__FUNCTION) {
            ICE__TRY(check_local_function(self, &scope, node->parts[i]));
            continue;
        }
        ICE__TRY(icicle__copy_node(self, node->parts[i], &definition));
        const icicle__node **parts = definition->parts;
        ICE__TRY(icicle__check(self, scope, parts[1], &parts[1]));
        definition->typing = parts[1]->typing;
        ICE__TRY(check_binder(self, &scope, parts[0], definition->typing, &parts[0]));
        node->parts[i] = definition;
    }
    ICE__TRY(icicle__check(self, scope, node->parts[last], &node->parts[last]));
    node->typing = node->parts[last]->typing;
    while (last--) {
        icicle__stage stage = node->parts[last]->typing.stage;
        if (node->typing.stage == ICICLE__PURE) node->typing.stage = stage;
        if (stage == ICICLE__AGGREGATE && node->typing.stage == ICICLE__ELEMENT)
            return icicle__undischarged(self, node, "Conflicting let temporalities.",
                                        "An Aggregate is not known until after the last fact,",
                                        "so an Element cannot be computed under it.");
    }
    return NULL;
}

static ice_error *check_filter(icicle__checker *self, const icicle__name *scope,
                               icicle__node *node) {
    icicle__typing subject;
    ICE__TRY(check_part(self, scope, node, node->count - 2, ICICLE__ELEMENT, &subject));
    ICE__TRY(node->kind == ICICLE__FILTER
                 ? icicle__want_type(self, node, subject.type, ICICLE__TYPE(BOOL))
                 : icicle__check_pattern(self, &scope, node->parts[0], subject, &node->parts[0]));
    return check_aggregate_body(self, scope, node);
}

static ice_error *check_latest(icicle__checker *self, const icicle__name *scope,
                               icicle__node *node) {
    ice__arena *arena = self->work->arena;
    ICE__TRY(icicle__check(self, scope, node->parts[0], &node->parts[0]));
    icicle__typing body = node->typing = node->parts[0]->typing;
    if (body.stage == ICICLE__AGGREGATE) return NULL;
    const icicle__type *item =
        body.possibly ? icicle__compound(arena, ICICLE__SUM, ICICLE__TYPE(ERROR), body.type)
                      : body.type;
    /* In a function's definition, the body may rest on parameters whose modes are not known. */
    bool is_open = self->tentative && !body.possibly;
    node->typing = (icicle__typing){.stage = ICICLE__AGGREGATE};
    ICE__NEED(node->typing.type =
                  is_open && body.stage == ICICLE__PURE
                      ? icicle__unknown(arena, false)
                      : icicle__compound(arena, ICICLE__ARRAY,
                                         is_open ? icicle__unknown(arena, false) : item, NULL));
    return NULL;
}

static ice_error *check_keyed(icicle__checker *self, const icicle__name *scope,
                              icicle__node *node) {
    icicle__typing key;
    ICE__TRY(check_part(self, scope, node, 0, ICICLE__ELEMENT, &key));
    ICE__TRY(check_aggregate_body(self, scope, node));
    node->typing.possibly = true;
    if (node->kind == ICICLE__GROUP_BY)
        ICE__NEED(node->typing.type = icicle__compound(self->work->arena, ICICLE__GROUP, key.type,
                                                       node->typing.type));
    return NULL;
}

static ice_error *check_collection_fold(icicle__checker *self, const icicle__name *scope,
                                        icicle__node *node) {
    ice__arena *arena = self->work->arena;
    bool is_map = node->kind == ICICLE__GROUP_FOLD;
    const icicle__type *first = icicle__unknown(arena, false),
                       *second = icicle__unknown(arena, false);
    ICE__TRY(icicle__check(self, scope, node->parts[1], &node->parts[1]));
    icicle__typing collection = node->parts[1]->typing, item = {first, ICICLE__ELEMENT};
    ICE__TRY(icicle__want_type(
        self, node, collection.type,
        icicle__compound(arena, is_map ? ICICLE__GROUP : ICICLE__ARRAY, first, second)));
    if (is_map) ICE__NEED(item.type = icicle__compound(arena, ICICLE__PAIR, first, second));

    icicle__barrier barrier = {self->barrier, .stage = collection.stage};
    self->barrier = &barrier;
    ice_error *error = check_binder(self, &scope, node->parts[0], item, &node->parts[0]);
    if (!error) error = check_aggregate_body(self, scope, node);
    self->barrier = barrier.outer;
    node->typing.stage = collection.stage;
    node->typing.possibly |= collection.possibly;
    return error;
}

static ice_error *check_fold(icicle__checker *self, const icicle__name *scope,
                             const icicle__node *syntax, icicle__node *node) {
    bool from_first = node->kind == ICICLE__FOLD1;
    const icicle__name *in_step = scope;
    icicle__typing state, next;
    ICE__TRY(check_part(self, scope, node, 1, from_first ? ICICLE__ELEMENT : ICICLE__PURE, &state));
    state.stage = ICICLE__ELEMENT;
    ICE__TRY(check_binder(self, &in_step, syntax->parts[0], state, &node->parts[0]));
    ICE__TRY(check_part(self, in_step, node, 2, ICICLE__ELEMENT, &next));
    ICE__TRY(icicle__want_type(self, node, next.type, state.type));
    state = (icicle__typing){state.type, ICICLE__AGGREGATE,
                             state.possibly || next.possibly || from_first};
    node->parts[node->count++] = icicle__body(syntax);
    ICE__TRY(check_binder(self, &scope, syntax->parts[0], state, &node->parts[3]));
    return check_aggregate_body(self, scope, node);
}

static ice_error *check_scan(icicle__checker *self, const icicle__name *scope, icicle__node *node) {
    icicle__barrier barrier = {self->barrier, .is_scan = true};
    icicle__typing running;
    self->barrier = &barrier;
    ice_error *error = check_part(self, scope, node, 1, ICICLE__AGGREGATE, &running);
    self->barrier = barrier.outer;
    ICE__TRY(error);
    running.stage = ICICLE__ELEMENT;
    ICE__TRY(check_binder(self, &scope, node->parts[0], running, &node->parts[0]));
    return check_aggregate_body(self, scope, node);
}

ice_error *icicle__check_context(icicle__checker *self, const icicle__name *scope,
                                 const icicle__node *syntax, icicle__node *node) {
    switch (node->kind) {
    case ICICLE__LET: return check_let(self, scope, node);
    case ICICLE__FILTER:
    case ICICLE__FILTER_LET: return check_filter(self, scope, node);
    case ICICLE__DISTINCT:
    case ICICLE__GROUP_BY: return check_keyed(self, scope, node);
    case ICICLE__FOLD:
    case ICICLE__FOLD1: return check_fold(self, scope, syntax, node);
    default: ICE__TRY(icicle__check_allowed(self, node));
    }
    switch (node->kind) {
    case ICICLE__WINDOWED: return check_aggregate_body(self, scope, node);
    case ICICLE__LATEST: return check_latest(self, scope, node);
    case ICICLE__SCAN: return check_scan(self, scope, node);
    default: return check_collection_fold(self, scope, node);
    }
}
