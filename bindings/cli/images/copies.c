/* icefold clone, pull and push. */
#include "shared.h"

static int copy(const cli_call *call, bool pushes) {
    ice_copy_options options = {.size = sizeof options,
                                .remote = cli_value(call, "remote"),
                                .repository = call->operands[1],
                                .overwrite_tags = cli_flag(call, "tags"),
                                .verify = cli_flag(call, "verify")};
    ice_store_stats stats = {.size = sizeof stats};
    if (cli_check((pushes ? ice_image_push : ice_image_pull)(call->connection, call->operands[0],
                                                             &options, &stats)))
        return CLI_FAILED;
    printf("%s metadata for " CLI_COUNTED ", " CLI_COUNTED ", " CLI_COUNTED " and " CLI_COUNTED
           ".\n",
           pushes ? "Uploaded" : "Fetched", CLI_COUNT_OF(stats.images, "image"),
           CLI_COUNT_OF(stats.tables, "table"), CLI_COUNT_OF(stats.objects, "object"),
           CLI_COUNT_OF(stats.tags, "tag"));
    cli_size_text size = cli_format_size(stats.bytes);
    if (stats.bytes) printf("Copied %s of objects.\n", size.text);
    if (stats.refs_kept)
        fprintf(stderr,
                "Left " CLI_COUNTED
                " (tags, or latest) that had gone another way. --tags moves them.\n",
                CLI_COUNT_OF(stats.refs_kept, "ref"));
    return CLI_OK;
}

static int run_pull(const cli_call *call) { return copy(call, false); }
static int run_push(const cli_call *call) { return copy(call, true); }

static int run_clone(const cli_call *call) {
    return cli_value(call, "remote") ? run_pull(call)
                                     : cli_misuse(call, "expected --remote FOLDER");
}

static const cli_option copy_options[] = {
    {"remote", 'r', "FOLDER", "the other data folder (default: the one it was cloned from)"},
    {"tags", 't', NULL, "move tags and latest even if they have gone another way"},
    {"verify", 0, NULL, "read what is there already, and replace what is damaged"},
    {0},
};

const cli_command cli_copy_commands[] = {
    {
        .name = "clone",
        .operands = "REPO[:REF] [LOCAL_REPO]",
        .least = 1,
        .most = 2,
        .summary = "Copy a repository from another data folder",
        .details = "With a ref, it copies that image and its ancestors.",
        .examples = "icefold clone shop/raw --remote /mnt/team/images",
        .options = {copy_options},
        .run = run_clone,
    },
    {
        .name = "pull",
        .operands = "REPO[:REF]",
        .least = 1,
        .most = 1,
        .summary = "Fetch the images that a clone lacks",
        .details = "It only adds. `latest` follows unless both sides have moved it.",
        .options = {copy_options},
        .run = run_pull,
    },
    {
        .name = "push",
        .operands = "REPO[:REF] [REMOTE_REPO]",
        .least = 1,
        .most = 2,
        .summary = "Copy a repository to another data folder",
        .details = "It only adds. `latest` follows unless both sides have moved it.",
        .examples = "icefold push shop/raw --remote /mnt/team/images",
        .options = {copy_options},
        .run = run_push,
    },
    {0},
};
