/* Making files the facts of Icicle's inputs. */
#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "icicle/session.h"

const cli_option cli_fact_options[] = {
    {"input", 'i', "[NAME=]FILE",
     "the facts of an input, which by default is named after the file; a PSV file serves every "
     "declared input; may be repeated"},
    {"module", 'm', "FILE", "load a module of inputs, functions and features; may be repeated"},
    {"entity", 0, "COLUMN", "the column of entities (default: entity)"},
    {"time", 0, "COLUMN", "the column of times (default: time)"},
    {"tombstone", 0, "COLUMN", "the column that marks tombstones (default: tombstone, if any)"},
    {0},
};

static bool is_psv(const cli_facts *facts) { return strcmp(facts->format, "psv") == 0; }

/* Facts are opened more than once, so a pipe's are kept in a file that has no name. */
static int keep_pipe(cli_facts *facts) {
    bool is_standard = strcmp(facts->path, "-") == 0 || strcmp(facts->path, "/dev/stdin") == 0;
    struct stat status;
    if (!is_standard && (stat(facts->path, &status) != 0 || !S_ISFIFO(status.st_mode)))
        return CLI_OK;
    FILE *from = is_standard ? stdin : fopen(facts->path, "re");
    FILE *to = facts->copy = from ? tmpfile() : NULL;
    char block[1 << 16];
    for (size_t length; to && !ferror(from) && (length = fread(block, 1, sizeof block, from));)
        if (fwrite(block, 1, length, to) < length) break;
    bool failed = !to || fflush(to) != 0 || ferror(from) || ferror(to) ||
                  (is_standard && dup2(fileno(to), STDIN_FILENO) < 0);
    int result = failed ? cli_fail("cannot read %s: %s", facts->path, strerror(errno)) : CLI_OK;
    if (from && !is_standard) fclose(from);
    if (result) return result;
    free(facts->path);
    if (is_standard)
        facts->path = strdup("/dev/stdin");
    else if (asprintf(&facts->path, "/dev/fd/%d", fileno(to)) < 0)
        facts->path = NULL;
    return facts->path ? CLI_OK : cli_fail("out of memory");
}

/* The last part of a path, up to its first dot. */
static char *stem_of(const char *path) {
    const char *end = strchr(path, '\0');
    while (end > path && end[-1] == '/') end--;
    const char *slash = memrchr(path, '/', (size_t)(end - path)), *start = slash ? slash + 1 : path;
    return strndup(start, strcspn(start, "./"));
}

int cli_facts_parse(const cli_call *call, const char *text, cli_facts *out) {
    size_t length = strcspn(text, "=/");
    bool is_named = length && text[length] == '=';
    const char *path = is_named ? text + length + 1 : text;
    *out = (cli_facts){strdup(path), .format = cli_input_format(call, path)};
    if (!is_named && is_psv(out)) return out->path ? keep_pipe(out) : cli_fail("out of memory");
    out->input = is_named ? strndup(text, length) : stem_of(path);
    if (!out->path || !out->input) return cli_fail("out of memory");
    if (!is_named && (!*out->input || strpbrk(out->input, "*?[") || strcmp(path, "-") == 0))
        return cli_fail("name the input that these facts are for: NAME=%s", path);
    return keep_pipe(out);
}

void cli_facts_free(cli_facts *facts) {
    free(facts->path);
    free(facts->input);
    if (facts->copy) fclose(facts->copy);
}

bool cli_facts_collide(const cli_facts *a, const cli_facts *b) {
    return a->input && b->input ? strcmp(a->input, b->input) == 0 : a->input == b->input;
}

/* ---- PSV ------------------------------------------------------------------------------------- */

/* Copies the names of the declared inputs, since binding one may move them. */
static int list_declared(ice_dictionary *dictionary, char **names) {
    for (size_t i = 0; i < ice_dictionary_count(dictionary, ICE_INPUTS); i++) {
        const char *name = ice_dictionary_name(dictionary, ICE_INPUTS, i);
        char *type = NULL;
        if (cli_check(ice_dictionary_storage(dictionary, name, &type))) return CLI_FAILED;
        bool failed = type && !(*names++ = strdup(name));
        ice_free(type);
        if (failed) return cli_fail("out of memory");
    }
    return CLI_OK;
}

static int bind_psv_input(cli_session *session, const char *path, const char *input,
                          const char *const *declared) {
    char *type = NULL;
    if (cli_check(ice_dictionary_storage(session->dictionary, input, &type))) return CLI_FAILED;
    if (!type)
        return cli_fail("%s is PSV, which has no types: declare the input %s in a module. If the "
                        "file has a header, pass --input-format csv",
                        path, input);
    ice_file_options files = {.hive_partitioning = ICE_NO,
                              .append_only = cli_flag(session->call, "append-only")};
    ice_psv_options options = {
        sizeof options, input, type, declared, cli_value(session->call, "encoding"), &files};
    ice_table *table = ice_read_psv(session->call->connection, path, &options);
    ice_free(type);
    return cli_check(ice_dictionary_bind(session->dictionary, input, table, NULL));
}

static int bind_psv(cli_session *session, const cli_facts *facts) {
    char **names = calloc(ice_dictionary_count(session->dictionary, ICE_INPUTS) + 1, sizeof *names);
    if (!names) return cli_fail("out of memory");
    const char *const *declared = (const char *const *)names;
    int status = list_declared(session->dictionary, names);
    if (!status && facts->input)
        status = bind_psv_input(session, facts->path, facts->input, declared);
    for (char **name = names; !status && !facts->input && *name; name++)
        status = bind_psv_input(session, facts->path, *name, declared);
    for (char **name = names; *name; name++) free(*name);
    free((void *)names);
    return status;
}

/* ---- CSV ------------------------------------------------------------------------------------- */

/* NULL if the table has no such column. */
static const char *type_of(const ice_table *table, const char *column) {
    for (size_t i = 0; i < ice_column_count(table); i++)
        if (strcmp(ice_column_name(table, i), column) == 0) return ice_column_type_name(table, i);
    return NULL;
}

/* A table with the value columns that a module has declared for an input, or NULL. */
static int declared_columns(const cli_session *session, const char *input, ice_table **out) {
    char *type = NULL;
    if (cli_check(ice_dictionary_storage(session->dictionary, input, &type))) return CLI_FAILED;
    if (!type) return CLI_OK;
    *out = ice_as_table(session->call->connection, ice_as("value", ice_cast(ice_null(), type)));
    if (strncmp(type, "struct", 6) == 0) *out = ice_verb("unpack", *out, NULL, ice_col("value"));
    ice_free(type);
    return cli_check_table(*out);
}

static bool is_plain(const char *type) {
    return strcmp(type, "int64") == 0 || strcmp(type, "float64") == 0 ||
           strcmp(type, "boolean") == 0;
}

/* The CSV reader's types are not quite Icicle's. An entity is text whatever it looks like, and so
 * is a declared String. Without a declaration a date is a String, and a tombstone's cells have no
 * say in the types, which the dictionary then finds from the text. Lists the columns to read as
 * text. */
static size_t list_texts(const ice_table *table, const ice_table *declared,
                         ice_facts_options *options, const char **out) {
    const char *tombstone = options->tombstone ? options->tombstone : "tombstone";
    bool has_tombstones = type_of(table, tombstone);
    options->parse_text = !declared && has_tombstones;
    size_t count = 0;
    for (size_t i = 0; i < ice_column_count(table); i++) {
        const char *name = ice_column_name(table, i), *type = ice_column_type_name(table, i);
        const char *wanted = declared ? type_of(declared, name) : NULL;
        bool is_value = strcmp(name, options->time) != 0 && strcmp(name, tombstone) != 0;
        bool is_text = strcmp(name, options->entity) == 0 ||
                       (is_value && (declared ? wanted && strcmp(wanted, "string") == 0
                                              : has_tombstones || !is_plain(type)));
        if (is_text) out[count++] = name;
    }
    return count;
}

/* Opens the file again, with those columns as text. */
static int retype(const cli_session *session, const cli_facts *facts, ice_facts_options *options,
                  ice_table **table) {
    ice_table *declared = NULL, *guessed = *table;
    const char **texts = calloc(ice_column_count(guessed) + 1, sizeof *texts);
    int status =
        texts ? declared_columns(session, facts->input, &declared) : cli_fail("out of memory");
    if (!status && list_texts(guessed, declared, options, texts)) {
        status = cli_open_with_texts(session->call, facts->path, facts->format,
                                     &(cli_texts){texts, .empty_is_null = !declared}, table);
        ice_release(guessed);
    }
    ice_release(declared);
    free((void *)texts);
    return status;
}

static int bind_table(cli_session *session, const cli_facts *facts, bool needs_types) {
    const cli_call *call = session->call;
    const char *entity = cli_value(call, "entity"), *time = cli_value(call, "time");
    ice_facts_options options = {sizeof options, entity ? entity : "entity", time ? time : "time",
                                 cli_value(call, "tombstone")};
    ice_table *table = NULL;
    int status = cli_open_with_texts(call, facts->path, facts->format, NULL, &table);
    if (!status && needs_types && cli_is_delimited(facts->format))
        status = retype(session, facts, &options, &table);
    if (!status)
        return cli_check(ice_dictionary_bind(session->dictionary, facts->input, table, &options));
    ice_release(table);
    return status;
}

int cli_facts_bind(cli_session *session, const cli_facts *facts) {
    return is_psv(facts) ? bind_psv(session, facts) : bind_table(session, facts, true);
}

int cli_facts_announce(cli_session *session, const cli_facts *facts, size_t count) {
    int status = CLI_OK;
    for (size_t i = 0; !status && i < count; i++)
        if (!is_psv(&facts[i])) status = bind_table(session, &facts[i], false);
    return status;
}
