cli_sources = files(
  'arguments.c',
  'cache.c',
  'help.c',
  'images/builds.c',
  'images/changes.c',
  'images/copies.c',
  'images/reports.c',
  'images/rows.c',
  'images/shared.c',
  'input.c',
  'main.c',
  'output.c',
  'progress.c',
  'report.c',
  'sql.c',
)
subdir('icicle')

if get_option('python')
  settings = {'link_with': static_icefold, 'install_tag': 'python-runtime'}
else
  # It finds the library under any prefix.
  settings = {'link_with': libicefold, 'install_rpath': '$ORIGIN/..' / get_option('libdir')}
endif
if get_option('bundle')
  # It stays near the bundled libraries, and the package's launcher goes on the PATH.
  settings += {'install_dir': package_dir}
endif
executable(
  'icefold',
  cli_sources,
  include_directories: public_include,
  dependencies: libedit,
  install: true,
  kwargs: settings,
)
