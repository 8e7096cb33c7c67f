/* Arrow arrays as vectors, without copying where the layouts agree. */
#pragma once

#include "base/isa.h"
#include "base/memo.h"
#include "column/arrow/layout.h"
#include "column/vector.h"

/* One thread's reading. Dictionaries are converted once, and kept in the arena of `dictionaries`.
 */
typedef struct ice__arrow_reader {
    ice__arena *scratch;
    ice__memo *dictionaries;
    ice__isa isa;
} ice__arrow_reader;

ICE__MUST_USE ice_error *ice__arrow_read(const ice__arrow_reader *reader, const ice__layout *layout,
                                         const struct ArrowArray *array, size_t start, size_t rows,
                                         ice__vector *out);

/* The same for just some of those rows, which saves converting the others' text. */
ICE__MUST_USE ice_error *ice__arrow_read_picked(const ice__arrow_reader *reader,
                                                const ice__layout *layout,
                                                const struct ArrowArray *array, size_t start,
                                                size_t rows, const uint32_t *picks, size_t count,
                                                ice__vector *out);

/* Checks that an array from outside has the buffers and children that its layout calls for. Its
 * contents are the producer's promise, as everywhere in the C data interface. */
ICE__MUST_USE ice_error *ice__arrow_check(const ice__layout *layout,
                                          const struct ArrowArray *array);

/* One cell's text, where it lies in the array. False if it is NULL. */
bool ice__arrow_text(const ice__layout *layout, const struct ArrowArray *array, size_t row,
                     const char **bytes, size_t *length);

float ice__float_from_half(uint16_t bits);
