cli_sources += files(
  'batch.c',
  'facts.c',
  'repl.c',
  'repl_commands.c',
  'repl_output.c',
  'repl_settings.c',
  'session.c',
)

libedit = dependency('libedit', required: get_option('libedit'))
cli_sources += libedit.found() ? files('completion.c', 'editor.c') : files('no_editor.c')
