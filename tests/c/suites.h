/* The suites of the C tests, and what they share. */
#pragma once

#include <check.h>
#include <icefold.h>

Suite *api_suite(void);
Suite *golden_suite(const char *name_part);

/* The path of a file in a folder that is removed when the tests end. The caller frees it. */
char *scratch_path(const char *name);
/* Writes such a file, and gives its path. */
char *scratch_file(const char *name, const char *text);
/* A file's contents, which the caller frees. */
char *read_file(const char *path);
