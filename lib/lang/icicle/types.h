/* Icicle's types: unifying them, spelling them, and the columns that hold their values. */
#pragma once

#include "column/type.h"
#include "lang/icicle/source.h"

typedef enum icicle__type_kind {
    ICICLE__INT,
    ICICLE__DOUBLE,
    ICICLE__BOOL,
    ICICLE__STRING,
    ICICLE__TIME,
    ICICLE__UNIT,
    ICICLE__ERROR,
    ICICLE__OPTION, /* these have parts */
    ICICLE__ARRAY,
    ICICLE__SUM,
    ICICLE__GROUP,
    ICICLE__PAIR,
    ICICLE__RECORD,
    ICICLE__GENERIC, /* a signature's variable, which equals only itself */
    ICICLE__UNKNOWN  /* to be inferred */
} icicle__type_kind;

typedef struct icicle__type icicle__type;

struct icicle__type {
    icicle__type_kind kind;
    size_t count;
    const icicle__type *const *parts;
    const char *const *names;  /* of a record's parts, ascending */
    const char *name;          /* of a generic type */
    bool numeric;              /* a generic or unknown type that is Int or Double */
    const icicle__type *found; /* what an unknown type has turned out to be */
};

typedef enum icicle__stage { ICICLE__PURE, ICICLE__ELEMENT, ICICLE__AGGREGATE } icicle__stage;

/* A type with its modes. */
typedef struct icicle__typing {
    const icicle__type *type;
    icicle__stage stage;
    bool possibly;
} icicle__typing;

extern const icicle__type icicle__simple_types[ICICLE__OPTION];
#define ICICLE__TYPE(KIND) (&icicle__simple_types[ICICLE__##KIND])
/* By kind, up to ICICLE__GROUP; and by stage. */
extern const char *const icicle__type_names[ICICLE__PAIR], *const icicle__stage_names[3];

/* These give NULL when memory runs out, or a part is NULL. `second` is ignored if there is none. */
const icicle__type *icicle__unknown(ice__arena *arena, bool numeric);
const icicle__type *icicle__compound(ice__arena *arena, icicle__type_kind kind,
                                     const icicle__type *first, const icicle__type *second);
/* Sorts the fields, whose names differ. */
const icicle__type *icicle__record(ice__arena *arena, const char *const *names,
                                   const icicle__type *const *parts, size_t count);

/* Follows what unknown types have turned out to be. */
const icicle__type *icicle__resolve(const icicle__type *type);
static inline const icicle__type *icicle__part(const icicle__type *type, size_t index) {
    return icicle__resolve(icicle__resolve(type)->parts[index]);
}
/* The same kind, with Int for a number and Unit for anything else that nothing has decided. */
icicle__type_kind icicle__kind_of(const icicle__type *type);
/* A record's field, or ICE__NONE. */
size_t icicle__field_index(const icicle__type *record, const char *name);

/* Why two types do not unify: they differ or, if `not_a_number` is set, that is no number. */
typedef struct icicle__mismatch {
    bool found;
    const icicle__type *not_a_number;
} icicle__mismatch;

ICE__MUST_USE ice_error *icicle__unify(icicle__work *work, const icicle__type *a,
                                       const icicle__type *b, icicle__mismatch *out);

/* The unknown types that stand for generic ones, or the letters that spell unknown ones. Start with
 * {0}. */
#define ICICLE__MAX_VARIABLES 26
typedef struct icicle__variables {
    const icicle__type *from[ICICLE__MAX_VARIABLES], *to[ICICLE__MAX_VARIABLES];
    size_t count;
} icicle__variables;

/* Replaces generic types by unknown ones. NULL when memory runs out. */
const icicle__type *icicle__instantiate(ice__arena *arena, const icicle__type *type,
                                        icicle__variables *variables);

/* Without `variables`, an undecided number is spelled Int. A very long type is cut short. */
void icicle__format_typing(ice__buffer *out, icicle__typing typing, icicle__variables *variables);
/* For a message: "?" when memory runs out. */
const char *icicle__type_text(ice__arena *arena, const icicle__type *type);

/* The column type that holds values while a query runs (kernel/text/icicle.h) or, if `plain`, in
 * facts and results, where None is NULL. */
ICE__MUST_USE ice_error *icicle__storage(icicle__work *work, const icicle__type *type, bool plain,
                                         const ice__type **out);
/* The name of a struct's field for part `index` of a Sum, a Group's entry, a pair or a record. */
const char *icicle__part_name(const icicle__type *type, size_t index, bool plain);
/* Whether a type is or holds one of the kinds that have their bit set. Not for a type whose storage
 * has not been found yet, since that bounds its size. */
bool icicle__holds(const icicle__type *type, unsigned kinds);
/* Whether a Group is a map in plain form. Keys that could be NULL make it an array of pairs. */
static inline bool icicle__is_plain_map(const icicle__type *group) {
    return !icicle__holds(icicle__part(group, 0), 1U << ICICLE__OPTION | 1U << ICICLE__SUM);
}
