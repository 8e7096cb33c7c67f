# inject.c has a stand-in for each of these.
wrapped = [
  'calloc',
  'fdatasync',
  'fstat64',
  'fstatat64',
  'fsync',
  'ice__alloc',
  'ice__alloc_zeroed',
  'ice__arena_alloc',
  'ice__arena_copy',
  'ice__arena_defer',
  'ice__arena_format',
  'ice__arena_text',
  'ice__arena_zeroed',
  'ice__grow',
  'ice__resize',
  'link',
  'malloc',
  'mkdir',
  'mkostemp64',
  'mmap64',
  'open64',
  'opendir',
  'pread64',
  'pwrite64',
  'read',
  'readdir64',
  'rename',
  'stat64',
  'sync_file_range',
  'unlink',
  'write',
]
fault_link_args = get_option('b_sanitize') == 'none' ? ['-fsanitize=leak'] : []
foreach name : wrapped
  fault_link_args += '-Wl,--wrap=' + name
endforeach

fault_tests = executable(
  'fault_tests',
  files('engine.c', 'icicle.c', 'images.c', 'inject.c', 'live.c', 'live_operators.c', 'main.c', 'spilling.c', 'sql.c', 'sweep.c'),
  kwargs: with_insides,
  link_args: fault_link_args,
)
test('faults', fault_tests, timeout: 1800)
