/* What the test programs share. */
#pragma once

#include <check.h>
#include <icefold.h>

/* The path of a file in a folder that is removed when the tests end. The caller frees it. */
char *scratch_path(const char *name);
/* Writes such a file, and gives its path. */
char *scratch_file(const char *name, const char *text);
/* A file's contents, which the caller frees. */
char *read_file(const char *path);
/* Removes a file, or a folder with all that it holds. */
void remove_tree(const char *path);

/* Takes over a table. Gives its rows as text with NULL spelled out, or "error: " and the message.
 * The caller frees it. */
char *render(ice_table *table);
/* Sorts the lines after the first. */
void sort_rows(char *text);

/* Runs the tests with a scratch folder, prints the totals, and gives the exit status. */
int run_tests(SRunner *runner);
