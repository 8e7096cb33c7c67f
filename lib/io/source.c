#include "io/source.h"

ice__source *ice__source_new(const ice__source_class *methods, size_t size) {
    ice__source *source = ice__alloc_zeroed(NULL, 1, size);
    if (!source) return NULL;
    source->methods = methods;
    source->references = 1;
    return source;
}

ice__source *ice__source_retain(ice__source *source) {
    source->references++;
    return source;
}

void ice__source_release(ice__source *source) {
    if (!source || --source->references) return;
    ice__arena_free(&source->arena);
    ice__free(source);
}

static void release(void *source) { ice__source_release(source); }

ice_error *ice__source_release_with(ice__arena *arena, ice__source *source) {
    return ice__arena_defer(arena, release, source);
}
