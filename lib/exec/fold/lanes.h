/* Folds lists by a register program. Each list has a lane, and an operation works on all lanes at
 * once, which spreads its cost and hides its latency. */
#pragma once

#include "exec/fold/registers.h"

typedef struct ice__lane_job {
    const ice__register_program *program;
    const ice__call *call;    /* it has a row for each list */
    const ice__span *spans;   /* of the lists' items */
    const ice__words *inputs; /* for each of the program's: every item, or the one constant */
    const ice__words *starts; /* for each state, by list */
    ice__words *results;      /* for each state, with room for their validity */
    bool keeps_all;           /* results are by item, and not by list */
    ice__register_file file;  /* with a stride of ICE__MOST_LANES */
} ice__lane_job;

typedef struct ice__lane_kernels {
    ice_error *(*run)(const ice__lane_job *job);
} ice__lane_kernels;

ICE__DECLARE_FOR_ISAS(ice__lane_kernels, ice__lanes);

/* list_loop.c: kernels for reduce and accumulate, whose options are their lambda's program. */
ICE__MUST_USE ice_error *ice__reduce_in_lanes(const ice__call *call);
ICE__MUST_USE ice_error *ice__accumulate_in_lanes(const ice__call *call);
