/* Runs libpg_query, which is not made for living in someone else's process. It prints and exits if
 * malloc fails, takes a pthread key for each thread and never gives it back, and writes its tree by
 * a recursion that only the length of the text bounds.
 *
 * So meson.build links a private copy whose calls of those functions come here, and each statement
 * gets a thread with a stack to fit. All of the parser's state is then in that thread and an arena,
 * and when memory runs out it is simply left behind. */
#include "lang/sql/parser.h"

#include <setjmp.h>
#include <uv.h>

#pragma GCC visibility push(hidden)
#define pg_query_parse ice__pg_query_parse
#include <pg_query.h>
#pragma GCC visibility pop

/* Generous: a level of the tree takes a token at least. Pages that are not touched cost nothing. */
#define BASE_STACK_BYTES ((size_t)512 << 10)
#define STACK_BYTES_A_TOKEN 256

/* Before each block: its size, and room to keep it aligned. */
#define HEADER_BYTES 16

typedef struct job {
    ice__arena *arena;
    const char *text;
    jmp_buf out_of_memory;
    PgQueryParseResult result;
} job;

static _Thread_local job *current;

void *ice__pg_malloc(size_t size);
void *ice__pg_realloc(void *block, size_t size);
char *ice__pg_strdup(const char *text);
void ice__pg_free(void *block);
int ice__pg_pthread_key_create(pthread_key_t *key, void (*destructor)(void *));
int ice__pg_pthread_setspecific(pthread_key_t key, const void *value);

void *ice__pg_malloc(size_t size) {
    char *block = ice__arena_alloc(current->arena, 1, HEADER_BYTES + size);
    if (!block) longjmp(current->out_of_memory, 1);
    memcpy(block, &size, sizeof size);
    return block + HEADER_BYTES;
}

void *ice__pg_realloc(void *block, size_t size) {
    void *larger = ice__pg_malloc(size);
    if (block) memcpy(larger, block, ICE__MIN(size, ice__load_u64((char *)block - HEADER_BYTES)));
    return larger;
}

char *ice__pg_strdup(const char *text) {
    size_t size = strlen(text) + 1;
    return memcpy(ice__pg_malloc(size), text, size);
}

void ice__pg_free(void *block) { (void)block; }

/* The key is only for freeing the parser's memory when a thread ends. */
int ice__pg_pthread_key_create(pthread_key_t *key, void (*destructor)(void *)) {
    (void)key, (void)destructor;
    return 0;
}

int ice__pg_pthread_setspecific(pthread_key_t key, const void *value) {
    (void)key, (void)value;
    return 0;
}

static void parse(void *argument) {
    current = argument;
    if (setjmp(current->out_of_memory) == 0) current->result = pg_query_parse(current->text);
}

ice_error *ice__sql_run_parser(ice__arena *arena, const char *text, size_t token_count,
                               ice__sql_parsed *out) {
    job self = {arena, text};
    uv_thread_t thread;
    uv_thread_options_t options = {UV_THREAD_HAS_STACK_SIZE,
                                   BASE_STACK_BYTES + token_count * STACK_BYTES_A_TOKEN};
    int failure = uv_thread_create_ex(&thread, &options, parse, &self);
    if (failure)
        return ice__fail(ICE_MEMORY, "out of memory for the parser's thread: %s",
                         uv_strerror(failure));
    uv_thread_join(&thread);
    const PgQueryError *error = self.result.error;
    *out = error ? (ice__sql_parsed){NULL, error->message, (size_t)error->cursorpos}
                 : (ice__sql_parsed){self.result.parse_tree};
    ICE__NEED(out->json ? out->json : out->message);
    return NULL;
}
