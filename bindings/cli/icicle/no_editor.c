/* Stands in for editor.c in a build without libedit, where the terminal's own editing has to do. */
#include "icicle/repl.h"

cli_editor *cli_editor_open(const cli_repl *repl) {
    (void)repl;
    return NULL;
}

const char *cli_editor_read(cli_editor *self, const char *prompt) {
    (void)self, (void)prompt;
    return NULL;
}

void cli_editor_close(cli_editor *self) { (void)self; }
