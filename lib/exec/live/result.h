/* The last operator of a live view: the rows of its result, and the changes not yet taken. */
#pragma once

#include "exec/live/operator.h"

/* The root's first columns are those of `schema`. The rest serve `order`, which is over all. */
ICE__MUST_USE ice_error *ice__live_result(ice__run *run, const ice__node *root, ice__schema schema,
                                          ice__terms order, ice__live **out);

/* As in view.h, in a run of the call's own. */
typedef ice_error *ice__result_reader(ice__live *result, ice__run *run, ice__source **out);
ice__result_reader ice__live_result_rows, ice__live_result_take_changes,
    ice__live_result_prepared_changes;
