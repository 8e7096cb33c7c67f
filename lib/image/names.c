#include "image/names.h"

#include "column/utf8.h"
#include "image/hash.h"

#define MAX_PART_BYTES 64
#define MAX_NAME_BYTES 200

static bool is_utf8(const char *text) {
    return ice__utf8_valid_length(ICE__PORTABLE, text, strlen(text)) == strlen(text);
}

ice_error *ice__check_utf8(const char *text, const char *what) {
    return is_utf8(text) ? NULL : ice__fail(ICE_INVALID, "%s is not UTF-8", what);
}

static bool is_printable(const char *text) {
    for (const char *c = text; *c; c++)
        if ((unsigned char)*c < ' ' || *c == 0x7F) return false;
    return is_utf8(text);
}

static ice_error *bad_name(const char *name, const char *what, const char *rule) {
    if (!name) return ice__fail(ICE_INVALID, "the name of a %s is NULL", what);
    if (strlen(name) > MAX_NAME_BYTES || !is_printable(name))
        return ice__fail(ICE_INVALID, "the name of a %s is at most %d bytes of printable UTF-8",
                         what, MAX_NAME_BYTES);
    return ice__fail(ICE_INVALID, "\"%s\" cannot name a %s: %s", name, what, rule);
}

/* Gives the end of one part of a repository's name, or NULL. */
static const char *skip_part(const char *text) {
    size_t length = strspn(text, "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz"
                                 "0123456789_-");
    return length && length <= MAX_PART_BYTES ? text + length : NULL;
}

ice_error *ice__check_repository_name(const char *name) {
    const char *end = name ? skip_part(name) : NULL;
    if (end && *end == '/') end = skip_part(end + 1);
    if (end && !*end) return NULL;
    return bad_name(name, "repository",
                    "use NAME or NAMESPACE/NAME, each of 1 to 64 letters, digits, _ and -");
}

/* Users will put such names in paths, as an export does. */
static bool is_harmless(const char *name) {
    return name && *name && strlen(name) <= MAX_NAME_BYTES && is_printable(name) && *name != '.' &&
           *name != '/' && !strchr(name, '\\');
}

bool ice__means_latest(const char *ref) {
    return strcmp(ref, "latest") == 0 || strcmp(ref, "HEAD") == 0;
}

ice_error *ice__check_tag_name(const char *name) {
    if (!is_harmless(name) || strchr(name, ' ') || strstr(name, ".."))
        return bad_name(name, "tag", "it may not start with . or /, or hold a space, \\ or ..");
    if (ice__means_latest(name)) return bad_name(name, "tag", "`checkout` moves that ref");
    return ice__is_hex(name, ICE__HASH_DIGITS) ? bad_name(name, "tag", "it is a hash") : NULL;
}

ice_error *ice__check_table_name(const char *name) {
    if (is_harmless(name) && !strchr(name, '/')) return NULL;
    return bad_name(name, "table", "it may not be empty, start with a dot, or hold / or \\");
}

ice_error *ice__spec_parse(ice__arena *arena, const char *text, ice__spec *out) {
    if (!text) return ice__fail(ICE_INVALID, "the image is NULL");
    size_t length = strcspn(text, ":");
    *out =
        (ice__spec){ice__arena_text(arena, text, length), text[length] ? text + length + 1 : NULL};
    ICE__NEED(out->repository);
    ICE__TRY(ice__check_repository_name(out->repository));
    if (!out->ref || (*out->ref && is_printable(out->ref))) return NULL;
    return ice__fail(ICE_INVALID, "\"%s:\" must be followed by a tag or a hash", out->repository);
}
