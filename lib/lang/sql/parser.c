/* Runs libpg_query, each time on a thread of its own. Its state is thread-local and cannot be set
 * up twice, and it writes its tree by a recursion that nothing but the length of the text bounds.
 */
#include "lang/sql/parser.h"

#include <pg_query.h>
#include <stdlib.h>
#include <uv.h>

/* Generous: a level of the tree takes a token at least. The stack's pages are not touched. */
#define BASE_BYTES ((size_t)512 << 10)
#define STACK_BYTES_A_TOKEN 256
#define HEAP_BYTES_A_TOKEN 1024
#define HEAP_BYTES_A_CHARACTER 24

/* pg_query_init is these three, and then a new pthread key for each thread, which it never deletes:
 * a process would run out of keys after a thousand statements. */
/* NOLINTBEGIN(readability-identifier-naming) */
extern _Thread_local int pg_query_initialized;
void MemoryContextInit(void);
void SetDatabaseEncoding(int encoding);
/* NOLINTEND(readability-identifier-naming) */
#define PG_UTF8 6

typedef struct job {
    const char *text;
    size_t heap_bytes;
    PgQueryParseResult result;
} job;

static void parse(void *argument) {
    job *self = argument;
    /* The parser ends the process if malloc fails, so it only starts if there is room for it. */
    void *volatile room = malloc(self->heap_bytes);
    if (!room) return;
    free(room);
    pg_query_initialized = 1;
    MemoryContextInit();
    SetDatabaseEncoding(PG_UTF8);
    self->result = pg_query_parse(self->text);
    pg_query_exit();
}

static void free_result(void *self) { pg_query_free_parse_result(((job *)self)->result); }

ice_error *ice__sql_run_parser(ice__arena *arena, const char *text, size_t token_count,
                               ice__sql_parsed *out) {
    job *self = NULL;
    ICE__NEW(self, arena, 1);
    *self = (job){text, BASE_BYTES + token_count * HEAP_BYTES_A_TOKEN +
                            strlen(text) * HEAP_BYTES_A_CHARACTER};
    uv_thread_t thread;
    uv_thread_options_t options = {UV_THREAD_HAS_STACK_SIZE,
                                   BASE_BYTES + token_count * STACK_BYTES_A_TOKEN};
    int failure = uv_thread_create_ex(&thread, &options, parse, self);
    if (failure)
        return ice__fail(ICE_MEMORY, "cannot start the parser's thread: %s", uv_strerror(failure));
    uv_thread_join(&thread);
    ICE__TRY(ice__arena_defer(arena, free_result, self));
    const PgQueryError *error = self->result.error;
    *out = error ? (ice__sql_parsed){NULL, error->message, (size_t)error->cursorpos}
                 : (ice__sql_parsed){self->result.parse_tree};
    ICE__NEED(out->json ? out->json : out->message);
    return NULL;
}
