/* Floats as JavaScript and Icicle spell them. */
#pragma once

#include "column/format.h"

/* The fewest digits that read back the same, with an exponent only below 1e-6 and from 1e21: 4.0,
 * 0.00001, 1e-7, 1.5e21. Any zero is 0.0. `out` needs room for ICE__FORMAT_ROOM bytes. */
char *ice__format_f64_plainly(char *out, double value);
