/* Expands folders and globs. glob(3) has no `**` and sorts by locale, so this walks by itself. */
#include "io/fileset/paths.h"

#include <dirent.h>
#include <errno.h>
#include <fnmatch.h>
#include <limits.h>
#include <locale.h>
#include <stdlib.h>

#include "base/ascii.h"
#include "io/bytes/compression.h"
#include "io/bytes/kinds.h"

typedef struct walker {
    ice__worker *worker;
    ice__arena *arena;
    const ice__format *format;
    bool whole_folder; /* rather than a glob */
    ice__location *found;
    size_t count, capacity;
    locale_t utf8;
} walker;

/* The folders that lead to one, by which a loop of symbolic links is known. */
typedef struct trail {
    const struct trail *parent;
    dev_t device;
    ino_t inode;
} trail;

/* Gives the kind of file at a path, or 0 if there is none. A path that cannot be looked at is an
 * error, since taking it for absent would lose its rows. */
static ice_error *look_at(const char *path, mode_t *kind) {
    struct stat status;
    bool found = stat(path, &status) == 0;
    *kind = found ? status.st_mode & S_IFMT : 0;
    if (found || errno == ENOENT || errno == ENOTDIR || errno == ENAMETOOLONG || errno == ELOOP)
        return NULL;
    return ice__fail_system(errno, "cannot open %s", path);
}

ice_error *ice__root_make(ice__arena *arena, const char *path, ice__root *out) {
    if (!path || !*path) return ice__fail(ICE_INVALID, "the path to read is empty");
    const char *copy = ice__arena_text(arena, path, strlen(path));
    ICE__NEED(copy);
    *out = (ice__root){{copy, copy}, .is_single = true};
    if (ice__is_url(path)) {
        ICE__NEED(out->location.name = ice__public_url(arena, path));
        return NULL;
    }
    size_t scheme = strspn(path, "abcdefghijklmnopqrstuvwxyz0123456789+");
    if (scheme && strncmp(path + scheme, "://", 3) == 0)
        return ice__fail(ICE_UNSUPPORTED, "cannot read %.*s:// URLs, only http:// and https://",
                         (int)scheme, path);
    if (strlen(path) >= PATH_MAX) return ice__fail_system(ENAMETOOLONG, "cannot open %.60s", path);
    ICE__TRY(ice__absolute_path(arena, path, &out->location.path));
    mode_t kind = 0;
    ICE__TRY(look_at(path, &kind));
    out->is_single = kind && !S_ISREG(kind) && !S_ISDIR(kind);
    return NULL;
}

static ice_error *add(walker *self, ice__location location) {
    ICE__TRY(ICE__RESERVE(NULL, self->found, self->capacity, self->count + 1));
    self->found[self->count++] = location;
    return NULL;
}

static bool has_ending(const ice__format *format, const char *name) {
    size_t length = strlen(name);
    if (format->is_text) ice__compression_of(name, &length);
    for (const char *const *ending = format->endings; *ending; ending++) {
        size_t tail = strlen(*ending);
        if (length > tail && ice__ncasecmp(name + length - tail, *ending, tail) == 0) return true;
    }
    return false;
}

static ice_error *walk(walker *self, const char *folder, const char *pattern, const trail *above);

/* `step` is the part of `pattern` before its first slash, and `rest` the part after. */
typedef struct split_pattern {
    const char *whole, *step, *rest;
    bool any_depth;
} split_pattern;

/* Whatever the host's locale, `?` is one character of UTF-8 and a range goes by code points. */
static bool matches(walker *self, const char *pattern, const char *name) {
    if (!self->utf8) self->utf8 = newlocale(LC_CTYPE_MASK, "C.UTF-8", (locale_t)0);
    locale_t hosts = uselocale(self->utf8);
    bool found = fnmatch(pattern, name, FNM_PERIOD) == 0;
    uselocale(hosts);
    return found;
}

static ice_error *visit(walker *self, const char *folder, const struct dirent *entry,
                        const split_pattern *pattern, const trail *here) {
    const char *name = entry->d_name;
    if (strcmp(name, ".") == 0 || strcmp(name, "..") == 0) return NULL;
    /* Writers keep markers and unfinished work under such names: _SUCCESS, _temporary. */
    if (self->whole_folder && name[0] == '_' && !strchr(name, '=')) return NULL;
    if (!matches(self, pattern->step, name)) return NULL;

    const char *path = ice__arena_format(self->arena, "%s/%s", folder, name);
    ICE__NEED(path);
    mode_t kind = DTTOIF(entry->d_type);
    if (entry->d_type == DT_LNK || entry->d_type == DT_UNKNOWN) ICE__TRY(look_at(path, &kind));
    if (S_ISDIR(kind)) {
        const char *below = pattern->any_depth ? pattern->whole : pattern->rest;
        return *below ? walk(self, path, below, here) : NULL;
    }
    if (*pattern->rest || (self->whole_folder && !has_ending(self->format, name))) return NULL;
    return add(self, (ice__location){path, path});
}

static ice_error *visit_all(walker *self, const char *folder, DIR *entries,
                            const split_pattern *pattern, const trail *above) {
    struct stat status;
    if (fstat(dirfd(entries), &status) != 0)
        return ice__fail_system(errno, "cannot list %s", folder);
    for (const trail *step = above; step; step = step->parent)
        if (step->device == status.st_dev && step->inode == status.st_ino) return NULL;
    trail here = {above, status.st_dev, status.st_ino};
    for (;;) {
        errno = 0;
        const struct dirent *entry = readdir(entries);
        if (!entry) return errno ? ice__fail_system(errno, "cannot list %s", folder) : NULL;
        ICE__TRY(visit(self, folder, entry, pattern, pattern->any_depth ? &here : above));
    }
}

/* `folder` has no slash at its end, so the root is "". */
static ice_error *walk(walker *self, const char *folder, const char *pattern, const trail *above) {
    ICE__TRY(ice__poll(self->worker));
    pattern += strspn(pattern, "/");
    size_t length = strcspn(pattern, "/");
    split_pattern split = {pattern, ice__arena_text(self->arena, pattern, length),
                           pattern + length + strspn(pattern + length, "/")};
    ICE__NEED(split.step);
    split.any_depth = strcmp(split.step, "**") == 0;
    if (split.any_depth && *split.rest) ICE__TRY(walk(self, folder, split.rest, NULL));

    /* A name that exists is itself, whatever its characters. */
    const char *literal = ice__arena_format(self->arena, "%s/%s", folder, split.step);
    ICE__NEED(literal);
    mode_t kind = 0;
    if (!split.any_depth) ICE__TRY(look_at(literal, &kind));
    if (S_ISDIR(kind)) return *split.rest ? walk(self, literal, split.rest, above) : NULL;
    if (kind) return *split.rest ? NULL : add(self, (ice__location){literal, literal});
    if (!strpbrk(split.step, "*?[\\")) return NULL;

    DIR *entries = opendir(*folder ? folder : "/");
    if (!entries) return errno == ENOENT ? NULL : ice__fail_system(errno, "cannot list %s", folder);
    ice_error *error = visit_all(self, folder, entries, &split, above);
    closedir(entries);
    return error;
}

static int compare_paths(const void *a, const void *b) {
    return strcmp(((const ice__location *)a)->path, ((const ice__location *)b)->path);
}

/* Sorts a root's files, drops those that two `**` found twice, and names them as the root is. */
static void arrange(walker *self, size_t first, const ice__location *root) {
    qsort(self->found + first, self->count - first, sizeof *self->found, compare_paths);
    size_t shared = 0, path_length = strlen(root->path), name_length = strlen(root->name);
    while (shared < ICE__MIN(path_length, name_length) &&
           root->path[path_length - 1 - shared] == root->name[name_length - 1 - shared])
        shared++;
    size_t added = path_length - shared, kept = first;
    for (size_t i = first; i < self->count; i++) {
        const char *path = self->found[i].path;
        if (kept > first && strcmp(path, self->found[kept - 1].path) == 0) continue;
        bool relative = root->name[0] != '/' && strncmp(path, root->path, added) == 0;
        const char *name = relative ? path + added + (path[added] == '/') : path;
        self->found[kept++] = (ice__location){path, name};
    }
    self->count = kept;
}

static ice_error *expand(walker *self, const ice__root *root) {
    const ice__location *location = &root->location;
    mode_t kind = S_IFREG;
    if (!root->is_single) ICE__TRY(look_at(location->path, &kind));
    bool exists = kind != 0;
    if (exists && !S_ISDIR(kind)) return add(self, *location);
    if (!exists && !strpbrk(location->name, "*?["))
        return ice__fail_system(errno, "cannot open %s", location->name);

    size_t first = self->count;
    self->whole_folder = exists;
    const char *pattern = ice__arena_format(self->arena, exists ? "%s/**" : "%s", location->path);
    ICE__NEED(pattern);
    ICE__TRY(walk(self, "", pattern, NULL));
    if (self->count > first) {
        arrange(self, first, location);
        return NULL;
    }
    if (!exists) return ice__fail(ICE_IO, "no file matches %s", location->name);
    return ice__fail(ICE_IO, "the folder %s has no %s file; a glob reads files of any name",
                     location->name, self->format->endings[0]);
}

ice_error *ice__roots_expand(ice__worker *worker, ice__arena *arena, const ice__format *format,
                             const ice__root *roots, size_t root_count, ice__location **out,
                             size_t *count) {
    walker self = {worker, arena, format};
    ice_error *error = NULL;
    for (size_t i = 0; i < root_count && !error; i++) error = expand(&self, &roots[i]);
    if (self.utf8) freelocale(self.utf8);
    *count = self.count;
    *out = ice__arena_copy(arena, self.found, self.count, sizeof *self.found);
    ice__free(self.found);
    return error || *out ? error : ice__out_of_memory();
}
