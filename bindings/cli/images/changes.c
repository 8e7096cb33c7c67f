/* The commands that change repositories, other than by a build or a copy. */
#include "shared.h"

/* ---- commit ---------------------------------------------------------------------------------- */

typedef struct table_list {
    const char **names;
    ice_table **tables;
    size_t count;
} table_list;

static int open_tables(const cli_call *call, table_list *list) {
    for (char **operand = call->operands + 1; *operand; operand++) {
        const char *path = cli_split(*operand);
        if (!path) return cli_misuse(call, "expected TABLE=FILE, not '%s'", *operand);
        int status = cli_open(call, path, &list->tables[list->count]);
        if (status) return status;
        list->names[list->count++] = *operand;
    }
    size_t place = 0;
    for (char *const *dropped; (dropped = cli_next(call, "drop", &place));)
        list->names[list->count++] = *dropped;
    return list->count ? CLI_OK : cli_misuse(call, "expected TABLE=FILE or --drop TABLE");
}

static int commit(const cli_call *call, table_list *list) {
    const char *repository = call->operands[0];
    ice_images *before = NULL, *after = NULL;
    ice_error_free(ice_image_list(call->connection, repository, ICE_IMAGE_ITSELF, &before));
    int status = cli_check(ice_commit(call->connection, repository, list->names, list->tables,
                                      list->count, cli_value(call, "message"), &after));
    list->count = 0;
    if (!status) printf("Committed %s as %.12s.\n", CLI_NAME_OF(*after->items));
    if (!status && before && strcmp((*before->items)->hash, (*after->items)->hash) == 0)
        fputs("No table had changed, so that is the image it was on.\n", stderr);
    ice_images_free(before);
    ice_images_free(after);
    return status;
}

static int run_commit(const cli_call *call) {
    size_t most = call->operand_count + call->given_count;
    table_list list = {calloc(most, sizeof(void *)), calloc(most, sizeof(void *))};
    int status = list.names && list.tables ? open_tables(call, &list) : cli_fail("out of memory");
    if (!status) status = commit(call, &list);
    while (list.count) ice_release(list.tables[--list.count]);
    free(list.names);
    free(list.tables);
    return status;
}

static int run_init(const cli_call *call) {
    const char *repository = call->operands[0];
    ice_images *images = NULL;
    if (cli_check(ice_commit(call->connection, repository, NULL, NULL, 0, NULL, &images)))
        return CLI_FAILED;
    printf((*images->items)->parent ? "The repository %s exists already.\n"
                                    : "Initialized empty repository %s\n",
           repository);
    ice_images_free(images);
    return CLI_OK;
}

/* ---- tag and checkout ------------------------------------------------------------------------ */

static int print_tagged(const cli_call *call, const ice_images *images) {
    bool is_one = strchr(call->operands[0], ':');
    for (size_t i = 0; i < images->count; i++) {
        const ice_image *image = images->items[i];
        if (!*image->tags && !image->is_latest) continue;
        if (!is_one) printf("%.12s: ", image->hash);
        cli_print_refs(image);
        putchar('\n');
    }
    return CLI_OK;
}

static int set_tag(const cli_call *call, const ice_images *images) {
    const ice_image *image = *images->items;
    cli_spec exact = cli_spec_with(image->repository, image->hash);
    if (cli_check(ice_tag(call->connection, exact.text, call->operands[1]))) return CLI_FAILED;
    printf("Tagged " CLI_IMAGE " with %s.\n", CLI_NAME_OF(image), call->operands[1]);
    return CLI_OK;
}

static int run_tag(const cli_call *call) {
    const char *spec = call->operands[0], *colon = strchr(spec, ':');
    if (cli_flag(call, "delete")) {
        if (!colon == !call->operands[1]) return cli_misuse(call, "expected REPO:TAG to delete");
        cli_spec repository = cli_spec_with(spec, NULL);
        const char *tag = colon ? colon + 1 : call->operands[1];
        if (cli_check(ice_untag(call->connection, repository.text, tag))) return CLI_FAILED;
        printf("Deleted the tag %s of %s.\n", tag, repository.text);
        return CLI_OK;
    }
    if (call->operands[1]) return cli_with_images(call, spec, ICE_IMAGE_ITSELF, set_tag);
    return cli_with_images(call, spec, colon ? ICE_IMAGE_ITSELF : ICE_IMAGE_ALL, print_tagged);
}

static int run_checkout(const cli_call *call) {
    ice_images *images = NULL;
    if (cli_check(ice_checkout(call->connection, call->operands[0], &images))) return CLI_FAILED;
    printf("Checked out " CLI_SHORT_IMAGE ".\n", CLI_NAME_OF(*images->items));
    ice_images_free(images);
    return CLI_OK;
}

/* ---- rm and cleanup -------------------------------------------------------------------------- */

static void list_removed(const ice_images *images) {
    size_t tags = 0;
    puts("Images to be deleted:");
    for (size_t i = 0; i < images->count; i++) puts(images->items[i]->hash);
    printf("Total: %zu\n\nTags to be deleted:\n", images->count);
    for (size_t i = 0; i < images->count; i++)
        for (const char *const *tag = images->items[i]->tags; *tag; tag++, tags++) puts(*tag);
    printf("Total: %zu\n", tags);
}

static bool agrees(void) {
    char answer[16] = "";
    fflush(stdout);
    fputs("Continue? [y/N] ", stderr);
    return fgets(answer, sizeof answer, stdin) && (*answer | 0x20) == 'y';
}

static int remove_if_agreed(const cli_call *call, unsigned flags) {
    const char *spec = call->operands[0];
    ice_images *images = NULL;
    bool asks = flags != ICE_REMOVE_FORCE && !cli_flag(call, "yes");
    if (cli_check(ice_image_remove(call->connection, spec, flags | (asks ? ICE_REMOVE_DRY_RUN : 0),
                                   &images)))
        return CLI_FAILED;
    bool is_idle = flags == ICE_REMOVE_UNUSED && !images->count;
    if (!is_idle) list_removed(images);
    ice_images_free(images);
    if (asks && !is_idle) {
        if (!agrees()) return cli_fail("nothing was removed; --yes skips the question");
        if (cli_check(ice_image_remove(call->connection, spec, flags, NULL))) return CLI_FAILED;
    }
    puts(is_idle ? "Nothing to do." : "Success.");
    return CLI_OK;
}

static int run_rm(const cli_call *call) {
    return remove_if_agreed(call, cli_flag(call, "force") ? ICE_REMOVE_FORCE : 0);
}

static int run_prune(const cli_call *call) {
    if (strchr(call->operands[0], ':'))
        return cli_misuse(call, "expected a repository without a ref");
    return remove_if_agreed(call, ICE_REMOVE_UNUSED);
}

static int run_cleanup(const cli_call *call) {
    ice_store_stats stats = {.size = sizeof stats};
    if (cli_check(ice_image_cleanup(call->connection, &stats))) return CLI_FAILED;
    printf("Deleted " CLI_COUNTED ".\n", CLI_COUNT_OF(stats.objects, "object"));
    return CLI_OK;
}

/* ---- example --------------------------------------------------------------------------------- */

static int commit_example(const cli_call *call, const char *repository, const char *rows,
                          const char *tag) {
    char query[256];
    (void)snprintf(query, sizeof query, "SELECT * FROM (VALUES %s) AS demo (key, value)", rows);
    ice_table *table = ice_sql(call->connection, query, NULL);
    return cli_check(ice_commit(call->connection, repository, &(const char *){"demo"}, &table, 1,
                                "Example data", NULL)) ||
           (tag && cli_check(ice_tag(call->connection, repository, tag)));
}

static int run_example(const cli_call *call) {
    if (commit_example(call, "example/repo_1",
                       "(1, 'apple'), (2, 'pear'), (3, 'plum'), (4, 'quince')", NULL) ||
        commit_example(call, "example/repo_2", "(1, 'red'), (2, 'green'), (3, 'blue')",
                       "original_data") ||
        commit_example(call, "example/repo_2", "(1, 'red'), (3, 'purple'), (4, 'yellow')",
                       "new_data"))
        return CLI_FAILED;
    fputs(
        "Committed example/repo_1, and example/repo_2 with the tags original_data and new_data.\n",
        stderr);
    fputs("# Save this as demo.splitfile, and run: icefold build demo.splitfile\n"
          "FROM example/repo_1 IMPORT demo AS table_1\n"
          "FROM example/repo_2 IMPORT demo AS table_2\n"
          "SQL {\n"
          "    CREATE TABLE result AS\n"
          "    SELECT table_1.key, table_1.value AS value_1, table_2.value AS value_2\n"
          "    FROM table_1 JOIN table_2 ON table_1.key = table_2.key\n"
          "}\n",
          stdout);
    return CLI_OK;
}

const cli_command cli_change_commands[] = {
    {
        .name = "commit",
        .operands = "REPO TABLE=FILE...",
        .least = 1,
        .most = CLI_ANY_NUMBER,
        .summary = "Make an image from files",
        .details =
            "The image has the repository's other tables too. The repository is made if need\n"
            "be. If no table changes, no image is made.",
        .examples = "icefold commit shop/raw orders=orders.csv -m 'Orders until March'",
        .options = {(const cli_option[]){{"message", 'm', "TEXT", "the image's comment"},
                                         {"drop", 0, "TABLE", "leave a table out of the image"},
                                         {0}},
                    cli_read_options},
        .run = run_commit,
    },
    {
        .name = "init",
        .operands = "REPO",
        .least = 1,
        .most = 1,
        .summary = "Make an empty repository",
        .details = "A commit or a build makes its own, so this is seldom needed.",
        .run = run_init,
    },
    {
        .name = "tag",
        .operands = "REPO[:REF] [TAG]",
        .least = 1,
        .most = 2,
        .summary = "Name an image, or list tags",
        .details = "Setting a tag again moves it. Without a ref, it names the latest image.",
        .examples = "icefold tag shop/raw v1\nicefold tag --delete shop/raw:v1",
        .options = {(const cli_option[]){{"delete", 'd', NULL, "delete the tag of REPO:TAG"}, {0}}},
        .run = run_tag,
    },
    {
        .name = "checkout",
        .operands = "REPO:REF",
        .least = 1,
        .most = 1,
        .summary = "Make an image its repository's latest",
        .details = "Queries and builds then read that image by default, and commits go on from it.",
        .run = run_checkout,
    },
    {
        .name = "rm",
        .operands = "REPO[:REF]",
        .least = 1,
        .most = 1,
        .summary = "Remove a repository, or an image and its descendants",
        .details =
            "It refuses if another image was built from one of them. `icefold cleanup` frees\n"
            "the space.",
        .options = {(const cli_option[]){
            {"yes", 'y', NULL, "do not ask"},
            {"force", 'f', NULL, "do not ask, and remove even a source, or the latest image"},
            {0}}},
        .run = run_rm,
    },
    {
        .name = "prune",
        .operands = "REPO",
        .least = 1,
        .most = 1,
        .summary = "Remove the images that no tag, latest or other build needs",
        .details = "The ancestors of those stay too. `icefold cleanup` frees the space.",
        .options = {(const cli_option[]){{"yes", 'y', NULL, "do not ask"}, {0}}},
        .run = run_prune,
    },
    {
        .name = "cleanup",
        .operands = "",
        .summary = "Delete the data that no image uses",
        .details =
            "It is safe while commits and builds are running. The finished steps of a build\n"
            "that failed go too.",
        .run = run_cleanup,
    },
    {
        .name = "example",
        .operands = "",
        .summary = "Make two small repositories, and print a Splitfile that joins them",
        .examples = "icefold example > demo.splitfile\nicefold build demo.splitfile\n"
                    "icefold sql --schema demo 'SELECT * FROM result'",
        .run = run_example,
    },
    {0},
};
