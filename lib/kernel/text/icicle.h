/* Icicle's values as columns, and as the text that its REPL prints.
 *
 * A column's type says what it holds, and its order is Icicle's. A NULL is an error, or the unused
 * half of an Option or a Sum.
 *
 *     Int, Double, Bool, String, Time    int64, float64, boolean, string, timestamp
 *     Unit, ErrorT                       uint8; int8, an ice__icicle_error
 *     Option a                           struct<IsSome: boolean, Some: a>
 *     Sum a b                            struct<IsRight: boolean, Left: a, Right: b>
 *     (a, b)                             struct<Fst: a, Snd: b>
 *     a record                           a struct, whose names start in lower case and ascend
 *     Array a, Group k v                 array<a>, array<struct<Key: k, Value: v>> */
#pragma once

#include "kernel/call.h"

typedef enum ice__icicle_error {
    ICE__TOMBSTONE,
    ICE__FOLD1_NO_VALUE,
    ICE__CANNOT_COMPUTE,
    ICE__NOT_A_NUMBER,
    ICE__INDEX_OUT_OF_BOUNDS,
    ICE__ICICLE_ERRORS
} ice__icicle_error;

ice_error *ice__icicle_text(const ice__call *call);
