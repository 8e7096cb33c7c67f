/* Running a plan into a collected table. */
#pragma once

#include "exec/operator.h"

/* As ice__execute, but text that arrives as codes into a dictionary may stay so. Such a table is
 * smaller and quicker to make, and must go through ice__execute before it is handed to the host. */
ICE__MUST_USE ice_error *ice__execute_coded(ice__executor *executor, const ice__node *plan,
                                            ice__schema schema, ice__source **out);
