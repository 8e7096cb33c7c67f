/* icefold diff and icefold export. */
#include <errno.h>
#include <limits.h>
#include <sys/stat.h>

#include "shared.h"

/* ---- diff ------------------------------------------------------------------------------------ */

static ice_expr *multiplicity_of(const ice_table *changes) {
    return ice_col(ice_column_name(changes, ice_column_count(changes) - 1));
}

static int print_counts(const char *name, const ice_table *changes) {
    ice_expr *count = multiplicity_of(changes);
    ice_expr *sums[2];
    for (int i = 0; i < 2; i++)
        sums[i] = ice_as(i ? "removed" : "added",
                         ice_where(ice_sum(ice_expr_retain(count)),
                                   (i ? ice_lt : ice_gt)(ice_expr_retain(count), ice_i64(0))));
    ice_expr_release(count);
    ice_table *totals = ice_collect(ice_agg(ice_retain(changes), ice_list_of(sums, 2)));
    int64_t added = 0, removed = 0;
    ice_get_i64(totals, 0, 0, &added);
    ice_get_i64(totals, 0, 1, &removed);
    int status = cli_check_table(totals);
    ice_release(totals);
    if (status) return status;
    printf("%s: %s", name, added || removed ? "" : "no changes");
    if (added) printf("added " CLI_COUNTED "%s", CLI_COUNT_OF(added, "row"), removed ? ", " : "");
    if (removed) printf("removed " CLI_COUNTED, CLI_COUNT_OF(-removed, "row"));
    puts(".");
    return CLI_OK;
}

static void print_row(const ice_table *changes, const ice_table *texts, uint64_t row, char sign) {
    printf("%c (", sign);
    for (size_t i = 0; i + 1 < ice_column_count(texts); i++) {
        const char *text = "NULL";
        size_t length = strlen(text);
        bool is_quoted = ice_get_str(texts, row, i, &text, &length) &&
                         strcmp(ice_column_type_name(changes, i), "string") == 0;
        printf(is_quoted ? "%s'%.*s'" : "%s%.*s", i ? ", " : "", (int)length, text);
    }
    puts(")");
}

/* Removals first. A row is printed once for each copy. */
static int print_rows(const ice_table *changes) {
    size_t last = ice_column_count(changes) - 1;
    ice_expr **columns = calloc(last + 1, sizeof(void *));
    if (!columns) return cli_fail("out of memory");
    columns[0] = ice_gt(multiplicity_of(changes), ice_i64(0));
    for (size_t i = 0; i < last; i++) columns[i + 1] = ice_col(ice_column_name(changes, i));
    ice_table *texts = ice_order_by(ice_retain(changes), ice_list_of(columns, last + 1));
    for (size_t i = 0; i < last; i++) {
        const char *name = ice_column_name(changes, i);
        columns[i] = ice_as(name, ice_try_cast(ice_col(name), "string"));
    }
    texts = ice_collect(ice_mutate(texts, ice_list_of(columns, last)));
    free(columns);
    for (uint64_t row = 0; row < ice_row_count(texts); row++) {
        int64_t count = 0;
        ice_get_i64(texts, row, last, &count);
        for (int64_t i = 0; i < llabs(count) && !cli_interrupted(); i++)
            print_row(changes, texts, row, count > 0 ? '+' : '-');
    }
    int status = cli_check_table(texts);
    ice_release(texts);
    return status;
}

static ice_table *changes_of(const cli_call *call, const ice_image *const *images,
                             const char *name) {
    cli_spec from = cli_spec_with(images[0]->repository, images[0]->hash);
    cli_spec to = cli_spec_with(images[1]->repository, images[1]->hash);
    return ice_image_diff(call->connection, from.text, to.text, name);
}

static int compare_table(const cli_call *call, const ice_image *const *images, const char *name) {
    const ice_image_table *old = cli_table_of(images[0], name),
                          *new = cli_table_of(images[1], name);
    if (!old != !new) {
        printf("%s: table %s\n", name, new ? "added" : "removed");
        return CLI_OK;
    }
    ice_table *changes = changes_of(call, images, name);
    int status = CLI_OK;
    if (ice_error_status(ice_table_error(changes)) == ICE_TYPE) {
        printf("%s: columns changed\n", name);
    } else {
        status = cli_check_table(changes) || print_counts(name, changes);
        if (!status && cli_flag(call, "verbose")) status = print_rows(changes);
    }
    ice_release(changes);
    return status;
}

static int compare_images(const cli_call *call, const ice_image *const *images) {
    const char *only = cli_value(call, "table");
    if (cli_value(call, "format") || cli_value(call, "output"))
        return only ? cli_write(call, changes_of(call, images, only))
                    : cli_misuse(call, "to write the changed rows, name a --table");
    printf("Between %.12s and %.12s: \n", images[0]->hash, images[1]->hash);
    if (only) return compare_table(call, images, only);
    const ice_image_table *const *old = images[0]->tables, *const *new = images[1]->tables;
    while (*old || *new) {
        int order = !*old ? 1 : !*new ? -1 : strcmp((*old)->name, (*new)->name);
        if (compare_table(call, images, (order < 0 ? *old : *new)->name)) return CLI_FAILED;
        old += order <= 0;
        new += order >= 0;
    }
    return CLI_OK;
}

static int find_image(const cli_call *call, const char *ref, ice_images **out) {
    cli_spec spec = cli_spec_with(call->operands[0], ref);
    return cli_check(ice_image_list(call->connection, ref ? spec.text : call->operands[0],
                                    ICE_IMAGE_ITSELF, out));
}

static int run_diff(const cli_call *call) {
    ice_images *old = NULL, *new = NULL;
    size_t refs = call->operand_count - 1;
    if (refs && strchr(call->operands[0], ':'))
        return cli_misuse(call, "expected a repository without a ref, and then the refs");
    int status = find_image(call, refs ? call->operands[refs] : NULL, &new);
    if (!status) {
        const ice_image *image = *new->items;
        const char *parent = image->parent ? image->parent : image->hash;
        status = find_image(call, refs == 2 ? call->operands[1] : parent, &old);
    }
    if (!status) status = compare_images(call, (const ice_image *[]){*old->items, *new->items});
    ice_images_free(old);
    ice_images_free(new);
    return status;
}

/* ---- export ---------------------------------------------------------------------------------- */

static int export_table(const cli_call *call, const ice_image *image, const char *name,
                        const char *path) {
    cli_spec exact = cli_spec_with(image->repository, image->hash);
    const char *format = cli_value(call, "format");
    return cli_write_as(ice_read_image(call->connection, exact.text, name),
                        format || path ? format : "csv", path);
}

static int export_all(const cli_call *call, const ice_image *image, const char *folder) {
    const char *format = cli_value(call, "format");
    if (!folder) return cli_misuse(call, "expected tables, or --output FOLDER for them all");
    if (mkdir(folder, 0777) != 0 && errno != EEXIST)
        return cli_fail("cannot make the folder %s: %s", folder, strerror(errno));
    for (const ice_image_table *const *table = image->tables; *table; table++) {
        char path[PATH_MAX];
        if (snprintf(path, sizeof path, "%s/%s.%s", folder, (*table)->name,
                     format ? format : "parquet") >= PATH_MAX)
            return cli_fail("the path of the folder is too long");
        int status = export_table(call, image, (*table)->name, path);
        if (status) return status;
    }
    return CLI_OK;
}

static int export(const cli_call *call, const ice_images *images) {
    const char *output = cli_value(call, "output");
    if (call->operand_count == 1) return export_all(call, *images->items, output);
    for (char **operand = call->operands + 1; *operand; operand++)
        if (call->operand_count > 2 && !strchr(*operand, '='))
            return cli_misuse(call, "expected TABLE=FILE for each of several, not '%s'", *operand);
    for (char **operand = call->operands + 1; *operand; operand++) {
        const char *path = cli_split(*operand);
        int status = export_table(call, *images->items, *operand, path ? path : output);
        if (status) return status;
    }
    return CLI_OK;
}

static int run_export(const cli_call *call) {
    return cli_with_images(call, call->operands[0], ICE_IMAGE_ITSELF, export);
}

const cli_command cli_row_commands[] = {
    {
        .name = "diff",
        .operands = "REPO [[FROM] TO]",
        .least = 1,
        .most = 3,
        .summary = "Say which rows differ between two images",
        .details =
            "TO is the latest image by default, and FROM is TO's parent. Copies of a row count,\n"
            "and its place does not. With --format or --output, the changed rows of one table\n"
            "are written, with a signed `multiplicity`.",
        .examples = "icefold diff shop/raw v1 latest\n"
                    "icefold diff shop/raw v1 latest --table orders --format csv",
        .options = {(const cli_option[]){{"verbose", 'v', NULL, "print the rows too"},
                                         {"table", 't', "TABLE", "compare just this table"},
                                         {0}},
                    cli_write_options},
        .run = run_diff,
    },
    {
        .name = "export",
        .operands = "REPO[:REF] [TABLE[=FILE]]...",
        .least = 1,
        .most = CLI_ANY_NUMBER,
        .summary = "Write an image's tables to files",
        .details =
            "A table without a file goes to standard output, as CSV. With no table named, all\n"
            "go into the folder that --output names, as Parquet.",
        .examples = "icefold export shop/raw:v1 orders=orders.parquet\n"
                    "icefold export shop/raw --output backup --format csv",
        .options = {cli_write_options},
        .run = run_export,
    },
    {0},
};
