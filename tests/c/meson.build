c_tests = executable(
  'c_tests',
  files('api.c', 'chain.c', 'golden.c', 'main.c'),
  c_args: '-DGOLDEN_DIR="@0@"'.format(meson.project_source_root() / 'tests' / 'golden'),
  dependencies: [icefold_dep, dependency('check')],
)
test('c', c_tests, timeout: 300)
