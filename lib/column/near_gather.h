/* Gathering where neighbouring picks lie close together, as those of a filter or a join do. */
#pragma once

#include "base/isa.h"

typedef struct ice__near_gather_table {
    /* Does ice__gather's work for as long as that pays, and says how many picks it has done. */
    size_t (*gather)(void *out, const void *values, size_t width, const uint32_t *picks,
                     size_t count);
} ice__near_gather_table;

ICE__DECLARE_FOR_ISAS(ice__near_gather_table, ice__near_gathers);
