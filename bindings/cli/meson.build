cli_sources = files(
  'arguments.c',
  'cache.c',
  'help.c',
  'input.c',
  'main.c',
  'output.c',
  'report.c',
)

executable(
  'icefold',
  cli_sources,
  dependencies: icefold_dep,
  install: true,
  # pip links the library in. Otherwise the command finds it under any prefix.
  install_rpath: get_option('python') ? '' : '$ORIGIN/..' / get_option('libdir'),
  install_tag: get_option('python') ? 'python-runtime' : 'runtime',
)
