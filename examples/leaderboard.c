/* A running leaderboard over a growing log, on a libuv loop. A timer plays a short game.
 *
 *     cc leaderboard.c $(pkg-config --cflags --libs icefold libuv) -o leaderboard
 *     ./leaderboard /tmp/scores.csv */
#include <stdio.h>

#include <icefold.h>
#include <uv.h>

static const char *const game[] = {"bo,5", "cy,4", "ada,6", "di,1", "di,12", NULL};

typedef struct match {
    const char *log;
    const char *const *next_score;
    ice_view *board;
    ice_watch *watch;
} match;

static void write_line(const char *path, const char *mode, const char *line) {
    FILE *file = fopen(path, mode);
    if (!file || (fprintf(file, "%s\n", line) < 0) | fclose(file)) perror(path);
}

static void play(uv_timer_t *timer) {
    match *self = timer->data;
    if (*self->next_score) {
        write_line(self->log, "a", *self->next_score++);
        uv_timer_start(timer, play, *self->next_score ? 100 : 1000, 0);
        return;
    }
    /* With these two closed, the loop ends. */
    ice_watch_stop(self->watch);
    uv_close((uv_handle_t *)timer, NULL);
}

/* A score that leaves the top three as they are does not get here. */
static void show(void *context, ice_table *changes) {
    const match *self = context;
    ice_table *rows = ice_failed(changes) ? ice_retain(changes) : ice_view_rows(self->board);
    char *grid = NULL;
    ice_error *error = ice_format(rows, 3, &grid);
    printf("%s", error ? ice_error_text(error) : grid);
    ice_error_free(error);
    ice_free(grid);
    ice_release(rows);
    ice_release(changes);
}

int main(int argc, char **argv) {
    if (argc != 2) {
        fprintf(stderr, "usage: leaderboard NEW_LOG.csv\n");
        return 2;
    }
    match self = {argv[1], game};
    write_line(self.log, "wx", "player,points\nada,3");

    ice_connection *con = ice_connect(NULL);
    ice_table *t = ice_group_by(ice_read_csv(con, self.log, NULL), ice_col("player"));
    t = ice_agg(t, ice_as("points", ice_sum(ice_col("points"))));
    t = ice_order_by(t, ICE_LIST(ice_desc(ice_col("points")), ice_col("player")));
    self.board = ice_live(ice_head(t, 3));

    uv_loop_t *loop = uv_default_loop();
    ice_watch_options options = {sizeof options, loop, show, &self};
    ice_error *error = ice_view_watch(self.board, &options, &self.watch);
    if (error) {
        fprintf(stderr, "%s\n", ice_error_text(error));
    } else {
        uv_timer_t timer = {.data = &self};
        uv_timer_init(loop, &timer);
        uv_timer_start(&timer, play, 100, 0);
        uv_run(loop, UV_RUN_DEFAULT);
    }
    int status = error != NULL || uv_loop_close(loop) != 0;
    ice_error_free(error);
    ice_view_release(self.board);
    ice_disconnect(con);
    return status;
}
