/* A table's manifest: its columns, its objects, and how it came to be. */
#pragma once

#include "image/manifest.h"
#include "image/objects/object.h"

/* What a built table is known by. Committed tables have zeros. */
typedef struct ice__derivation {
    ice__hash recipe;
    ice__hash *inputs;
    size_t input_count;
} ice__derivation;

typedef struct ice__stored_table {
    ice__hash hash;
    ice__schema schema;
    const char **type_names; /* as the manifest spells them, which is what is hashed */
    uint64_t rows;
    bool is_ordered;
    ice__digest sum;
    ice__objects objects;
    ice__derivation derivation;
} ice__stored_table;

/* Copies a schema into a table. Fails unless a manifest can say it. */
ICE__MUST_USE ice_error *ice__table_set_schema(ice__arena *arena, ice__schema schema,
                                               ice__stored_table *out);

ice__hash ice__columns_hash(const ice__stored_table *table);
/* Equal for tables with the same columns and rows. It is the hash of a committed table. */
ice__hash ice__content_hash(const ice__stored_table *table);
/* A built table's hash is this, followed by the hashes of its inputs. */
ice__hasher ice__derivation_begin(const ice__hash *recipe);

/* Pins the table, and gives it or NULL. */
ICE__MUST_USE ice_error *ice__table_find(ice__store *store, const ice__hash *hash,
                                         const ice__stored_table **out);
/* The same for a table that an image names, so that its absence is damage. */
ICE__MUST_USE ice_error *ice__table_load(ice__store *store, const ice__hash *hash,
                                         const ice__stored_table **out);
/* The same, but gives NULL for a table that is damaged; with `reads_all`, in any of its bytes. */
ICE__MUST_USE ice_error *ice__table_find_sound(ice__store *store, const ice__hash *hash,
                                               bool reads_all, const ice__stored_table **out);

/* Publishes the drafts of its objects, unless that is NULL, and then its manifest. If the store has
 * a sound table of that hash, that one stays. Gives whichever stands. */
ICE__MUST_USE ice_error *ice__table_publish(ice__store *store, const ice__stored_table *table,
                                            const size_t *drafts, const ice__stored_table **out);
