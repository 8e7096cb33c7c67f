#include "lang/splitfile/splitfile.h"

/* Puts a backslash before each of the `escaped` characters, and shields all from preprocessing. */
static void put_escaped(ice__buffer *out, const char *text, const char *escaped) {
    for (const char *c = text; *c; c++) {
        if (*c == '$' || strchr(escaped, *c)) ice__buffer_put(out, "\\");
        /* A continuation, which vanishes, keeps the newline from joining what is before it. */
        if (*c == '\n' && c > text && (c[-1] == '\\' || c[-1] == '\r'))
            ice__buffer_put(out, "\\\n");
        ice__buffer_append(out, c, 1);
    }
}

static void put_braced(ice__buffer *out, const char *sql, const char *escaped) {
    size_t length = strlen(sql);
    ice__buffer_put(out, "{");
    put_escaped(out, sql, escaped);
    ice__buffer_put(out, length && sql[length - 1] == '\\' ? " }" : "}");
}

static void put_imports(ice__buffer *out, const ice__command *command) {
    ice__buffer_put(out, command->import_count ? " IMPORT " : " IMPORT ALL");
    for (size_t i = 0; i < command->import_count; i++) {
        const ice__import *item = &command->imports[i];
        if (i) ice__buffer_put(out, ", ");
        if (item->is_query)
            put_braced(out, item->table, "}");
        else
            ice__buffer_put(out, item->table);
        if (item->is_query || strcmp(item->table, item->alias) != 0)
            ice__buffer_format(out, " AS %s", item->alias);
    }
}

void ice__command_format(const ice__command *command, ice__buffer *out) {
    switch (command->kind) {
    case ICE__FROM:
    case ICE__IMPORT:
        ice__buffer_put(out, "FROM ");
        put_escaped(out, command->source ? command->source : "EMPTY", "");
        if (command->output) ice__buffer_format(out, " AS %s", command->output);
        if (command->kind == ICE__IMPORT) put_imports(out, command);
        break;
    case ICE__MOUNT:
        ice__buffer_format(out, "FROM MOUNT %s '", command->source);
        put_escaped(out, command->body, "'");
        ice__buffer_put(out, "'");
        put_imports(out, command);
        break;
    case ICE__SQL:
        ice__buffer_put(out, "SQL ");
        put_braced(out, command->body, "}\\");
        break;
    case ICE__SQL_FILE:
        ice__buffer_put(out, "SQL FILE ");
        put_escaped(out, command->body, "");
        break;
    }
}
