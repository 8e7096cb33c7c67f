/* Plans that leave the process: as JSON, or for another engine to run. */
#pragma once

#include "api/connection.h"

struct cJSON;

/* Has a leaf that the reader of `format`, such as "csv", has just opened remember how, as JSON in
 * its `arguments`. Takes over the leaf and gives it back, or a failed table. */
ice_table *ice__note_reader(ice_table *leaf, const char *format, const char *path,
                            const void *options);
/* Opens files as that JSON says. */
ice_table *ice__open_reader(ice_connection *connection, const struct cJSON *reader);

/* Takes over a table. Gives its rows if another engine runs it, and otherwise the table itself. */
ice_table *ice__delegated(ice_table *table);

/* The verb of ice_plan_part. */
extern const ice__verb ice__plan_part_verb;
