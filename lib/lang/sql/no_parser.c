/* Stands in for parser.c in a build without libpg_query. */
#include "lang/sql/parser.h"

ice_error *ice__sql_run_parser(ice__arena *arena, const char *text, size_t token_count,
                               ice__sql_parsed *out) {
    (void)arena, (void)text, (void)token_count, (void)out;
    return ice__fail(ICE_UNSUPPORTED, "this build of Icefold has no SQL");
}
