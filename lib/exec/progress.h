/* Telling how far a run has come, by the share of its scans' rows that have been read. */
#pragma once

#include "exec/operator.h"

/* Has the run expect the rows of a plan, unless it expects some already or nobody is listening. */
ICE__MUST_USE ice_error *ice__expect_rows(ice__executor *executor, const ice__node *plan);
/* Replaces a scan's stream by one that counts its morsels towards that. */
ICE__MUST_USE ice_error *ice__count_progress(ice__run *run, const ice__source *source,
                                             ice__stream **stream);
