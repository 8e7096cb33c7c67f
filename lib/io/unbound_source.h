/* A source that has a name and columns, and whose rows are elsewhere. Scanning it is an error. */
#pragma once

#include "io/source.h"

ICE__MUST_USE ice_error *ice__unbound_source(const char *name, const ice_column_type *columns,
                                             ice__source **out);
bool ice__is_unbound(const ice__source *source);
