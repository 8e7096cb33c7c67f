c_tests = executable(
  'c_tests',
  files('api.c', 'chain.c', 'golden.c', 'main.c'),
  c_args: '-DGOLDEN_DIR="@0@"'.format(meson.project_source_root() / 'tests' / 'golden'),
  dependencies: [icefold_dep, dependency('check')],
)
test('c', c_tests, timeout: 300)

stamp_tests = executable(
  'stamp_tests',
  'stamps.c',
  objects: libicefold.extract_all_objects(recursive: false),
  link_whole: isa_libraries,
  include_directories: private_include,
  dependencies: [dependencies, dependency('check')],
)
test('stamps', stamp_tests)
