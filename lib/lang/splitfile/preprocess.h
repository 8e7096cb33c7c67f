/* What happens to a Splitfile before it is parsed: lines are joined, and parameters filled in. */
#pragma once

#include "lang/splitfile/splitfile.h"

typedef struct ice__preprocessed {
    const char *text;
    size_t *line_ends; /* where in `text` each line of the original ends, but the last */
    size_t line_end_count;
} ice__preprocessed;

ICE__MUST_USE ice_error *ice__splitfile_preprocess(ice__arena *arena, const char *text,
                                                   const char *const *arguments,
                                                   ice__preprocessed *out);
