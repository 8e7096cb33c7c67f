/* Readers whose options arrive as literals, as in SQL's read_csv and a Splitfile's MOUNT. */
#pragma once

#include "icefold.h"

/* `function` is read_csv, read_json or read_parquet, or "read" to go by the path's ending.
 * `arguments` lists paths and options (docs/sql.md); a mapping such as `types` lists options too.
 */
ice_table *ice__read_by_name(ice_connection *connection, const char *function,
                             const ice_expr *arguments);
