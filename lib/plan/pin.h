/* Giving a query one state of its mutable tables. */
#pragma once

#include "plan/table.h"

/* The relation's plan, with a snapshot in the place of each mutable table. Those of one connection
 * are taken at one instant. They last as long as the planner's arena. */
ICE__MUST_USE ice_error *ice__pin_tables(const ice__planner *planner, const ice__relation *relation,
                                         const ice__node **out);
