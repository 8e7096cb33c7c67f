/* Running a Splitfile.
 *
 * Two things are cached, both for all repositories alike. A step's image is known by its parent and
 * its command, so a step that has been run costs one look. Below that each table is known by its
 * own statement and inputs, so a step that is new computes only the tables that are. */
#pragma once

#include "image/operations.h"

/* As ice_build. */
ICE__MUST_USE ice_error *ice__build(ice__store *store, const ice__engine *engine, const char *text,
                                    const ice_build_options *options, ice__found *out);
ICE__MUST_USE ice_error *ice__rebuild(ice__store *store, const ice__engine *engine,
                                      const char *spec, const ice_build_options *options,
                                      ice__found *out);
