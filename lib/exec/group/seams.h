/* Where rows come sorted by their key, each worker's table holds long runs of keys that no other
 * has. Only the groups at the *seams* between morsels are in several tables, and need merging. */
#pragma once

#include "exec/group/table.h"

/* Gives a stream of the groups of all the tables, whose groupers are rising or absent. It merges
 * the seams into `spare`. Leaves `*out` NULL if the tables overlap too much for that to pay. */
ICE__MUST_USE ice_error *ice__join_seams(ice__run *run, const ice__group_table *const *tables,
                                         size_t count, ice__group_table *spare, ice__stream **out);
