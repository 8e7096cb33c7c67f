/* A dictionary: the functions, inputs and features that modules have declared, and the tables that
 * hold the inputs' facts. Its lists have the newest first. */
#pragma once

#include "lang/icicle/check.h"

typedef struct icicle__input {
    const char *name; /* qualified */
    const icicle__type *type;
    const struct icicle__input *next;
} icicle__input;

typedef struct icicle__facts {
    const char *name;                      /* as it was given */
    ice_table *table;                      /* NULL once other facts have replaced these */
    const char *entity, *time, *tombstone; /* columns; the last may be NULL */
    bool parse_text;
    struct icicle__facts *next;
} icicle__facts;

typedef struct icicle__feature {
    const char *name; /* qualified */
    icicle__query query;
    const icicle__name *functions;
    const struct icicle__feature *next;
} icicle__feature;

typedef struct icicle__entry {
    const char *name;
    const void *meaning; /* a name or a feature */
} icicle__entry;

/* A change is made to a copy of this, so that a failed one leaves no trace. */
typedef struct icicle__contents {
    const icicle__name *functions;
    const icicle__input *inputs;
    const icicle__feature *features;
    icicle__facts *facts;
    icicle__entry *entries[ICE_FIELDS + 1]; /* sorted, without those that were replaced */
    size_t counts[ICE_FIELDS + 1];
} icicle__contents;

struct ice_dictionary {
    ice__arena arena;
    icicle__contents contents;
    ice_icicle_problem problem; /* its report is NULL if there is none, and owned otherwise */
};

/* Each of these allocates what it adds in the work's arena, which is the dictionary's. */
ICE__MUST_USE ice_error *icicle__add_prelude(icicle__work *work, icicle__contents *contents);
/* One of `path` and `text` is NULL. */
ICE__MUST_USE ice_error *icicle__add_module(icicle__work *work, icicle__contents *contents,
                                            const char *path, const char *text, const char *folder);
/* Takes over the table. */
ICE__MUST_USE ice_error *icicle__add_facts(icicle__work *work, icicle__contents *contents,
                                           const char *input, ice_table *table,
                                           ice_facts_options options);

/* A name without its namespace finds an input in any. These give NULL if there is none. */
const icicle__input *icicle__find_input(const icicle__contents *contents, const char *name);
const icicle__facts *icicle__find_facts(const icicle__contents *contents, const char *name);

static inline const char *icicle__bare_name(const char *name) {
    return strchr(name, ':') ? strchr(name, ':') + 1 : name;
}
