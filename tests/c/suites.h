/* The suites of the C tests. */
#pragma once

#include "support.h"

Suite *api_suite(void);
Suite *golden_suite(const char *name_part);
Suite *psv_suite(void);
Suite *hosting_suite(void);
Suite *live_suite(void);
Suite *sql_suite(void);
Suite *threads_suite(void);
