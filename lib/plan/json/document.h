/* Building JSON with cJSON. A failed allocation sticks, so a writer checks once, at the end. */
#pragma once

#include <cjson/cJSON.h>

#include "plan/table.h"

/* Start with ice__document_start. */
typedef struct ice__document {
    cJSON *root;
    bool failed;
} ice__document;

ice__document ice__document_start(void);
/* Adds the text to `out`, and frees the document. */
ICE__MUST_USE ice_error *ice__document_finish(ice__document *self, ice__buffer *out);

/* Moves `item` into an object or, if `key` is NULL, an array, and gives it back. NULL on failure,
 * which these functions all accept as a parent. */
cJSON *ice__put(ice__document *self, cJSON *parent, const char *key, cJSON *item);

static inline cJSON *ice__put_object(ice__document *self, cJSON *parent, const char *key) {
    return ice__put(self, parent, key, cJSON_CreateObject());
}
static inline cJSON *ice__put_array(ice__document *self, cJSON *parent, const char *key) {
    return ice__put(self, parent, key, cJSON_CreateArray());
}
static inline void ice__put_text(ice__document *self, cJSON *parent, const char *key,
                                 const char *text) {
    ice__put(self, parent, key, cJSON_CreateString(text));
}
static inline void ice__put_count(ice__document *self, cJSON *parent, const char *key,
                                  size_t count) {
    ice__put(self, parent, key, cJSON_CreateNumber((double)count));
}
/* A flag that is false is left out. */
static inline void ice__put_flag(ice__document *self, cJSON *parent, const char *key, bool flag) {
    if (flag) ice__put(self, parent, key, cJSON_CreateTrue());
}

void ice__put_type(ice__document *self, cJSON *parent, const char *key, const ice__type *type);
void ice__put_columns(ice__document *self, cJSON *parent, ice__schema schema);
/* Numbers are written as text, since readers of JSON take them for doubles. */
void ice__put_cell(ice__document *self, cJSON *parent, const char *key, const ice__vector *vector,
                   size_t row);
/* Adds an item of "sources", and gives it. */
cJSON *ice__put_source(ice__document *self, cJSON *sources, const ice_table *leaf,
                       const ice__source *source);

static inline const cJSON *ice__member_of(const cJSON *object, const char *key) {
    return cJSON_IsObject(object) ? cJSON_GetObjectItemCaseSensitive(object, key) : NULL;
}
/* NULL unless the member is a string. */
static inline const char *ice__text_of(const cJSON *object, const char *key) {
    return cJSON_GetStringValue(ice__member_of(object, key));
}
/* Whether the item is a whole number below `bound`. */
bool ice__read_count(const cJSON *item, size_t bound, size_t *out);
/* Reads what ice__put_cell wrote for text or binary. */
ICE__MUST_USE ice_error *ice__read_bytes(const cJSON *item, ice__buffer *out);
