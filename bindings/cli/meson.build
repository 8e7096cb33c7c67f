cli_sources = files(
  'arguments.c',
  'cache.c',
  'help.c',
  'input.c',
  'main.c',
  'output.c',
  'report.c',
)

executable('icefold', cli_sources, dependencies: icefold_dep, install: true)
