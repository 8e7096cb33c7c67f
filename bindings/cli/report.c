/* How a command ends: messages, exit statuses, signals and closed pipes. */
#include <errno.h>
#include <poll.h>
#include <signal.h>
#include <stdarg.h>
#include <stdatomic.h>
#include <string.h>
#include <unistd.h>

#include "frame.h"

/* A signal handler has no other way to these. */
static ice_connection *_Atomic connection_to_cancel;
static atomic_int stopping_signal;
static atomic_bool outlives_interrupts;

static void die_of(int number) {
    signal(number, SIG_DFL);
    raise(number);
}

static void on_signal(int number) {
    bool is_second = atomic_exchange(&stopping_signal, number);
    if (is_second && !(number == SIGINT && outlives_interrupts)) die_of(number);
    ice_cancel(connection_to_cancel);
}

void cli_catch_signals(ice_connection *connection) {
    static const int numbers[] = {SIGINT, SIGTERM, SIGHUP};
    connection_to_cancel = connection;
    for (size_t i = 0; connection && i < CLI_COUNT(numbers); i++) {
        /* Without SA_RESTART, so that a wait for input ends. What nohup ignores stays ignored. */
        struct sigaction action = {.sa_handler = on_signal}, inherited;
        if (sigaction(numbers[i], NULL, &inherited) == 0 && inherited.sa_handler != SIG_IGN)
            sigaction(numbers[i], &action, NULL);
    }
}

bool cli_interrupted(void) { return stopping_signal != 0; }

void cli_outlive_interrupts(void) { outlives_interrupts = true; }

bool cli_forget_interrupt(void) {
    return atomic_compare_exchange_strong(&stopping_signal, &(int){SIGINT}, 0);
}

/* As after `icefold ... | head`, which is no cause for a message. */
static bool reader_has_left(void) {
    struct pollfd output = {.fd = STDOUT_FILENO};
    return poll(&output, 1, 0) == 1 && (output.revents & POLLERR);
}

static void print_message(const cli_command *command, const char *format, va_list arguments) {
    fflush(stdout);
    fprintf(stderr, "icefold%s%s: ", command ? " " : "", command ? command->name : "");
    vfprintf(stderr, format, arguments);
    fputc('\n', stderr);
}

int cli_fail(const char *format, ...) {
    if (cli_interrupted()) return CLI_FAILED;
    va_list arguments;
    va_start(arguments, format);
    print_message(NULL, format, arguments);
    va_end(arguments);
    return CLI_FAILED;
}

int cli_misuse(const cli_call *call, const char *format, ...) {
    const cli_command *command = call->command;
    va_list arguments;
    va_start(arguments, format);
    print_message(command, format, arguments);
    va_end(arguments);
    fprintf(stderr, "Try 'icefold %s%s--help'.\n", command ? command->name : "",
            command ? " " : "");
    return CLI_MISUSED;
}

static int report(const ice_error *error) {
    if (!error) return CLI_OK;
    if (ice_error_status(error) == ICE_IO && reader_has_left()) die_of(SIGPIPE);
    return cli_fail("%s", ice_error_text(error));
}

int cli_check(ice_error *error) {
    int status = report(error);
    ice_error_free(error);
    return status;
}

int cli_check_table(const ice_table *table) { return report(ice_table_error(table)); }

int cli_finish(int status) {
    bool unwritten = fflush(stdout) != 0 || ferror(stdout);
    int cause = errno;
    if (stopping_signal) die_of(stopping_signal); /* which also stops a shell's loop */
    if (unwritten && reader_has_left()) die_of(SIGPIPE);
    return unwritten && !status ? cli_fail("cannot write the output: %s", strerror(cause)) : status;
}
