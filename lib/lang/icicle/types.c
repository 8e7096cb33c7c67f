#include "lang/icicle/types.h"

#define LONGEST_SPELLING 1500

const icicle__type icicle__simple_types[] = {{ICICLE__INT},    {ICICLE__DOUBLE}, {ICICLE__BOOL},
                                             {ICICLE__STRING}, {ICICLE__TIME},   {ICICLE__UNIT},
                                             {ICICLE__ERROR}};
const char *const icicle__type_names[] = {"Int",    "Double", "Bool",  "String", "Time", "Unit",
                                          "ErrorT", "Option", "Array", "Sum",    "Group"};
const char *const icicle__stage_names[] = {"Pure", "Element", "Aggregate"};

static const icicle__type *make(ice__arena *arena, icicle__type draft) {
    for (size_t i = 0; i < draft.count; i++)
        if (!draft.parts[i]) return NULL;
    draft.parts = ice__arena_copy(arena, draft.parts, draft.count, sizeof(void *));
    return draft.parts ? ice__arena_copy(arena, &draft, 1, sizeof draft) : NULL;
}

const icicle__type *icicle__unknown(ice__arena *arena, bool numeric) {
    return make(arena, (icicle__type){ICICLE__UNKNOWN, .numeric = numeric});
}

const icicle__type *icicle__compound(ice__arena *arena, icicle__type_kind kind,
                                     const icicle__type *first, const icicle__type *second) {
    return make(arena, (icicle__type){kind, kind <= ICICLE__ARRAY ? 1 : 2,
                                      (const icicle__type *[]){first, second}});
}

const icicle__type *icicle__record(ice__arena *arena, const char *const *names,
                                   const icicle__type *const *parts, size_t count) {
    const char **sorted_names = ice__arena_alloc(arena, count, sizeof(void *));
    const icicle__type **sorted = ice__arena_alloc(arena, count, sizeof(void *));
    if (!sorted_names || !sorted) return NULL;
    for (size_t i = 0; i < count; i++) {
        size_t at = i;
        for (; at && strcmp(sorted_names[at - 1], names[i]) > 0; at--) {
            sorted_names[at] = sorted_names[at - 1];
            sorted[at] = sorted[at - 1];
        }
        sorted_names[at] = names[i];
        sorted[at] = parts[i];
    }
    return make(arena, (icicle__type){ICICLE__RECORD, count, sorted, sorted_names});
}

const icicle__type *icicle__resolve(const icicle__type *type) {
    const icicle__type *end = type;
    while (end->found) end = end->found;
    for (const icicle__type *next = NULL; type != end; type = next) {
        next = type->found;
        ((icicle__type *)type)->found = end;
    }
    return end;
}

icicle__type_kind icicle__kind_of(const icicle__type *type) {
    type = icicle__resolve(type);
    return type->kind < ICICLE__GENERIC ? type->kind : type->numeric ? ICICLE__INT : ICICLE__UNIT;
}

size_t icicle__field_index(const icicle__type *record, const char *name) {
    for (size_t i = 0; i < record->count; i++)
        if (strcmp(record->names[i], name) == 0) return i;
    return ICE__NONE;
}

static ice_error *descend(icicle__work *work, unsigned depth) {
    if (depth < ICE__MAX_TYPE_DEPTH / 2) return icicle__step(work);
    return ice__fail(ICE_UNSUPPORTED, "an Icicle type nests over %d deep", ICE__MAX_TYPE_DEPTH / 2);
}

/* ---- Unifying -------------------------------------------------------------------------------- */

static ice_error *find_within(icicle__work *work, const icicle__type *unknown,
                              const icicle__type *type, unsigned depth, bool *found) {
    ICE__TRY(descend(work, depth));
    type = icicle__resolve(type);
    *found |= type == unknown;
    for (size_t i = 0; i < type->count; i++)
        ICE__TRY(find_within(work, unknown, type->parts[i], depth + 1, found));
    return NULL;
}

static ice_error *decide(icicle__work *work, const icicle__type *unknown, const icicle__type *type,
                         icicle__mismatch *out) {
    if (unknown->numeric && type->kind == ICICLE__UNKNOWN) ((icicle__type *)type)->numeric = true;
    if (unknown->numeric && !type->numeric && type->kind > ICICLE__DOUBLE)
        *out = (icicle__mismatch){true, type};
    ICE__TRY(find_within(work, unknown, type, 0, &out->found));
    if (!out->found) ((icicle__type *)unknown)->found = type;
    return NULL;
}

static ice_error *unify(icicle__work *work, const icicle__type *a, const icicle__type *b,
                        unsigned depth, icicle__mismatch *out) {
    ICE__TRY(descend(work, depth));
    a = icicle__resolve(a);
    b = icicle__resolve(b);
    if (a == b) return NULL;
    if (a->kind == ICICLE__UNKNOWN) return decide(work, a, b, out);
    if (b->kind == ICICLE__UNKNOWN) return decide(work, b, a, out);
    out->found = a->kind != b->kind || a->count != b->count || a->kind == ICICLE__GENERIC;
    for (size_t i = 0; i < a->count && !out->found; i++) {
        out->found = a->names && strcmp(a->names[i], b->names[i]) != 0;
        if (!out->found) ICE__TRY(unify(work, a->parts[i], b->parts[i], depth + 1, out));
    }
    return NULL;
}

ice_error *icicle__unify(icicle__work *work, const icicle__type *a, const icicle__type *b,
                         icicle__mismatch *out) {
    *out = (icicle__mismatch){0};
    return unify(work, a, b, 0, out);
}

/* The variable's number, or ICICLE__MAX_VARIABLES if there are too many. */
static size_t number_of(icicle__variables *variables, const icicle__type *type) {
    size_t number = 0;
    while (number < variables->count && variables->from[number] != type) number++;
    if (number == variables->count && number < ICICLE__MAX_VARIABLES)
        variables->from[variables->count++] = type;
    return number;
}

const icicle__type *icicle__instantiate(ice__arena *arena, const icicle__type *type,
                                        icicle__variables *variables) {
    if (type->kind == ICICLE__GENERIC) {
        const icicle__type **unknown = &variables->to[number_of(variables, type)];
        if (!*unknown) *unknown = icicle__unknown(arena, type->numeric);
        return *unknown;
    }
    if (!type->count) return type;
    icicle__type draft = *type;
    const icicle__type **parts = ice__arena_alloc(arena, type->count, sizeof(void *));
    for (size_t i = 0; parts && i < type->count; i++)
        parts[i] = icicle__instantiate(arena, type->parts[i], variables);
    draft.parts = parts;
    return parts ? make(arena, draft) : NULL;
}

/* ---- Spelling -------------------------------------------------------------------------------- */

typedef struct speller {
    ice__buffer *out;
    icicle__variables *variables;
    bool defaults_numbers;
    size_t budget;
} speller;

static void spell(speller *self, const icicle__type *type, bool is_argument);

static void spell_fields(speller *self, const icicle__type *type) {
    ice__buffer_put(self->out, type->names ? "{ " : "(");
    for (size_t i = 0; i < type->count && self->budget; i++) {
        if (i) ice__buffer_put(self->out, ", ");
        if (type->names) ice__buffer_format(self->out, "%s : ", type->names[i]);
        spell(self, type->parts[i], false);
    }
    ice__buffer_put(self->out, type->names ? " }" : ")");
}

static void spell(speller *self, const icicle__type *type, bool is_argument) {
    type = icicle__resolve(type);
    if (!self->budget || !--self->budget) {
        ice__buffer_put(self->out, "...");
    } else if (type->kind == ICICLE__GENERIC) {
        ice__buffer_put(self->out, type->name);
    } else if (type->kind == ICICLE__UNKNOWN && type->numeric && self->defaults_numbers) {
        ice__buffer_put(self->out, "Int");
    } else if (type->kind == ICICLE__UNKNOWN) {
        ice__buffer_append(self->out,
                           &"abcdefghijklmnopqrstuvwxyz_"[number_of(self->variables, type)], 1);
    } else if (type->kind >= ICICLE__PAIR) {
        spell_fields(self, type);
    } else {
        bool wraps = is_argument && type->count;
        ice__buffer_format(self->out, "%s%s", wraps ? "(" : "", icicle__type_names[type->kind]);
        for (size_t i = 0; i < type->count; i++) {
            ice__buffer_put(self->out, " ");
            spell(self, type->parts[i], true);
        }
        if (wraps) ice__buffer_put(self->out, ")");
    }
}

void icicle__format_typing(ice__buffer *out, icicle__typing typing, icicle__variables *variables) {
    bool both = typing.stage && typing.possibly;
    if (typing.stage) ice__buffer_format(out, "%s ", icicle__stage_names[typing.stage]);
    if (typing.possibly) ice__buffer_put(out, both ? "(Possibly " : "Possibly ");
    spell(&(speller){out, variables ? variables : &(icicle__variables){.count = 0}, !variables,
                     LONGEST_SPELLING},
          typing.type, typing.stage || typing.possibly);
    if (both) ice__buffer_put(out, ")");
}

const char *icicle__type_text(ice__arena *arena, const icicle__type *type) {
    ice__buffer out = {0};
    icicle__format_typing(&out, (icicle__typing){type}, NULL);
    const char *text = ice__buffer_finish(&out, arena);
    return text ? text : "?";
}

/* ---- Storage --------------------------------------------------------------------------------- */

const char *icicle__part_name(const icicle__type *type, size_t index, bool plain) {
    static const char *const names[][2][2] = {
        [ICICLE__OPTION] = {{"Some"}},
        [ICICLE__SUM] = {{"Left", "Right"}, {"left", "right"}},
        [ICICLE__GROUP] = {{"Key", "Value"}, {"0", "1"}},
        [ICICLE__PAIR] = {{"Fst", "Snd"}, {"0", "1"}}};
    type = icicle__resolve(type);
    return type->names ? type->names[index] : names[type->kind][plain][index];
}

bool icicle__holds(const icicle__type *type, unsigned kinds) {
    bool found = kinds >> icicle__kind_of(type) & 1;
    type = icicle__resolve(type);
    for (size_t i = 0; i < type->count && !found; i++) found = icicle__holds(type->parts[i], kinds);
    return found;
}

/* `fields` has the parts' storage, after room for a tag. */
static const ice__type *compound_storage(ice__arena *arena, const icicle__type *type, bool plain,
                                         ice__field *fields) {
    bool is_tagged = type->kind == ICICLE__OPTION || type->kind == ICICLE__SUM;
    if (type->kind == ICICLE__ARRAY) return ice__list_type(arena, fields[1].type);
    if (plain && is_tagged &&
        (type->count == 1 || icicle__kind_of(type->parts[0]) == ICICLE__ERROR))
        return fields[type->count].type;
    if (plain && type->kind == ICICLE__GROUP && icicle__is_plain_map(type))
        return ice__map_type(arena, fields[1].type, fields[2].type);
    fields[0] = (ice__field){type->kind == ICICLE__OPTION ? "IsSome" : "IsRight", ICE__TYPE(BOOL)};
    for (size_t i = 0; i < type->count; i++) fields[i + 1].name = icicle__part_name(type, i, plain);
    is_tagged &= !plain;
    const ice__type *whole =
        ice__struct_type(arena, (ice__schema){fields + !is_tagged, type->count + is_tagged});
    return whole && type->kind == ICICLE__GROUP ? ice__list_type(arena, whole) : whole;
}

static ice_error *find_storage(icicle__work *work, const icicle__type *type, bool plain,
                               unsigned depth, const ice__type **out) {
    static const ice__kind kinds[][ICICLE__OPTION] = {
        {ICE__INT64, ICE__FLOAT64, ICE__BOOL, ICE__STRING, ICE__TIMESTAMP, ICE__UINT8, ICE__INT8},
        {ICE__INT64, ICE__FLOAT64, ICE__BOOL, ICE__STRING, ICE__TIMESTAMP, ICE__BOOL, ICE__STRING}};
    ICE__TRY(descend(work, depth));
    type = icicle__resolve(type);
    if (icicle__kind_of(type) < ICICLE__OPTION) {
        *out = &ice__simple_types[kinds[plain][icicle__kind_of(type)]];
        return NULL;
    }
    ice__field *fields = NULL;
    ICE__NEW_ZEROED(fields, work->arena, type->count + 1);
    for (size_t i = 0; i < type->count; i++)
        ICE__TRY(find_storage(work, type->parts[i], plain, depth + 1, &fields[i + 1].type));
    ICE__NEED(*out = compound_storage(work->arena, type, plain, fields));
    return NULL;
}

ice_error *icicle__storage(icicle__work *work, const icicle__type *type, bool plain,
                           const ice__type **out) {
    return find_storage(work, type, plain, 0, out);
}
