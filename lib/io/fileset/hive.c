/* Hive partitions: columns from folders named `key=value`. */
#include "io/fileset/set.h"

#include <ctype.h>
#include <stdlib.h>

#include "column/infer.h"
#include "column/utf8.h"

enum { MAX_KEYS = 256 };

typedef struct key {
    const char *name;
    const char **values; /* for each member; NULL for NULL */
    bool *present;
} key;

typedef struct layout {
    ice__fileset *set;
    ice__arena *scratch;
    key keys[MAX_KEYS];
    size_t count;
} layout;

ice_error *ice__check_path_text(const ice__member *member, const char *text) {
    size_t length = strlen(text);
    if (ice__utf8_valid_length(ICE__PORTABLE, text, length) == length) return NULL;
    return ice__fail(ICE_MALFORMED,
                     "the path %s is not UTF-8, which filename= and hive_partitioning= need",
                     ice__file_name(member->origin));
}

/* Undoes the %XX escapes of characters that a folder's name cannot hold. */
static char *unescape(ice__arena *arena, const char *start, const char *end) {
    char *text = ice__arena_bytes(arena, (size_t)(end - start) + 1), *out = text;
    if (!text) return NULL;
    while (start < end) {
        char escaped = 0;
        if (*start == '%' && end - start > 2 && isxdigit((unsigned char)start[1]) &&
            isxdigit((unsigned char)start[2]))
            escaped = (char)strtol((const char[]){start[1], start[2], 0}, NULL, 16);
        *out++ = (char)(escaped ? escaped : *start);
        start += escaped ? 3 : 1;
    }
    *out = 0;
    return text;
}

/* Where a path repeats a key, the deepest folder counts. */
static ice_error *note(layout *self, size_t member, const char *name, const char *value) {
    key *found = self->keys;
    while (found < self->keys + self->count && strcmp(found->name, name) != 0) found++;
    if (found == self->keys + self->count) {
        if (self->count++ == MAX_KEYS)
            return ice__fail(ICE_UNSUPPORTED,
                             "%s has more than %d partition keys; turn off hive_partitioning=",
                             self->set->request->description, MAX_KEYS);
        ICE__NEED(found->name = ice__arena_text(&self->set->source.arena, name, strlen(name)));
        ICE__NEW_ZEROED(found->values, self->scratch, self->set->member_count);
        ICE__NEW_ZEROED(found->present, self->scratch, self->set->member_count);
    }
    bool is_null = strcmp(value, "__HIVE_DEFAULT_PARTITION__") == 0 || strcmp(value, "NULL") == 0;
    found->values[member] = is_null ? NULL : value;
    found->present[member] = true;
    return NULL;
}

static ice_error *read_folders(layout *self, size_t member) {
    const char *start = ice__file_path(self->set->members[member]->origin);
    for (const char *end; (end = strchr(start, '/')) != NULL; start = end + 1) {
        const char *equals = memchr(start, '=', (size_t)(end - start));
        if (!equals || equals == start) continue;
        const char *name = unescape(self->scratch, start, equals);
        const char *value = unescape(&self->set->source.arena, equals + 1, end);
        ICE__NEED(name);
        ICE__NEED(value);
        ICE__TRY(ice__check_path_text(self->set->members[member], name));
        ICE__TRY(ice__check_path_text(self->set->members[member], value));
        ICE__TRY(note(self, member, name, value));
    }
    return NULL;
}

static bool is_everywhere(const layout *self, const key *wanted) {
    for (size_t i = 0; i < self->set->member_count; i++)
        if (!wanted->present[i] && !self->set->members[i]->part.is_empty) return false;
    return true;
}

typedef struct reading {
    bool truth;
    int64_t integer, microseconds;
    double real;
    ice__moment moment;
} reading;

static unsigned read_value(const char *text, reading *out) {
    size_t length = strlen(text);
    if (ice__parse_bool(text, length, &out->truth)) return ICE__READS_AS_BOOL;
    if (ice__parse_moment(text, length, &out->moment))
        return ice__moment_readings(&out->moment, &out->microseconds);
    ice__numeral numeral;
    if (*text == '+' || ice__scan_numeral(text, text + length, &numeral) != text + length) return 0;
    bool leading_zero = numeral.start[0] == '0' && ice__is_digit(numeral.start[1]);
    return leading_zero ? 0 : ice__numeral_readings(&numeral, &out->integer, &out->real);
}

static void store(ice__vector *vector, size_t row, const char *text) {
    reading value = {0};
    if (text) read_value(text, &value);
    vector->valid[row] = text != NULL;
    switch (vector->type->kind) {
    case ICE__BOOL: ((uint8_t *)vector->values)[row] = value.truth; break;
    case ICE__INT64: ((int64_t *)vector->values)[row] = value.integer; break;
    case ICE__FLOAT64: ((double *)vector->values)[row] = value.real; break;
    case ICE__DATE: ((int32_t *)vector->values)[row] = value.moment.days; break;
    case ICE__TIMESTAMP: ((int64_t *)vector->values)[row] = value.microseconds; break;
    default: ((ice__string *)vector->values)[row] = ice__string_from(text, text ? strlen(text) : 0);
    }
}

static ice_error *make_column(ice__fileset *set, const key *from, ice__vector *out) {
    unsigned readings = ICE__READS_AS_ANYTHING;
    for (size_t i = 0; i < set->member_count; i++)
        if (from->values[i]) readings &= read_value(from->values[i], &(reading){0});
    const ice__type *type =
        ice__type_of_readings(readings == ICE__READS_AS_ANYTHING ? 0 : readings);
    ICE__TRY(ice__vector_new(&set->source.arena, type, set->member_count, out));
    ICE__NEW(out->valid, &set->source.arena, set->member_count);
    for (size_t i = 0; i < set->member_count; i++) store(out, i, from->values[i]);
    return NULL;
}

ice_error *ice__hive_columns(ice__fileset *set, ice__arena *scratch, ice__schema *schema,
                             ice__vector **out) {
    layout self = {set, scratch};
    ice_choice choice = set->request->hive_partitioning;
    for (size_t i = 0; choice != ICE_NO && i < set->member_count; i++)
        ICE__TRY(read_folders(&self, i));

    ice__field *fields;
    ICE__NEW(fields, scratch, self.count);
    ICE__NEW(*out, scratch, self.count);
    *schema = (ice__schema){fields, 0};
    for (size_t i = 0; i < self.count; i++) {
        if (choice != ICE_YES && !is_everywhere(&self, &self.keys[i])) continue;
        ice__vector *column = &(*out)[schema->count];
        ICE__TRY(make_column(set, &self.keys[i], column));
        fields[schema->count++] = (ice__field){self.keys[i].name, column->type};
    }
    return NULL;
}
