/* Many values as text at once, spelled as in format.h, and several times as fast. */
#pragma once

#include "base/isa.h"
#include "column/format.h"

#define ICE__SLOT_COUNT 128
#define ICE__SLOT_BYTES 32
#define ICE__NOT_IN_SLOT UINT8_MAX

typedef struct ice__slots {
    char text[ICE__SLOT_COUNT + ICE__FORMAT_ROOM / ICE__SLOT_BYTES][ICE__SLOT_BYTES];
    uint8_t
        lengths[ICE__SLOT_COUNT]; /* above ICE__SLOT_BYTES where a slot does not hold its value */
} ice__slots;

typedef struct ice__block_writer {
    /* Writes up to ICE__SLOT_COUNT rows of a flat vector, NULL or not, each after `margin` bytes (0
     * or 1) that its length does not count. Text, binary and nested values are left out. */
    void (*format)(const ice__vector *vector, size_t first, size_t count, size_t margin,
                   ice__slots *out);
} ice__block_writer;

ICE__DECLARE_FOR_ISAS(ice__block_writer, ice__block_writers);
