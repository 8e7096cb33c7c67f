#include "icicle/session.h"

#include <string.h>

const cli_option cli_evaluation_options[] = {
    {"snapshot", 0, "DATE", "the last day whose facts count, as YYYY-MM-DD (default: today)"},
    {"max-map-size", 0, "N", "a group that reaches N keys is CannotCompute (default: 1048576)"},
    {0},
};

int cli_session_open(cli_session *self, const cli_call *call) {
    *self = (cli_session){call, .options = {sizeof self->options, cli_value(call, "snapshot")}};
    if (cli_number(call, "max-map-size", &self->options.max_map_size)) return CLI_MISUSED;
    if (cli_flag(call, "max-map-size") && !self->options.max_map_size)
        return cli_misuse(call, "--max-map-size must be at least 1");
    return cli_check(ice_dictionary_create(&self->dictionary));
}

void cli_session_close(cli_session *self) { ice_dictionary_free(self->dictionary); }

bool cli_is_module_path(const char *path) {
    const char *ending = strrchr(path, '.');
    return ending && strcmp(ending, ".icicle") == 0 && !ice_icicle_is_query(path);
}

int cli_session_report(const cli_session *self, const ice_error *error) {
    if (!error) return CLI_OK;
    ice_icicle_problem problem = {.size = sizeof problem};
    if (!ice_dictionary_problem(self->dictionary, &problem))
        return cli_fail("%s", ice_error_text(error));
    fflush(stdout);
    fprintf(stderr, "%s\n", ice_error_text(error)); /* a prefix would move the line off its caret */
    return CLI_FAILED;
}

int cli_session_load(cli_session *self, const char *module_path) {
    ice_error *error = ice_dictionary_load(self->dictionary, module_path);
    int status = cli_session_report(self, error);
    ice_error_free(error);
    return status;
}

int cli_print_entries(const cli_session *self, ice_entry_kind kind) {
    size_t count = ice_dictionary_count(self->dictionary, kind);
    if (!count) puts("  <none>");
    for (size_t i = 0; i < count; i++) {
        char *type = NULL;
        if (cli_check(ice_dictionary_type(self->dictionary, kind, i, &type))) return CLI_FAILED;
        printf("  %s : %s\n", ice_dictionary_name(self->dictionary, kind, i), type);
        ice_free(type);
    }
    return CLI_OK;
}

static ice_table *as_strings(ice_table *table) {
    for (size_t i = 0; i < ice_column_count(table); i++) {
        const char *name = ice_column_name(table, i);
        if (strcmp(ice_column_type_name(table, i), "string") != 0)
            table = ice_mutate(table, ice_as(name, ice_cast(ice_col(name), "string")));
    }
    return table;
}

static void print_batch(const struct ArrowArray *batch) {
    for (int64_t row = 0; row < batch->length && !cli_interrupted(); row++) {
        for (int64_t i = 0; i < batch->n_children; i++) {
            const struct ArrowArray *column = batch->children[i];
            const int32_t *ends = column->buffers[1];
            ends += column->offset + batch->offset + row;
            if (ends[1] > ends[0])
                fwrite_unlocked((const char *)column->buffers[2] + ends[0], 1,
                                (size_t)(ends[1] - ends[0]), stdout);
            putchar_unlocked(i + 1 < batch->n_children ? '|' : '\n');
        }
    }
}

int cli_print_rows(ice_table *table) {
    struct ArrowArrayStream stream;
    if (cli_check(ice_to_arrow_stream(as_strings(table), &stream))) return CLI_FAILED;
    int failure = 0;
    for (struct ArrowArray batch; !cli_interrupted() && !ferror(stdout); batch.release(&batch)) {
        if ((failure = stream.get_next(&stream, &batch)) || !batch.release) break;
        print_batch(&batch);
    }
    int status = failure ? cli_fail("%s", stream.get_last_error(&stream)) : CLI_OK;
    stream.release(&stream);
    return status;
}
