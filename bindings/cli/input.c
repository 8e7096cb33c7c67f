/* Opening the files that a command line names. */
#include <errno.h>
#include <fts.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

#include "frame.h"

enum { MOST_TEXT_BYTES = 16 << 20 };

const cli_option cli_read_options[] = {
    {"input-format", 0, "FORMAT", "csv, json, parquet or psv (default: by the ending, else csv)"},
    {"encoding", 0, "NAME", "utf-8 (default), latin-1, cp1252 or utf-16"},
    {"delim", 0, "CHARACTER", "CSV: what separates fields (default: detected)"},
    {"quote", 0, "CHARACTER", "CSV: what encloses a field, or '' for nothing (default: \")"},
    {"decimal-separator", 0, ".|,", "CSV: the decimal mark (default: detected)"},
    {"dateformat", 0, "FORMAT", "CSV: how dates are written, such as %d/%m/%Y"},
    {"nullstr", 0, "TEXT", "CSV: a field that means NULL; may be repeated"},
    {"types", 0, "COLUMN=TYPE", "CSV: a column's type; may be repeated"},
    {"header", 0, "yes|no", "CSV: whether the first record names the columns (default: detected)"},
    {"skip", 0, "N", "CSV: drop the first N lines"},
    {"null-padding", 0, NULL, "CSV: fill short records with NULLs"},
    {"append-only", 0, NULL, "promise that files only grow, which saves hashing their old bytes"},
    {0},
};

static bool strip_ending(const char *path, size_t *length, const char *ending) {
    size_t count = strlen(ending);
    if (*length < count || strncasecmp(path + *length - count, ending, count) != 0) return false;
    *length -= count;
    return true;
}

const char *cli_format_of(const char *path) {
    static const char *const formats[][2] = {
        {".csv", "csv"},     {".tsv", "tsv"},      {".psv", "psv"},         {".json", "json"},
        {".jsonl", "jsonl"}, {".ndjson", "jsonl"}, {".parquet", "parquet"}, {".pq", "parquet"},
    };
    size_t length = strstr(path, "://") ? strcspn(path, "?#") : strlen(path);
    if (!strip_ending(path, &length, ".gz")) strip_ending(path, &length, ".zst");
    for (size_t i = 0; i < CLI_COUNT(formats); i++)
        if (strip_ending(path, &length, formats[i][0])) return formats[i][1];
    return NULL;
}

static int by_name(const FTSENT **left, const FTSENT **right) {
    return strcmp((*left)->fts_name, (*right)->fts_name);
}

/* The format of a folder's first file of data. Readers pass over the same hidden names. */
static const char *format_within(const char *folder) {
    const char *format = NULL;
    FTS *walk = fts_open((char *[]){(char *)folder, NULL}, FTS_LOGICAL, by_name);
    for (FTSENT *entry; walk && !format && (entry = fts_read(walk));) {
        const char *name = entry->fts_name;
        if (entry->fts_level && (*name == '.' || (*name == '_' && !strchr(name, '='))))
            fts_set(walk, entry, FTS_SKIP);
        else if (entry->fts_info == FTS_F)
            format = cli_format_of(name);
    }
    if (walk) fts_close(walk);
    return format;
}

static int character_option(const cli_call *call, const char *name, char *out) {
    const char *text = cli_value(call, name);
    if (!text) return CLI_OK;
    if (strcmp(text, "\\t") == 0 || strcmp(text, "tab") == 0) text = "\t";
    *out = *text;
    return strlen(text) == 1 ? CLI_OK : cli_misuse(call, "--%s needs one character", name);
}

/* The lists have room enough, and zeros to end them. The columns' names are for free(). */
static int list_options(const cli_call *call, const cli_texts *texts, const char **nulls,
                        ice_column_type *types) {
    char *const *values;
    size_t count = 0;
    for (size_t place = 0; (values = cli_next(call, "nullstr", &place));) *nulls++ = *values;
    for (size_t place = 0; (values = cli_next(call, "types", &place));) {
        char *pair = strdup(*values);
        if (!pair) return cli_fail("out of memory");
        types[count] = (ice_column_type){pair, cli_split(pair)};
        if (!types[count++].type)
            return cli_misuse(call, "--types needs COLUMN=TYPE, not '%s'", pair);
    }
    if (!texts) return CLI_OK;
    if (texts->empty_is_null) *nulls = "";
    const size_t given = count;
    for (const char *const *column = texts->columns; *column; column++) {
        size_t i = 0;
        while (i < given && strcmp(types[i].column, *column) != 0) i++;
        if (i < given) continue;
        types[count] = (ice_column_type){strdup(*column), "string"};
        if (!types[count++].column) return cli_fail("out of memory");
    }
    return CLI_OK;
}

static int scalar_options(const cli_call *call, ice_csv_options *csv) {
    const char *header = cli_value(call, "header");
    if (header && strcmp(header, "yes") != 0 && strcmp(header, "no") != 0)
        return cli_misuse(call, "--header needs yes or no, not '%s'", header);
    uint64_t skip = 0;
    if (character_option(call, "delim", &csv->delimiter) ||
        character_option(call, "decimal-separator", &csv->decimal_separator) ||
        cli_number(call, "skip", &skip))
        return CLI_MISUSED;
    csv->header = !header ? ICE_DETECT : *header == 'y' ? ICE_YES : ICE_NO;
    csv->has_skip = cli_flag(call, "skip");
    csv->skip = skip;
    csv->encoding = cli_value(call, "encoding");
    csv->quote = cli_value(call, "quote");
    csv->dateformat = cli_value(call, "dateformat");
    csv->null_padding = cli_flag(call, "null-padding");
    return CLI_OK;
}

static int open_csv(const cli_call *call, const char *path, const cli_texts *texts,
                    const ice_file_options *files, ice_table **out) {
    size_t room = call->given_count + 2;
    for (size_t i = 0; texts && texts->columns[i]; i++) room++;
    const char **nulls = calloc(room, sizeof *nulls);
    ice_column_type *types = calloc(room, sizeof *types);
    ice_csv_options csv = {.size = sizeof csv, .nullstr = nulls, .types = types, .files = files};
    int status =
        nulls && types ? list_options(call, texts, nulls, types) : cli_fail("out of memory");
    if (!status) status = scalar_options(call, &csv);
    if (!status) *out = ice_read_csv(call->connection, path, &csv);
    for (size_t i = 0; types && types[i].column; i++) free((char *)types[i].column);
    free(types);
    free((void *)nulls);
    return status;
}

const char *cli_input_format(const cli_call *call, const char *path) {
    const char *format = cli_value(call, "input-format");
    if (!format) format = cli_format_of(path);
    if (!format) format = format_within(path);
    return format ? format : "csv";
}

bool cli_is_delimited(const char *format) {
    return strcmp(format, "csv") == 0 || strcmp(format, "tsv") == 0 || strcmp(format, "psv") == 0;
}

int cli_open_with_texts(const cli_call *call, const char *path, const char *format,
                        const cli_texts *texts, ice_table **out) {
    if (strcmp(path, "-") == 0) path = "/dev/stdin";
    ice_file_options files = {.append_only = cli_flag(call, "append-only")};
    ice_json_options json = {sizeof json, cli_value(call, "encoding"), &files};
    ice_parquet_options parquet = {sizeof parquet, &files};

    int status = CLI_OK;
    *out = NULL;
    if (cli_is_delimited(format))
        status = open_csv(call, path, texts, &files, out);
    else if (strcmp(format, "json") == 0 || strcmp(format, "jsonl") == 0)
        *out = ice_read_json(call->connection, path, &json);
    else if (strcmp(format, "parquet") == 0)
        *out = ice_read_parquet(call->connection, path, &parquet);
    else
        status = cli_misuse(call, "unknown input format '%s'", format);
    if (!status && (status = cli_check_table(*out))) {
        ice_release(*out);
        *out = NULL;
    }
    return status;
}

int cli_open(const cli_call *call, const char *path, ice_table **out) {
    return cli_open_with_texts(call, path, cli_input_format(call, path), NULL, out);
}

char *cli_path_under(const char *variable, const char *rest) {
    const char *folder = getenv(variable);
    char *path = NULL;
    return folder && *folder == '/' && asprintf(&path, "%s/%s", folder, rest) >= 0 ? path : NULL;
}

int cli_read_text(const char *path, char **out) {
    FILE *file = strcmp(path, "-") == 0 ? stdin : fopen(path, "re");
    char *text = file ? malloc(MOST_TEXT_BYTES + 1) : NULL; /* pages are mapped as they are used */
    size_t length = text ? fread(text, 1, MOST_TEXT_BYTES + 1, file) : 0;
    const char *fault = !text || ferror(file)        ? strerror(errno)
                        : length > MOST_TEXT_BYTES   ? "it is larger than 16 MiB"
                        : memchr(text, '\0', length) ? "it is not UTF-8 text"
                                                     : NULL;
    if (file && file != stdin) fclose(file);
    *out = NULL;
    if (!fault) {
        text[length] = '\0';
        size_t start = strncmp(text, CLI_BYTE_ORDER_MARK, 3) == 0 ? 3 : 0;
        if (!(*out = strdup(text + start))) fault = "out of memory";
    }
    free(text);
    return fault ? cli_fail("cannot read %s: %s", path, fault) : CLI_OK;
}
