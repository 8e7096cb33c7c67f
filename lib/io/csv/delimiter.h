/* Choosing a file's delimiter. */
#pragma once

#include "io/csv/options.h"
#include "io/csv/records.h"

typedef struct ice__csv_choice {
    bool needs_more; /* the text is too short to tell */
    bool splits;     /* the file has several columns */
    char delimiter;
} ice__csv_choice;

/* Goes by the records from `start` on. `given` is 0 unless the delimiter is known already. */
ICE__MUST_USE ice_error *ice__csv_choose_delimiter(const ice__csv_settings *settings, char given,
                                                   const ice__csv_text *text, const char *start,
                                                   ice__csv_choice *out);
