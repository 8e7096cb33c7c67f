/* Numbers distinct keys from 0 as they appear, on one thread; only a hash collision can swap two
 * that are new in one batch. NULL is a key like any other. It picks its index from the keys that it
 * meets, and changes it when they outgrow it. */
#pragma once

#include "base/run.h"
#include "column/vector.h"

typedef struct ice__grouper ice__grouper;

/* `keys` must outlive the grouper. With no keys there is one group, once there is a row. */
ICE__MUST_USE ice_error *ice__grouper_create(const ice__run *run, ice__schema keys,
                                             ice__grouper **out);
void ice__grouper_destroy(ice__grouper *self); /* NULL is fine */

/* Forgets the groups, keeps the memory, and prepares for about `expected` groups (0 if unknown). */
void ice__grouper_clear(ice__grouper *self, size_t expected);

/* Gives each row's group, adding those that are new. Any number of rows; keys may have picks. */
ICE__MUST_USE ice_error *ice__grouper_assign(ice__grouper *self, ice__arena *scratch,
                                             const ice__vector *keys, size_t rows,
                                             uint32_t *groups);

/* The keys: row g is group g. Valid until the next assign. */
const ice__batch *ice__grouper_keys(const ice__grouper *self);
size_t ice__grouper_bytes(const ice__grouper *self);
/* Whether keys index an array, which is much cheaper than a hash table. */
bool ice__grouper_is_direct(const ice__grouper *self);
/* Whether there is one key, an integer, which has never fallen from one row to the next. */
bool ice__grouper_is_rising(const ice__grouper *self);
