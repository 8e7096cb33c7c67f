/* From queries and features to tables: one fold for each input, whatever the number of features. */
#pragma once

#include "lang/icicle/dictionary.h"

/* `text` is a query, or NULL for all the features. */
ICE__MUST_USE ice_error *icicle__plan(icicle__work *work, const icicle__contents *contents,
                                      const char *text, ice_icicle_options options,
                                      ice_table **out);

/* Checks a query, in text or of a feature. An undeclared input is read for its type. */
ICE__MUST_USE ice_error *icicle__check_text(icicle__work *work, const icicle__contents *contents,
                                            const char *text, const icicle__node **out);
ICE__MUST_USE ice_error *icicle__check_feature(icicle__work *work, const icicle__contents *contents,
                                               const icicle__feature *feature,
                                               const icicle__node **out);
