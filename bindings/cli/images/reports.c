/* The commands that describe repositories and images. */
#include "shared.h"

#define COMMENT_CHARACTERS 80

/* ---- status ---------------------------------------------------------------------------------- */

static size_t end_of_repository(const ice_images *images, size_t start) {
    size_t end = start;
    while (end < images->count &&
           strcmp(images->items[end]->repository, images->items[start]->repository) == 0)
        end++;
    return end;
}

static uint64_t bytes_of(const ice_image *image) {
    uint64_t bytes = 0;
    for (const ice_image_table *const *table = image->tables; *table; table++)
        bytes += (*table)->bytes;
    return bytes;
}

static int print_repository(const cli_call *call, const ice_image *const *images, size_t count,
                            int width) {
    ice_images *latest = NULL;
    size_t tags = 0;
    if (cli_check(
            ice_image_list(call->connection, (*images)->repository, ICE_IMAGE_ITSELF, &latest)))
        return CLI_FAILED;
    for (size_t i = 0; i < count; i++)
        for (const char *const *tag = images[i]->tags; *tag; tag++) tags++;
    const ice_image *image = *latest->items;
    cli_size_text size = cli_format_size(bytes_of(image));
    printf("%-*s  %6zu  %4zu  %.12s  %10s%s%s\n", width, image->repository, count, tags,
           image->hash, size.text, image->upstream ? "  " : "",
           image->upstream ? image->upstream : "");
    ice_images_free(latest);
    return CLI_OK;
}

static int print_repositories(const cli_call *call, const ice_images *images) {
    int width = (int)strlen("Repository"), status = CLI_OK;
    for (size_t i = 0; i < images->count; i++) {
        int length = (int)strlen(images->items[i]->repository);
        if (length > width) width = length;
    }
    if (!images->count) puts("There are no repositories. `icefold example` makes two.");
    if (images->count)
        printf("%-*s  Images  Tags  Latest              Size  Upstream\n", width, "Repository");
    for (size_t start = 0, end; start < images->count; start = end) {
        end = end_of_repository(images, start);
        status |= print_repository(call, images->items + start, end - start, width);
    }
    return status;
}

static bool is_child(const ice_image *image, const ice_image *parent) {
    return image->parent && strcmp(image->parent, parent->hash) == 0;
}

static int print_position(const cli_call *call, const ice_images *images) {
    (void)call;
    const ice_image *latest = *images->items;
    for (size_t i = 0; i < images->count; i++)
        if (images->items[i]->is_latest) latest = images->items[i];
    printf("%s: on image %s.\n", CLI_NAME_OF(latest));
    if (latest->parent) printf("Parent: %s\n", latest->parent);
    for (size_t i = 0; i < images->count; i++)
        if (is_child(images->items[i], latest)) printf("Child: %s\n", images->items[i]->hash);
    if (latest->upstream) printf("Upstream: %s\n", latest->upstream);
    return CLI_OK;
}

static int run_status(const cli_call *call) {
    const char *repository = call->operands[0];
    return cli_with_images(call, repository, ICE_IMAGE_ALL,
                           repository ? print_position : print_repositories);
}

/* ---- log ------------------------------------------------------------------------------------- */

static void print_entry(const ice_image *image) {
    bool has_refs = *image->tags || image->is_latest;
    printf("%.10s %s", image->hash, has_refs ? "[" : "");
    cli_print_refs(image);
    const char *time = strchr(image->created, 'T');
    printf("%s%.10s %.8s%s", has_refs ? "] " : "", image->created, time ? time + 1 : "",
           *image->comment ? " " : "");
    cli_print_brief(image->comment, COMMENT_CHARACTERS);
    putchar('\n');
}

static int print_log(const cli_call *call, const ice_images *images) {
    (void)call;
    for (size_t i = 0; i < images->count; i++) print_entry(images->items[i]);
    return CLI_OK;
}

/* The place of the first child from `start` on, or the count. Children come after their parents. */
static size_t next_child(const ice_images *images, size_t parent, size_t start) {
    while (start < images->count && !is_child(images->items[start], images->items[parent])) start++;
    return start;
}

/* An image's last child goes on in its column, and the others branch off to the right. */
static void print_branch(const ice_images *images, size_t place, size_t depth) {
    for (bool is_first = depth > 0; place < images->count; is_first = false) {
        for (size_t i = 0; i < depth; i++) fputs(is_first && i + 1 == depth ? "├─" : "│ ", stdout);
        print_entry(images->items[place]);
        size_t parent = place;
        place = next_child(images, parent, parent + 1);
        for (size_t next; place < images->count &&
                          (next = next_child(images, parent, place + 1)) < images->count;
             place = next)
            print_branch(images, place, depth + 1);
    }
}

static int print_tree(const cli_call *call, const ice_images *images) {
    (void)call;
    print_branch(images, 0, 0);
    return CLI_OK;
}

static int run_log(const cli_call *call) {
    bool is_tree = cli_flag(call, "tree");
    return cli_with_images(call, call->operands[0], is_tree ? ICE_IMAGE_ALL : ICE_IMAGE_LOG,
                           is_tree ? print_tree : print_log);
}

/* ---- show, table and verify ------------------------------------------------------------------ */

static int print_image(const cli_call *call, const ice_images *images) {
    (void)call;
    const ice_image *image = *images->items;
    cli_size_text size = cli_format_size(bytes_of(image));
    printf("Image " CLI_IMAGE "\n", CLI_NAME_OF(image));
    cli_print_brief(image->comment, SIZE_MAX);
    printf("\nCreated at %s\nSize: %s\n", image->created, size.text);
    if (image->parent)
        printf("Parent: %s\n", image->parent);
    else
        puts("No parent (root image)");
    puts("\nTables:");
    for (const ice_image_table *const *table = image->tables; *table; table++)
        printf("  %s\n", (*table)->name);
    return CLI_OK;
}

static int run_show(const cli_call *call) {
    return cli_with_images(call, call->operands[0], ICE_IMAGE_ITSELF, print_image);
}

static int print_table(const cli_call *call, const ice_images *images) {
    const ice_image *image = *images->items;
    const char *name = call->operands[1];
    cli_spec exact = cli_spec_with(image->repository, image->hash);
    ice_table *rows = ice_read_image(call->connection, exact.text, name);
    int status = cli_check_table(rows);
    const ice_image_table *table = cli_table_of(image, name);
    if (!status && table) {
        cli_size_text size = cli_format_size(table->bytes);
        printf("Table " CLI_IMAGE "/%s\n\nHash: %s\nSize: %s\nRows: %" PRIu64 "\n\nColumns:\n",
               CLI_NAME_OF(image), name, table->hash, size.text, table->rows);
        for (size_t i = 0; i < ice_column_count(rows); i++)
            printf("  %s (%s)\n", ice_column_name(rows, i), ice_column_type_name(rows, i));
        puts("\nObjects:");
        for (const char *const *path = table->objects; *path; path++) printf("  %s\n", *path);
    }
    ice_release(rows);
    return status;
}

static int run_table(const cli_call *call) {
    return cli_with_images(call, call->operands[0], ICE_IMAGE_ITSELF, print_table);
}

static int run_verify(const cli_call *call) {
    ice_store_stats stats = {.size = sizeof stats};
    if (cli_check(ice_image_verify(call->connection, call->operands[0], &stats))) return CLI_FAILED;
    printf("Found no damage in " CLI_COUNTED ", " CLI_COUNTED " and " CLI_COUNTED ".\n",
           CLI_COUNT_OF(stats.images, "image"), CLI_COUNT_OF(stats.tables, "table"),
           CLI_COUNT_OF(stats.objects, "object"));
    return CLI_OK;
}

const cli_command cli_report_commands[] = {
    {
        .name = "status",
        .operands = "[REPO]",
        .most = 1,
        .summary = "List the repositories, or say where one stands",
        .run = run_status,
    },
    {
        .name = "log",
        .operands = "REPO[:REF]",
        .least = 1,
        .most = 1,
        .summary = "List an image and its ancestors",
        .options = {(const cli_option[]){
            {"tree", 't', NULL, "draw every branch, from the root down"}, {0}}},
        .run = run_log,
    },
    {
        .name = "show",
        .operands = "REPO[:REF]",
        .least = 1,
        .most = 1,
        .summary = "Describe an image",
        .run = run_show,
    },
    {
        .name = "table",
        .operands = "REPO[:REF] TABLE",
        .least = 2,
        .most = 2,
        .summary = "Describe a table: its columns, its size and its files",
        .run = run_table,
    },
    {
        .name = "verify",
        .operands = "[REPO]",
        .most = 1,
        .summary = "Check every stored byte against its checksum",
        .details =
            "Damage is mended by committing the same rows again, or by --verify on a build or a\n"
            "pull.",
        .run = run_verify,
    },
    {0},
};
