/* What repositories, tags and tables may be called. Only a repository's name enters a path. */
#pragma once

#include "base/arena.h"

ICE__MUST_USE ice_error *ice__check_repository_name(const char *name);
ICE__MUST_USE ice_error *ice__check_tag_name(const char *name);
ICE__MUST_USE ice_error *ice__check_table_name(const char *name);
/* Manifests hold only UTF-8. `what` names the text in the error. */
ICE__MUST_USE ice_error *ice__check_utf8(const char *text, const char *what);

/* Whether a ref is "latest" or its other name, "HEAD". */
bool ice__means_latest(const char *ref);

typedef struct ice__spec {
    const char *repository;
    const char *ref; /* NULL if there is none */
} ice__spec;

/* Splits "[namespace/]name[:ref]". */
ICE__MUST_USE ice_error *ice__spec_parse(ice__arena *arena, const char *text, ice__spec *out);
