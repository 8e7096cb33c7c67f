/* The cases of tests/golden, whose README.md gives their format. */
#pragma once

#include "support.h"

/* Reads the cases whose file or name contains `name_part`, and gives their number. */
int load_golden_cases(const char *name_part);
/* "file: name". */
const char *golden_name(int index);
const char *golden_expected(int index);
/* Whether its answer is an error. */
bool golden_fails(int index);
/* Opens the case's tables and builds its chain. Their files are written on the first call. */
ice_table *golden_chain(ice_connection *connection, int index);
/* Whether what render() gave is the case's answer. It may sort the rows. */
bool golden_agrees(int index, char *actual);
