#include "io/memory_lend.h"

static bool layouts_agree(const ice__layout *given, const ice__layout *own) {
    /* Producers differ on how many buffers an array of bare NULLs has. */
    if (given->encoding != own->encoding || given->encoding == ICE__ARROW_NULLS ||
        given->width != own->width || given->multiplier != own->multiplier ||
        given->divisor != own->divisor)
        return false;
    for (size_t i = 0; i < own->type->children.count; i++) {
        if (!layouts_agree(&given->children[i], &own->children[i])) return false;
    }
    return true;
}

/* Not every consumer takes a slice of a struct array for a batch. */
static bool is_whole(const struct ArrowArray *batch) {
    for (int64_t i = 0; i < batch->n_children; i++) {
        if (batch->children[i]->length != batch->length) return false;
    }
    return batch->offset == 0;
}

bool ice__memory_can_lend(const ice__memory_source *source) {
    if (source->layout.built_here) return false;
    ice__arena arena = {0};
    ice__layout own;
    ice_error *error = ice__layout_of_type(&arena, source->layout.type, &own);
    bool can = !error && layouts_agree(&source->layout, &own);
    ice_error_free(error);
    ice__arena_free(&arena);
    for (size_t i = 0; can && i < source->chunks.count; i++)
        can = is_whole(&source->chunks.items[i].chunk->array);
    return can;
}

static void give_back(struct ArrowArray *array) {
    /* A consumer may have moved some children away, so each holds the source itself. */
    for (int64_t i = 0; i < array->n_children; i++) {
        if (array->children[i]->release) array->children[i]->release(array->children[i]);
    }
    ice__free(array->children);
    ice__source_release(array->private_data);
    array->release = NULL;
}

/* Release `out` even if this fails. */
static ice_error *lend(ice__source *source, const struct ArrowArray *array,
                       struct ArrowArray *out) {
    *out = (struct ArrowArray){.length = array->length,
                               .null_count = array->null_count,
                               .offset = array->offset,
                               .n_buffers = array->n_buffers,
                               .buffers = array->buffers,
                               .release = give_back,
                               .private_data = ice__source_retain(source)};
    size_t count = (size_t)array->n_children;
    if (!count) return NULL;
    ICE__NEED(out->children = ice__alloc_zeroed(NULL, count, sizeof(void *) + sizeof *out));
    for (size_t i = 0; i < count; i++) {
        out->children[out->n_children++] = (struct ArrowArray *)(out->children + count) + i;
        ICE__TRY(lend(source, array->children[i], out->children[i]));
    }
    return NULL;
}

ice_error *ice__memory_lend(const ice__memory_source *source, size_t chunk,
                            struct ArrowArray *out) {
    ice_error *error =
        lend((ice__source *)&source->source, &source->chunks.items[chunk].chunk->array, out);
    if (error) out->release(out);
    return error;
}
