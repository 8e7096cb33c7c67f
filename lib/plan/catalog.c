#include "plan/catalog.h"

#define LIST_FUNCTIONS(name) ice__##name##_functions,
#define LIST_VERBS(name) ice__##name##_verbs,
#define LIST_FORMS(name) ice__##name##_forms,
static const ice__function *const functions[] = {ICE__FUNCTION_FAMILIES(LIST_FUNCTIONS)};
static const ice__verb *const verbs[] = {ICE__VERB_FAMILIES(LIST_VERBS)};
static const ice__form *const forms[] = {ICE__FORM_FAMILIES(LIST_FORMS)};

#define RETURN_ROW_NAMED(Row, families, wanted)                                                    \
    for (size_t family = 0; family < ICE__COUNT(families); family++) {                             \
        for (const Row *row = (families)[family]; row->name; row++) {                              \
            if (row->name[0] == (wanted)[0] && strcmp(row->name, (wanted)) == 0) return row;       \
        }                                                                                          \
    }                                                                                              \
    return NULL

const ice__function *ice__function_find(const char *name) {
    RETURN_ROW_NAMED(ice__function, functions, name);
}

const ice__verb *ice__verb_find(const char *name) { RETURN_ROW_NAMED(ice__verb, verbs, name); }

const ice__form *ice__form_find(const char *name) { RETURN_ROW_NAMED(ice__form, forms, name); }
