/* Icicle's pipe-separated files: facts, chords, and dense output. docs/psv.md has the formats. */
#pragma once

#include "io/formats.h"

/* As for ice_read_psv and ice_read_chord. `options` is whole. */
ICE__MUST_USE ice_error *ice__psv_open(ice__run *run, const char *path,
                                       const ice_psv_options *options, ice__source **out);
ICE__MUST_USE ice_error *ice__chord_open(ice__run *run, const char *path,
                                         const ice_psv_options *options, ice__source **out);

/* A struct whose fields are named "0" and "1" is written as a pair. */
ice__writer ice__psv_write;
