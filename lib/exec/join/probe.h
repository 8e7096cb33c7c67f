/* Matches laid out batches of the probe side against a table. */
#pragma once

#include "exec/join/output.h"

/* Joins a batch with a table that has all the build side's rows for it. */
ICE__MUST_USE ice_error *ice__probe(const ice__join_output *output, const ice__batch *probe);

/* Gives the pairs with a table that has just some of those rows, and sets matched[i] for each probe
 * row that has one. After the last such table, ice__probe_settle gives the rest. */
ICE__MUST_USE ice_error *ice__probe_partly(const ice__join_output *output, const ice__batch *probe,
                                           uint8_t *matched);
ICE__MUST_USE ice_error *ice__probe_settle(const ice__join_output *output, const ice__batch *probe,
                                           const uint8_t *matched);

/* Gives each probe row's first match, or 0. */
ICE__MUST_USE ice_error *ice__probe_first_matches(const ice__join_table *table, ice__worker *worker,
                                                  const ice__batch *probe, uint32_t **out);
