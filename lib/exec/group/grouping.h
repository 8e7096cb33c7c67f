/* Aggregating by keys on all threads. Each worker fills a table of its own. If that stops paying,
 * or memory is tight, it divides its further rows by hash instead, and each part is then finished
 * alone, together with its share of the workers' tables. */
#pragma once

#include "column/stream.h"
#include "exec/group/table.h"

typedef struct ice__grouping ice__grouping;

/* It lives in the run's arena, as must the layout and the lanes. If an aggregate needs whole
 * groups, there is one lane. */
ICE__MUST_USE ice_error *ice__grouping_create(ice__run *run, const ice__group_layout *layout,
                                              const ice__lane *lanes, size_t lane_count,
                                              ice__grouping **out);
/* Before any rows are added, says how long the input is, so that a short one makes few parts. */
ICE__MUST_USE ice_error *ice__grouping_expect(ice__grouping *grouping, size_t morsel_count);
ICE__MUST_USE ice_error *ice__grouping_add(ice__grouping *grouping, ice__worker *worker,
                                           size_t lane, const ice__batch *batch);
ICE__MUST_USE ice_error *ice__grouping_end_morsel(ice__grouping *grouping, ice__worker *worker);
/* Call this now and then while no worker is adding. It keeps divided rows from piling up. */
ICE__MUST_USE ice_error *ice__grouping_pause(ice__grouping *grouping);
/* Gives a stream of the keys and results. */
ICE__MUST_USE ice_error *ice__grouping_finish(ice__grouping *grouping, ice__stream **out);
