#include "api/connection.h"
#include "base/ascii.h"

void ice__names_free(ice__names *names) {
    for (size_t i = 0; i < names->count; i++) {
        ice__free(names->entries[i].name);
        ice_release(names->entries[i].table);
    }
    ice__free(names->entries);
    *names = (ice__names){0};
}

/* Whether the name is there. `*place` is where it is, or where it belongs. */
static bool locate(const ice__names *names, const char *name, size_t *place) {
    size_t low = 0, high = names->count;
    while (low < high) {
        size_t middle = (low + high) / 2;
        if (strcmp(names->entries[middle].name, name) < 0)
            low = middle + 1;
        else
            high = middle;
    }
    *place = low;
    return low < names->count && strcmp(names->entries[low].name, name) == 0;
}

static bool locate_in_any_case(const ice__names *names, const char *name, size_t *place) {
    size_t matches = 0;
    for (size_t i = 0; i < names->count; i++) {
        if (ice__casecmp(names->entries[i].name, name) != 0) continue;
        *place = i;
        matches++;
    }
    return matches == 1;
}

ice_table *ice__find_table(ice_connection *connection, const char *name, bool any_case) {
    const ice__names *names = &connection->names;
    size_t place = 0;
    uv_mutex_lock(&connection->lock);
    bool found =
        locate(names, name, &place) || (any_case && locate_in_any_case(names, name, &place));
    ice_table *table = found ? ice_retain(names->entries[place].table) : NULL;
    uv_mutex_unlock(&connection->lock);
    return table;
}

static ice_error *check_name(const ice_connection *connection, const char *name) {
    ICE__TRY(ice__connection_check(connection));
    return name && *name ? NULL : ice__fail(ICE_INVALID, "a table's name cannot be empty");
}

static ice_error *taken(const char *name) {
    return ice__fail(ICE_INVALID, "there is already a table \"%s\": drop it, or overwrite it",
                     name);
}

ice_error *ice__check_new_name(ice_connection *connection, const char *name, bool overwrite) {
    ICE__TRY(check_name(connection, name));
    ice_table *old = overwrite ? NULL : ice__find_table(connection, name, false);
    ice_release(old);
    return old ? taken(name) : NULL;
}

/* On success `*table` is the one that had the name, or NULL. */
static ice_error *put(ice__names *names, const char *name, ice_table **table, bool overwrite) {
    size_t place = 0;
    if (!locate(names, name, &place)) {
        ICE__TRY(ICE__RESERVE(NULL, names->entries, names->capacity, names->count + 1));
        char *copy = ice__copy_text(name);
        ICE__NEED(copy);
        struct ice__named *entry = &names->entries[place];
        memmove(entry + 1, entry, (names->count++ - place) * sizeof *entry);
        *entry = (struct ice__named){copy};
    } else if (!overwrite) {
        return taken(name);
    }
    ice_table *old = names->entries[place].table;
    names->entries[place].table = *table;
    *table = old;
    return NULL;
}

ice_table *ice_create_view(ice_connection *connection, const char *name, ice_table *table,
                           bool overwrite) {
    if (table && table->error) return table;
    ice_error *error =
        table ? check_name(connection, name) : ice__fail(ICE_INVALID, "the table is NULL");
    if (!error) {
        ice_table *spare = ice_retain(table);
        uv_mutex_lock(&connection->lock);
        error = put(&connection->names, name, &spare, overwrite);
        uv_mutex_unlock(&connection->lock);
        ice_release(spare);
    }
    if (!error) return table;
    ice_release(table);
    return ice__table_failed(error);
}

#define MOST_NAMES_SHOWN 20

static ice_error *no_such_table(ice_connection *connection, const char *name) {
    const ice__names *names = &connection->names;
    ice__buffer known = {0};
    uv_mutex_lock(&connection->lock);
    for (size_t i = 0; i < ICE__MIN(names->count, MOST_NAMES_SHOWN); i++)
        ice__buffer_format(&known, "%s\"%s\"", i ? ", " : "; the connection has ",
                           names->entries[i].name);
    if (names->count > MOST_NAMES_SHOWN) ice__buffer_put(&known, " and more");
    uv_mutex_unlock(&connection->lock);
    ice_error *error =
        ice__fail(ICE_INVALID, "there is no table \"%s\"%s", name, ice__buffer_text(&known));
    ice__buffer_free(&known);
    return error;
}

ice_table *ice_named_table(ice_connection *connection, const char *name) {
    ice_error *error = check_name(connection, name);
    if (error) return ice__table_failed(error);
    ice_table *table = ice__find_table(connection, name, false);
    return table ? table : ice__table_failed(no_such_table(connection, name));
}

ice_error *ice_drop_table(ice_connection *connection, const char *name, bool force) {
    ICE__TRY(check_name(connection, name));
    ice__names *names = &connection->names;
    struct ice__named dropped = {0};
    size_t place = 0;
    uv_mutex_lock(&connection->lock);
    if (locate(names, name, &place)) {
        struct ice__named *entry = &names->entries[place];
        dropped = *entry;
        memmove(entry, entry + 1, (--names->count - place) * sizeof *entry);
    }
    uv_mutex_unlock(&connection->lock);
    if (!dropped.name && !force) return no_such_table(connection, name);
    ice__free(dropped.name);
    ice_release(dropped.table);
    return NULL;
}

ice_error *ice_list_tables(ice_connection *connection, char **out) {
    *out = NULL;
    ICE__TRY(ice__connection_check(connection));
    const ice__names *names = &connection->names;
    ice__buffer text = {0};
    uv_mutex_lock(&connection->lock);
    for (size_t i = 0; i < names->count; i++)
        ice__buffer_append(&text, names->entries[i].name, strlen(names->entries[i].name) + 1);
    uv_mutex_unlock(&connection->lock);
    return ice__give_text(NULL, &text, out);
}
