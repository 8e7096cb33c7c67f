test_support = declare_dependency(
  link_with: static_library(
    'test_support',
    files('chain.c', 'golden_cases.c', 'support.c'),
    c_args: '-DGOLDEN_DIR="@0@"'.format(meson.project_source_root() / 'tests' / 'golden'),
    include_directories: public_include,
    dependencies: dependency('check'),
  ),
  include_directories: '.',
  dependencies: dependency('check'),
)
# For a program that reaches the library's private functions.
with_insides = {
  'objects': libicefold.extract_all_objects(recursive: false),
  'link_whole': inner_libraries,
  'include_directories': private_include,
  'dependencies': [dependencies, test_support],
}

c_tests = executable(
  'c_tests',
  files('api.c', 'golden.c', 'hosting.c', 'live.c', 'main.c', 'psv.c', 'sql.c', 'threads.c'),
  dependencies: [icefold_dep, dependency('libuv'), test_support],
)
test('c', c_tests, timeout: 300)

stamp_tests = executable(
  'stamp_tests',
  'stamps.c',
  kwargs: with_insides,
  link_args: '-Wl,--wrap=clock_gettime,--wrap=fdatasync,--wrap=fstat64,--wrap=fstatfs64,--wrap=pread64,--wrap=stat64,--wrap=sync_file_range,--wrap=uv_gettimeofday',
)
test('stamps', stamp_tests, timeout: 300)
