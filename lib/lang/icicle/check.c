/* Checking expressions and patterns. */
#include <stdio.h>

#include "lang/icicle/builtins.h"
#include "lang/icicle/checker.h"
#include "plan/resolve.h"

#define SUGGESTIONS 5
/* Passing this many names in a search counts as a step. */
#define NAMES_A_STEP 128

/* ---- Constraints ----------------------------------------------------------------------------- */

ice_error *icicle__undischarged(icicle__checker *self, const icicle__node *at, const char *first,
                                const char *second, const char *third) {
    if (!first || !second || !third) return ice__out_of_memory();
    icicle__place place = icicle__blame(self, at);
    char position[32];
    int width = snprintf(position, sizeof position, "%u:%u  ", place.line, place.column);
    return icicle__fail(self->work, ICICLE__CHECKING, place,
                        "Cannot discharge constraints\n%s%s%s%*s%s%s%*s%s", position, first,
                        *second ? "\n" : "", *second ? width : 0, "", second, *third ? "\n" : "",
                        *third ? width : 0, "", third);
}

static ice_error *cannot_unify(icicle__checker *self, const icicle__node *at, const char *given,
                               const char *wanted, const char *hint) {
    ice__arena *arena = self->work->arena;
    return icicle__undischarged(self, at, ice__arena_format(arena, "Cannot unify: %s", given),
                                ice__arena_format(arena, "With type:    %s", wanted), hint);
}

ice_error *icicle__want_type(icicle__checker *self, const icicle__node *at,
                             const icicle__type *given, const icicle__type *wanted) {
    ice__arena *arena = self->work->arena;
    icicle__mismatch mismatch;
    ICE__NEED(wanted);
    ICE__TRY(icicle__unify(self->work, given, wanted, &mismatch));
    if (!mismatch.found) return NULL;
    if (mismatch.not_a_number)
        return icicle__undischarged(
            self, at,
            ice__arena_format(arena, "Not a number: %s",
                              icicle__type_text(arena, mismatch.not_a_number)),
            "Chances are you tried to apply some numerical computation to the wrong field.", "");
    bool are_numbers =
        icicle__kind_of(given) <= ICICLE__DOUBLE && icicle__kind_of(wanted) <= ICICLE__DOUBLE;
    return cannot_unify(self, at, icicle__type_text(arena, given), icicle__type_text(arena, wanted),
                        are_numbers ? "Numbers do not convert by themselves: use double, or round."
                                    : "");
}

ice_error *icicle__want_stage(icicle__checker *self, const icicle__node *at, icicle__stage given,
                              icicle__stage wanted) {
    static const char *const hints[] = {"This must be known before any fact is read.",
                                        "This must have a value for each fact.",
                                        "This must have one value for all the facts."};
    if (given == ICICLE__PURE || given == wanted) return NULL;
    return cannot_unify(self, at, icicle__stage_names[given], icicle__stage_names[wanted],
                        hints[wanted]);
}

/* Takes a part's modes into those of the whole. */
static ice_error *join(icicle__checker *self, icicle__node *whole, icicle__typing part) {
    icicle__stage *stage = &whole->typing.stage;
    whole->typing.possibly |= part.possibly;
    if (*stage == ICICLE__PURE) *stage = part.stage;
    if (part.stage == ICICLE__PURE || part.stage == *stage) return NULL;
    return icicle__undischarged(self, whole, "Cannot join temporalities.",
                                ice__arena_format(self->work->arena, "%s with %s.",
                                                  icicle__stage_names[part.stage],
                                                  icicle__stage_names[*stage]),
                                "Chances are the query requires multiple passes over the data.");
}

typedef struct icicle__access {
    const icicle__node *at;
    const char *field;
    const icicle__type *record, *result;
    struct icicle__access *next;
} field_use;

static ice_error *settle_access(icicle__checker *self, const field_use *wanted) {
    const icicle__type *record = icicle__resolve(wanted->record);
    size_t index = record->names ? icicle__field_index(record, wanted->field) : ICE__NONE;
    if (index != ICE__NONE)
        return icicle__want_type(self, wanted->at, record->parts[index], wanted->result);
    if (record->kind == ICICLE__TIME &&
        ice__keyword_position("year,month,day", wanted->field) != ICE__NONE)
        return icicle__want_type(self, wanted->at, ICICLE__TYPE(INT), wanted->result);
    ice__arena *arena = self->work->arena;
    return icicle__undischarged(self, wanted->at,
                                ice__arena_format(arena,
                                                  "Can't extract field `%s` from the type: %s",
                                                  wanted->field, icicle__type_text(arena, record)),
                                "", "");
}

static ice_error *want_field(icicle__checker *self, const icicle__node *at,
                             const icicle__type *record, const char *field,
                             const icicle__type **out) {
    ICE__NEED(*out = icicle__unknown(self->work->arena, false));
    field_use wanted = {self->call ? self->call : at, field, record, *out, self->accesses};
    if (icicle__resolve(record)->kind != ICICLE__UNKNOWN) return settle_access(self, &wanted);
    ICE__NEED(self->accesses = ice__arena_copy(self->work->arena, &wanted, 1, sizeof wanted));
    return NULL;
}

/* Settling one may decide the type of another's record. */
static ice_error *settle_accesses(icicle__checker *self) {
    for (field_use **link = &self->accesses; *link;) {
        const icicle__type *record = icicle__resolve((*link)->record);
        ICE__TRY(icicle__step(self->work));
        if (record->kind == ICICLE__UNKNOWN && !record->numeric) {
            link = &(*link)->next;
            continue;
        }
        ICE__TRY(settle_access(self, *link));
        *link = (*link)->next;
        link = &self->accesses;
    }
    return self->accesses && !self->tentative ? settle_access(self, self->accesses) : NULL;
}

/* ---- Names ----------------------------------------------------------------------------------- */

/* Gives the stage that a name has here. False if a barrier hides it. */
static bool stage_behind(const icicle__checker *self, const icicle__barrier *barrier,
                         const icicle__name *name, icicle__stage *stage) {
    *stage = name->typing.stage;
    if (barrier == name->barrier || *stage == ICICLE__PURE) return true;
    if (!stage_behind(self, barrier->outer, name, stage)) return false;
    if (barrier->is_scan) return *stage != ICICLE__AGGREGATE;
    /* A function's parameters count as Pure until a call says otherwise. */
    if (*stage == barrier->stage || (self->tentative && barrier->stage == ICICLE__PURE))
        *stage = ICICLE__PURE;
    return *stage == ICICLE__PURE;
}

static ice_error *unknown_name(icicle__checker *self, const icicle__name *scope,
                               const icicle__node *node, const char *hint) {
    struct {
        size_t distance;
        const char *name;
    } nearest[SUGGESTIONS + 1];
    size_t count = 0;
    for (; scope; scope = scope->next) {
        size_t distance = ice__name_distance(node->name, scope->name), place = count;
        bool is_wanted = node->kind == ICICLE__CONSTRUCT ? icicle__is_constructor(scope->name)
                                                         : icicle__is_variable(scope->name);
        for (size_t i = 0; i < count; i++) is_wanted &= strcmp(nearest[i].name, scope->name) != 0;
        if (!is_wanted || strcmp(scope->name, node->name) == 0) continue;
        for (; place && nearest[place - 1].distance > distance; place--)
            nearest[place] = nearest[place - 1];
        nearest[place].distance = distance;
        nearest[place].name = scope->name;
        count += count < SUGGESTIONS;
    }
    ice__buffer names = {0};
    for (size_t i = 0; i < count; i++) ice__buffer_format(&names, "\n  %s", nearest[i].name);
    ice_error *error = icicle__fail(self->work, ICICLE__CHECKING, icicle__blame(self, node),
                                    "Unknown %s %s\n%sThe nearest names are:%s",
                                    node->kind == ICICLE__CONSTRUCT ? "constructor" : "variable",
                                    node->name, hint, ice__buffer_text(&names));
    ice__buffer_free(&names);
    return error;
}

static ice_error *find_name(icicle__checker *self, const icicle__name *scope, icicle__node *node) {
    size_t passed = 0;
    for (const icicle__name *name = scope; name; name = name->next) {
        if (++passed % NAMES_A_STEP == 0) ICE__TRY(icicle__step(self->work));
        if (strcmp(name->name, node->name) != 0) continue;
        node->meaning = (icicle__name *)name;
        return NULL;
    }
    return unknown_name(self, scope, node, "");
}

static ice_error *add_name(icicle__checker *self, const icicle__name **scope, icicle__name draft,
                           icicle__name **out) {
    draft.next = *scope;
    draft.barrier = self->barrier;
    ICE__NEED(*scope = *out = ice__arena_copy(self->work->arena, &draft, 1, sizeof draft));
    return NULL;
}

static ice_error *want_arguments(icicle__checker *self, const icicle__node *call, size_t count) {
    if (call->count == count) return NULL;
    return icicle__fail(self->work, ICICLE__CHECKING, icicle__blame(self, call),
                        "Function applied to too %s arguments\n%s takes %zu, and is given %zu.",
                        call->count < count ? "few" : "many", call->name, count, call->count);
}

static ice_error *check_value(icicle__checker *self, const icicle__name *scope,
                              icicle__node *node) {
    icicle__name *name = node->meaning;
    ICE__TRY(want_arguments(self, node, 0));
    node->typing = name->typing;
    if (name->argument && name->barrier != self->barrier) {
        /* The argument is substituted, so it is subject to the barriers around its parameter. */
        const icicle__node *argument = NULL;
        ICE__TRY(icicle__check(self, name->callers, name->syntax, &argument));
        *node = *argument;
        return icicle__want_type(self, node, argument->typing.type, name->typing.type);
    }
    name->is_used = true;
    if (stage_behind(self, self->barrier, name, &node->typing.stage)) return NULL;
    return unknown_name(
        self, scope, node,
        self->barrier->is_scan
            ? "A scan cannot use an Aggregate from outside it.\n"
            : "A fold over a collection sees only outer names of the collection's stage.\n");
}

/* ---- Calls ----------------------------------------------------------------------------------- */

/* Matches checked arguments with a signature, and gives the result's typing by it alone. */
static ice_error *apply_signature(icicle__checker *self, const icicle__signature *signature,
                                  icicle__node *call) {
    icicle__variables variables = {0};
    ice__arena *arena = self->work->arena;
    for (size_t i = 0; i < call->count; i++) {
        icicle__typing given = call->parts[i]->typing, wanted = signature->parts[i];
        ICE__TRY(icicle__want_type(self, call, given.type,
                                   icicle__instantiate(arena, wanted.type, &variables)));
        if (wanted.stage) ICE__TRY(icicle__want_stage(self, call, given.stage, wanted.stage));
    }
    call->typing = signature->parts[call->count];
    ICE__NEED(call->typing.type = icicle__instantiate(arena, call->typing.type, &variables));
    return NULL;
}

static ice_error *check_builtin(icicle__checker *self, icicle__node *call) {
    const icicle__signature *signature = call->meaning->signature;
    unsigned flags = call->meaning->builtin->flags;
    ICE__TRY(apply_signature(self, signature, call));
    if (flags & ICICLE__POSSIBLY_ON_DOUBLES)
        call->typing.possibly = icicle__kind_of(call->typing.type) == ICICLE__DOUBLE;
    for (size_t i = 0; i < call->count; i++) {
        icicle__typing part = call->parts[i]->typing;
        if (signature->parts[i].stage) part.stage = ICICLE__PURE;
        ICE__TRY(join(self, call, part));
    }
    if (flags & ICICLE__TAKES_LATEST) return icicle__check_allowed(self, call);
    return flags & ICICLE__TAKES_PATTERN ? icicle__check_regex(self->work, call->parts[0]) : NULL;
}

static ice_error *inline_function(icicle__checker *self, const icicle__name *callers,
                                  const icicle__node *syntax, icicle__node *call) {
    const icicle__name *function = call->meaning, *scope = function->next;
    if (function->signature) ICE__TRY(apply_signature(self, function->signature, call));
    for (size_t i = 0; i < call->count; i++) {
        icicle__node *parameter = NULL;
        ICE__TRY(icicle__copy_node(self, function->syntax->parts[i], &parameter));
        icicle__name draft = {parameter->name,
                              ICICLE__NAMES_PARAMETER,
                              .syntax = syntax->parts[i],
                              .argument = call->parts[i],
                              .callers = callers,
                              .typing = call->parts[i]->typing};
        ICE__TRY(add_name(self, &scope, draft, &parameter->meaning));
        call->parts[i] = parameter;
    }
    const icicle__node *outer = self->call, **body = &call->parts[call->count++];
    if (!outer && function->is_global) self->call = call;
    ICE__TRY(icicle__check(self, scope, icicle__body(function->syntax), body));
    self->call = outer;
    if (call->typing.type)
        ICE__TRY(icicle__want_type(self, call, (*body)->typing.type, call->typing.type));
    call->typing.type = (*body)->typing.type;
    return join(self, call, (*body)->typing);
}

static ice_error *check_parts(icicle__checker *self, const icicle__name *scope,
                              icicle__node *node) {
    for (size_t i = 0; i < node->count; i++)
        ICE__TRY(icicle__check(self, scope, node->parts[i], &node->parts[i]));
    return NULL;
}

static ice_error *check_name(icicle__checker *self, const icicle__name *scope,
                             const icicle__node *syntax, icicle__node *node) {
    ICE__TRY(find_name(self, scope, node));
    const icicle__name *name = node->meaning;
    if (name->kind <= ICICLE__NAMES_PARAMETER) return check_value(self, scope, node);
    ICE__TRY(want_arguments(self, node,
                            (name->builtin ? name->signature->count : name->syntax->count) - 1));
    ICE__TRY(check_parts(self, scope, node));
    return name->builtin ? check_builtin(self, node) : inline_function(self, scope, syntax, node);
}

/* ---- Other expressions ----------------------------------------------------------------------- */

static const icicle__type *literal_type(ice__arena *arena, icicle__node_kind kind) {
    static const icicle__type_kind kinds[] = {[ICICLE__REAL] = ICICLE__DOUBLE,
                                              [ICICLE__TEXT] = ICICLE__STRING,
                                              [ICICLE__DATE] = ICICLE__TIME,
                                              [ICICLE__NOTHING] = ICICLE__UNIT};
    return kind == ICICLE__INTEGER ? icicle__unknown(arena, true)
                                   : &icicle__simple_types[kinds[kind]];
}

static ice_error *check_product(icicle__checker *self, const icicle__name *scope,
                                icicle__node *node) {
    ice__arena *arena = self->work->arena;
    ICE__TRY(check_parts(self, scope, node));
    for (size_t i = 0; i < node->count; i++) ICE__TRY(join(self, node, node->parts[i]->typing));
    ICE__NEED(node->typing.type =
                  node->kind == ICICLE__FIELDS
                      ? icicle__record_of(arena, node->parts, node->count)
                      : icicle__compound(arena, ICICLE__PAIR, node->parts[0]->typing.type,
                                         node->parts[1]->typing.type));
    return NULL;
}

static ice_error *check_access(icicle__checker *self, const icicle__name *scope,
                               icicle__node *node) {
    /* `fields.x` is `x`, so that the other fields need not be read. */
    icicle__node whole = *node->parts[0];
    if (whole.kind == ICICLE__NAME && !whole.count) ICE__TRY(find_name(self, scope, &whole));
    if (self->facts && whole.meaning == &self->facts->whole && self->facts->field_count) {
        size_t index = icicle__field_index(whole.meaning->typing.type, node->name);
        if (index != ICE__NONE) {
            *node = (icicle__node){ICICLE__NAME, whole.place, whole.name,
                                   .meaning = &self->facts->fields[index]};
            return check_value(self, scope, node);
        }
    }
    ICE__TRY(check_parts(self, scope, node));
    node->typing = node->parts[0]->typing;
    return want_field(self, node, node->parts[0]->typing.type, node->name, &node->typing.type);
}

static ice_error *check_case(icicle__checker *self, const icicle__name *scope, icicle__node *node) {
    ICE__TRY(icicle__check(self, scope, node->parts[0], &node->parts[0]));
    icicle__typing subject = node->parts[0]->typing;
    ICE__TRY(join(self, node, subject));
    subject.possibly = false;
    for (size_t i = 1; i < node->count; i += 2) {
        const icicle__name *inner = scope;
        ICE__TRY(icicle__check_pattern(self, &inner, node->parts[i], subject, &node->parts[i]));
        ICE__TRY(icicle__check(self, inner, node->parts[i + 1], &node->parts[i + 1]));
        icicle__typing branch = node->parts[i + 1]->typing;
        if (i == 1) node->typing.type = branch.type;
        ICE__TRY(icicle__want_type(self, node, branch.type, node->typing.type));
        ICE__TRY(join(self, node, branch));
    }
    return self->call ? NULL : icicle__check_coverage(self->work, node);
}

ice_error *icicle__copy_node(icicle__checker *self, const icicle__node *syntax,
                             icicle__node **out) {
    ICE__TRY(icicle__step(self->work));
    ICE__NEED(*out = ice__arena_copy(self->work->arena, syntax, 1, sizeof *syntax));
    ICE__NEED((*out)->parts =
                  ice__arena_alloc(self->work->arena, syntax->count + 1, sizeof(void *)));
    for (size_t i = 0; i < syntax->count; i++) (*out)->parts[i] = syntax->parts[i];
    return NULL;
}

static ice_error *check_by_kind(icicle__checker *self, const icicle__name *scope,
                                const icicle__node *syntax, icicle__node *node) {
    switch (node->kind) {
    case ICICLE__TUPLE:
    case ICICLE__FIELDS: return check_product(self, scope, node);
    case ICICLE__NAME:
    case ICICLE__CONSTRUCT: return check_name(self, scope, syntax, node);
    case ICICLE__ACCESS: return check_access(self, scope, node);
    case ICICLE__CASE: return check_case(self, scope, node);
    default:
        if (node->kind >= ICICLE__LET) return icicle__check_context(self, scope, syntax, node);
        ICE__NEED(node->typing.type = literal_type(self->work->arena, node->kind));
        return NULL;
    }
}

ice_error *icicle__check(icicle__checker *self, const icicle__name *scope,
                         const icicle__node *syntax, const icicle__node **out) {
    icicle__node *node = NULL;
    ICE__TRY(icicle__descend(&self->depth));
    ICE__TRY(icicle__copy_node(self, syntax, &node));
    ICE__TRY(check_by_kind(self, scope, syntax, node));
    node->label = syntax->label;
    self->depth--;
    *out = node;
    return NULL;
}

/* ---- Patterns -------------------------------------------------------------------------------- */

/* Unifies the pattern's own shape with its subject, and gives a type for each of its parts. */
static ice_error *match_shape(icicle__checker *self, const icicle__name *scope, icicle__node *node,
                              const icicle__type **parts) {
    ice__arena *arena = self->work->arena;
    const icicle__type *subject = node->typing.type;
    if (node->kind == ICICLE__FIELDS) {
        for (size_t i = 0; i < node->count; i++)
            ICE__TRY(want_field(self, node, subject, node->parts[i]->label, &parts[i]));
        return NULL;
    }
    if (node->kind == ICICLE__TUPLE) {
        for (size_t i = 0; i < 2; i++) parts[i] = icicle__unknown(arena, false);
        return icicle__want_type(self, node, subject,
                                 icicle__compound(arena, ICICLE__PAIR, parts[0], parts[1]));
    }
    if (node->kind != ICICLE__CONSTRUCT)
        return icicle__want_type(self, node, subject, literal_type(arena, node->kind));
    icicle__variables variables = {0};
    ICE__TRY(find_name(self, scope, node));
    const icicle__signature *signature = node->meaning->signature;
    ICE__TRY(want_arguments(self, node, signature->count - 1));
    for (size_t i = 0; i <= node->count; i++)
        ICE__NEED(parts[i] = icicle__instantiate(arena, signature->parts[i].type, &variables));
    return icicle__want_type(self, node, subject, parts[node->count]);
}

ice_error *icicle__check_pattern(icicle__checker *self, const icicle__name **scope,
                                 const icicle__node *syntax, icicle__typing typing,
                                 const icicle__node **out) {
    icicle__node *node = NULL;
    ICE__TRY(icicle__copy_node(self, syntax, &node));
    node->typing = typing;
    *out = node;
    if (node->kind == ICICLE__NAME)
        return add_name(self, scope, (icicle__name){node->name, .typing = typing}, &node->meaning);
    const icicle__type **types =
        ice__arena_alloc(self->work->arena, node->count + 1, sizeof(void *));
    ICE__NEED(types);
    ICE__TRY(match_shape(self, *scope, node, types));
    for (size_t i = 0; i < node->count; i++) {
        typing.type = types[i];
        ICE__TRY(icicle__check_pattern(self, scope, node->parts[i], typing, &node->parts[i]));
    }
    return NULL;
}

/* ---- Definitions and queries ----------------------------------------------------------------- */

ice_error *icicle__check_body(icicle__checker *self, const icicle__name *function,
                              icicle__typing *parts) {
    const icicle__name *scope = function->next;
    const icicle__node *syntax = function->syntax, *body = NULL;
    for (size_t i = 0; i + 1 < syntax->count; i++) {
        if (!parts[i].type) ICE__NEED(parts[i].type = icicle__unknown(self->work->arena, false));
        ICE__TRY(add_name(self, &scope, (icicle__name){syntax->parts[i]->name, .typing = parts[i]},
                          &(icicle__name *){0}));
    }
    ICE__TRY(icicle__check(self, scope, icicle__body(syntax), &body));
    parts[syntax->count - 1] = body->typing;
    return settle_accesses(self);
}

ice_error *icicle__check_function(icicle__work *work, const icicle__name *function,
                                  icicle__typing *parts) {
    return icicle__check_body(&(icicle__checker){work, .tentative = true}, function, parts);
}

ice_error *icicle__check_definition(icicle__work *work, const icicle__name *function) {
    const icicle__signature *signature = function->signature;
    const icicle__node *syntax = function->syntax;
    icicle__typing *parts = NULL;
    ICE__NEW_ZEROED(parts, work->arena, syntax->count);
    if (!signature) return icicle__check_function(work, function, parts);
    if (signature->count != syntax->count)
        return icicle__fail(work, ICICLE__CHECKING, syntax->place,
                            "The signature of %s has %zu parameters and its definition %zu",
                            function->name, signature->count - 1, syntax->count - 1);
    size_t last = syntax->count - 1;
    memcpy(parts, signature->parts, last * sizeof *parts);
    ICE__TRY(icicle__check_function(work, function, parts));
    icicle__checker self = {work};
    ICE__TRY(icicle__want_type(&self, syntax, parts[last].type, signature->parts[last].type));
    return icicle__want_stage(&self, syntax, parts[last].stage, signature->parts[last].stage);
}

static ice_error *name_facts(ice__arena *arena, const icicle__name *scope,
                             const icicle__type *input, icicle__fact_names *out) {
    out->field_count = input->names ? input->count : 0;
    ICE__NEW(out->fields, arena, out->field_count);
    for (size_t i = 0; i < out->field_count; i++) {
        out->fields[i] = (icicle__name){input->names[i], .next = scope,
                                        .typing = {input->parts[i], ICICLE__ELEMENT, true}};
        scope = &out->fields[i];
    }
    out->whole = (icicle__name){input->names ? "fields" : "value", .next = scope,
                                .typing = {input, ICICLE__ELEMENT, true}};
    out->tombstone = (icicle__name){"tombstone", .next = &out->whole,
                                    .typing = {ICICLE__TYPE(BOOL), ICICLE__ELEMENT}};
    out->time = (icicle__name){"time", .next = &out->tombstone,
                               .typing = {ICICLE__TYPE(TIME), ICICLE__ELEMENT}};
    out->now = (icicle__name){"now", .next = &out->time, .typing = {ICICLE__TYPE(TIME)}};
    return NULL;
}

ice_error *icicle__check_query(icicle__work *work, const icicle__name *functions,
                               const icicle__type *input, bool tentative, const icicle__node *body,
                               icicle__checked *out) {
    ICE__NEW(out->facts, work->arena, 1);
    ICE__TRY(name_facts(work->arena, functions, input, out->facts));
    icicle__checker self = {work, tentative, .facts = out->facts};
    ICE__TRY(icicle__check(&self, &out->facts->now, body, &out->body));
    ICE__TRY(settle_accesses(&self));
    if (out->body->typing.stage != ICICLE__ELEMENT) return NULL;
    return icicle__fail(
        work, ICICLE__CHECKING, body->place,
        "Return type is not an aggregate value\n"
        "The query has a value for each fact. Reduce them to one, as with newest or sum.");
}
