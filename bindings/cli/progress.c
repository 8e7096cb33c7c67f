/* What a command says about its work on standard error: the progress bar, and --stats. */
#include <inttypes.h>

#include "frame.h"

enum { WAIT_SECONDS = 2, BAR_WIDTH = 30 };

static bool is_hidden;

void cli_hide_progress(bool hides) { is_hidden = hides; }

void cli_show_progress(void *context, const ice_progress *progress) {
    (void)context;
    if (is_hidden || progress->seconds < WAIT_SECONDS) return;
    char bar[BAR_WIDTH + 1] = "";
    for (int i = 0; i < BAR_WIDTH; i++) bar[i] = i < progress->fraction * BAR_WIDTH ? '#' : '.';
    if (progress->has_ended)
        fputs("\r\033[K", stderr);
    else
        fprintf(stderr, "\r[%s] %3.0f%%  %.0f s\033[K", bar, progress->fraction * 100,
                progress->seconds);
}

static struct {
    ice_connection *connection;
    ice_run_stats survey, query;
} counts;

static ice_run_stats last_run(void) {
    ice_run_stats stats = {.size = sizeof stats};
    ice_last_run(counts.connection, &stats);
    return stats;
}

void cli_start_counting(ice_connection *connection) { counts.connection = connection; }

void cli_count_survey(void) { counts.survey = last_run(); }

void cli_count_last_run(void) {
    if (!counts.query.size) counts.query = last_run();
}

void cli_print_stats(void) {
    cli_count_last_run();
    const ice_run_stats *query = &counts.query, *survey = &counts.survey;
    fflush(stdout);
    fprintf(stderr,
            "bytes: %" PRIu64 " parsed, %" PRIu64 " verified, %" PRIu64 " spilled; nodes: %" PRIu64
            " reused, %" PRIu64 " refreshed, %" PRIu64 " computed\n",
            query->bytes_parsed + survey->bytes_parsed,
            query->bytes_verified + survey->bytes_verified, query->bytes_spilled,
            query->nodes_reused, query->nodes_refreshed, query->nodes_computed);
}
