/* The commands that run Splitfiles, and that follow what was built from what. */
#include "shared.h"

#define COMMAND_CHARACTERS 60
#define IMPORT_COMMAND "FROM ${SOURCE} IMPORT ${ITEM} AS ${NAME}"

static void report(void *context, const ice_build_event *event) {
    (void)context;
    switch (event->kind) {
    case ICE_STEP_BEGUN:
        printf("\nStep %zu/%zu : ", event->step, event->step_count);
        cli_print_brief(event->text, COMMAND_CHARACTERS);
        putchar('\n');
        break;
    case ICE_STEP_CACHED: puts(" ---> Using cache"); break;
    case ICE_STEP_DONE: printf(" ---> %.12s\n", event->text); break;
    case ICE_TABLE_COMPUTED: fprintf(stderr, "      %s: computed\n", event->text); break;
    case ICE_TABLE_REUSED: fprintf(stderr, "      %s: reused\n", event->text); break;
    case ICE_TABLE_EXTENDED: fprintf(stderr, "      %s: refreshed\n", event->text); break;
    }
    fflush(stdout);
}

/* The values of every use of an option, and then NULL, for free(). */
static const char **all_values(const cli_call *call, const char *name, size_t values_a_use) {
    const char **all = calloc(call->given_count * values_a_use + 1, sizeof *all), **next = all;
    size_t place = 0;
    for (char *const *values; all && (values = cli_next(call, name, &place));)
        for (size_t i = 0; i < values_a_use; i++) *next++ = values[i];
    return all;
}

typedef ice_error *builder(ice_connection *connection, const char *what,
                           const ice_build_options *options, ice_images **out);

static int build(const cli_call *call, builder *run, const char *what, ice_build_options options) {
    const char *output = cli_value(call, "output-repository");
    ice_images *images = NULL;
    options.size = sizeof options;
    options.report = report;
    options.verify = cli_flag(call, "verify");
    if (output) options.repository = output;
    if (cli_check(run(call->connection, what, &options, &images))) return CLI_FAILED;
    printf("Successfully built " CLI_SHORT_IMAGE ".\n", CLI_NAME_OF(*images->items));
    ice_images_free(images);
    return CLI_OK;
}

/* A URL may hold a password or a token. */
static void print_arguments(const char *path, const char *const *arguments) {
    printf("Executing Splitfile %s with arguments {", path);
    for (const char *const *next = arguments; *next; next += 2)
        printf("%s'%s': '%s'", next > arguments ? ", " : "", next[0],
               strstr(next[1], "://") ? "..." : next[1]);
    puts("}");
}

static int run_build(const cli_call *call) {
    const char *path = call->operands[0], *slash = strrchr(path, '/');
    const char **arguments = all_values(call, "args", 2);
    char *text = NULL, *stem = strdup(slash ? slash + 1 : path);
    int status = arguments && stem ? cli_read_text(path, &text) : cli_fail("out of memory");
    if (!status) {
        char *dot = strrchr(stem, '.');
        if (dot) *dot = '\0';
        print_arguments(path, arguments);
        status = build(call, ice_build, text,
                       (ice_build_options){.repository = strcmp(path, "-") ? stem : NULL,
                                           .arguments = arguments});
    }
    free(arguments);
    free(stem);
    free(text);
    return status;
}

static int rebuild(const cli_call *call, const ice_images *images) {
    const ice_image *image = *images->items;
    cli_spec exact = cli_spec_with(image->repository, image->hash);
    ice_build_options options = {.update = cli_flag(call, "update")};
    const char **against = all_values(call, "against", 1);
    if (!against) return cli_fail("out of memory");
    printf("Rerunning " CLI_IMAGE " against:\n", CLI_NAME_OF(image));
    if (options.update) *against = NULL;
    for (const char **spec = against; *spec; spec++) puts(*spec);
    if (!*against) printf("the %s images of its sources\n", options.update ? "latest" : "same");
    options.against = against;
    int status = build(call, ice_rebuild, exact.text, options);
    free(against);
    return status;
}

static int run_rebuild(const cli_call *call) {
    return cli_with_images(call, call->operands[0], ICE_IMAGE_ITSELF, rebuild);
}

/* ---- import ---------------------------------------------------------------------------------- */

static bool is_plain_name(const char *text) {
    return *text && strcmp(text, "ALL") != 0 &&
           !text[strspn(text, "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789_-")];
}

/* A table's name, or else a query in braces, for free(). */
static char *import_item(const char *text) {
    if (is_plain_name(text)) return strdup(text);
    char *item = malloc(2 * strlen(text) + sizeof "{\n}"), *end = item;
    if (!item) return NULL;
    for (*end++ = '{'; *text; *end++ = *text++)
        if (*text == '}') *end++ = '\\';
    memcpy(end, "\n}", sizeof "\n}");
    return item;
}

static int import(const cli_call *call, const ice_images *images) {
    const char *table = call->operands[1], *repository = call->operands[2];
    const char *name = call->operands[3] ? call->operands[3] : table;
    ice_images *output = NULL;
    if (!is_plain_name(name))
        return cli_misuse(call, "expected a NAME of letters, digits, _ and -");
    /* A repository that is yet to be made has no image to go on from. */
    ice_error *error = ice_image_list(call->connection, repository, ICE_IMAGE_ITSELF, &output);
    if (error && ice_error_status(error) != ICE_INVALID) return cli_check(error);
    ice_error_free(error);
    const char *text = output ? "FROM ${BASE}\n" IMPORT_COMMAND : IMPORT_COMMAND;
    cli_spec base = cli_spec_with(repository, output ? (*output->items)->hash : NULL);
    cli_spec source = cli_spec_with((*images->items)->repository, (*images->items)->hash);
    ice_images_free(output);
    char *item = import_item(table);
    if (!item) return cli_fail("out of memory");
    const char *arguments[] = {"BASE", base.text, "SOURCE", source.text, "ITEM",
                               item,   "NAME",    name,     NULL};
    int status = build(call, ice_build, text,
                       (ice_build_options){.repository = repository, .arguments = arguments});
    free(item);
    return status;
}

static int run_import(const cli_call *call) {
    return cli_with_images(call, call->operands[0], ICE_IMAGE_ITSELF, import);
}

/* ---- Lineage --------------------------------------------------------------------------------- */

static int print_each(const cli_call *call, const ice_images *images) {
    (void)call;
    for (size_t i = 0; i < images->count; i++)
        printf(CLI_IMAGE "%s\n", CLI_NAME_OF(images->items[i]),
               images->items[i]->is_missing ? " (not in this data folder)" : "");
    return CLI_OK;
}

static int print_related(const cli_call *call, const ice_image *image, const char *relation,
                         ice_image_set which) {
    cli_spec exact = cli_spec_with(image->repository, image->hash);
    printf("%s %s:\n", exact.text, relation);
    return cli_with_images(call, exact.text, which, print_each);
}

static int print_provenance(const cli_call *call, const ice_images *images) {
    const ice_image *image = *images->items;
    if (!cli_flag(call, "full")) return print_related(call, image, "depends on", ICE_IMAGE_SOURCES);
    cli_spec exact = cli_spec_with(image->repository, image->hash);
    char *text = NULL;
    if (cli_check(ice_image_splitfile(call->connection, exact.text, &text))) return CLI_FAILED;
    printf("# Splitfile commands used to recreate %s\n%s", exact.text, text);
    ice_free(text);
    return CLI_OK;
}

static int run_provenance(const cli_call *call) {
    return cli_with_images(call, call->operands[0], ICE_IMAGE_ITSELF, print_provenance);
}

static int print_dependents(const cli_call *call, const ice_images *images) {
    return print_related(call, *images->items, "is depended on by", ICE_IMAGE_DEPENDENTS);
}

static int run_dependents(const cli_call *call) {
    return cli_with_images(call, call->operands[0], ICE_IMAGE_ITSELF, print_dependents);
}

static const cli_option build_options[] = {
    {"output-repository", 'o', "REPO", "where the images go"},
    {"verify", 0, NULL, "read what would be reused, and compute damaged tables again"},
    {0},
};

const cli_command cli_build_commands[] = {
    {
        .name = "build",
        .operands = "FILE",
        .least = 1,
        .most = 1,
        .summary = "Run a Splitfile",
        .details =
            "The output is named after the file by default. Steps that have been run before are\n"
            "not run again, and no repository changes unless the whole build succeeds.",
        .examples = "icefold build report.splitfile -o shop/report --args REV v1",
        .options = {(const cli_option[]){{"args", 'a', "NAME VALUE", "the value of ${NAME}"}, {0}},
                    build_options},
        .run = run_build,
    },
    {
        .name = "rebuild",
        .operands = "REPO[:REF]",
        .least = 1,
        .most = 1,
        .summary = "Run an image's steps again, on other versions of its sources",
        .examples = "icefold rebuild shop/report --against shop/raw:v2",
        .options = {(const cli_option[]){
                        {"against", 'a', "REPO:REF", "use this image of that source"},
                        {"update", 'u', NULL, "use the latest image of every source instead"},
                        {0}},
                    build_options},
        .run = run_rebuild,
    },
    {
        .name = "import",
        .operands = "SOURCE[:REF] TABLE|QUERY REPO [NAME]",
        .least = 3,
        .most = 4,
        .summary = "Add a table of another image to a repository",
        .details = "It is a build of one IMPORT, on the repository's latest. A query needs a NAME.",
        .examples = "icefold import shop/raw:v1 orders shop/mine",
        .run = run_import,
    },
    {
        .name = "provenance",
        .operands = "REPO[:REF]",
        .least = 1,
        .most = 1,
        .summary = "List the images that an image was built from",
        .options = {(const cli_option[]){
            {"full", 'f', NULL, "print a Splitfile that makes it again"}, {0}}},
        .run = run_provenance,
    },
    {
        .name = "dependents",
        .operands = "REPO[:REF]",
        .least = 1,
        .most = 1,
        .summary = "List the images that were built from an image",
        .run = run_dependents,
    },
    {0},
};
