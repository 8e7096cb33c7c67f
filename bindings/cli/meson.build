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
  'report.c',
  'sql.c',
)

if not get_option('python')
  # It finds the library under any prefix.
  installing = {'install_rpath': '$ORIGIN/..' / get_option('libdir')}
elif get_option('bundle')
  # It stays near the bundled libraries, and the package's launcher goes on the PATH.
  installing = {'install_tag': 'python-runtime', 'install_dir': package_dir}
else
  installing = {'install_tag': 'python-runtime'}
endif
executable('icefold', cli_sources, dependencies: icefold_dep, install: true, kwargs: installing)
