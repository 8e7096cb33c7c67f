/* Every family of functions, verbs and special forms. A new file of rows is a line here. */
#pragma once

#include "plan/scope.h"

/* clang-format off */
#define ICE__FUNCTION_FAMILIES(X) \
    X(analytic) \
    X(aggregate) \
    X(arithmetic) \
    X(comparison) \
    X(conditional) \
    X(generic) \
    X(math) \
    X(membership) \
    X(text) \
    X(sequence) \
    X(nested) \
    X(temporal) \
    X(signed) \
    X(aligned) \
    X(partial) \
    /* end */

#define ICE__VERB_FAMILIES(X) \
    X(fold) \
    X(grouping) \
    X(join) \
    X(set) \
    X(rowwise) \
    X(column) \
    X(pivot) \
    X(summary) \
    X(thinning) \
    X(signed) \
    X(nested) \
    /* end */

#define ICE__FORM_FAMILIES(X) \
    X(window) \
    X(basic) \
    X(selector) \
    X(subquery) \
    X(aligned) \
    X(nested) \
    /* end */
/* clang-format on */

#define ICE__DECLARE_FUNCTIONS(name) extern ice__function_family ice__##name##_functions;
#define ICE__DECLARE_VERBS(name) extern ice__verb_family ice__##name##_verbs;
#define ICE__DECLARE_FORMS(name) extern ice__form_family ice__##name##_forms;
ICE__FUNCTION_FAMILIES(ICE__DECLARE_FUNCTIONS)
ICE__VERB_FAMILIES(ICE__DECLARE_VERBS)
ICE__FORM_FAMILIES(ICE__DECLARE_FORMS)

/* NULL if there is none. */
const ice__verb *ice__verb_find(const char *name);
const ice__form *ice__form_find(const char *name);
