/* Rows as a table for people to read. */
#pragma once

#include "column/vector.h"

/* Appends names, types, the rows of `first_rows`, and a line with the size of the whole table. Text
 * cannot disturb a terminal: control characters are escaped, and long cells are cut. */
ICE__MUST_USE ice_error *ice__format_grid(ice__schema schema, const ice__batch *first_rows,
                                          uint64_t total_rows, bool as_html, ice__buffer *out);
