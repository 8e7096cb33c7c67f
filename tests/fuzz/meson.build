# Each target is NAME.c, with its inputs in inputs/NAME/.
fuzz_targets = [
  'cache_entry',
  'csv',
  'icicle',
  'json',
  'manifest',
  'parquet',
  'plan_json',
  'psv',
  'splitfile',
  'sql',
  'time_zone',
]

if get_option('fuzz')
  foreach name : fuzz_targets
    executable(name, name + '.c', 'fuzz.c', kwargs: with_insides, link_args: '-fsanitize=fuzzer',
               c_args: '-DFUZZ_TARGET=LLVMFuzzerTestOneInput')
  endforeach
else
  # One program holds every target, and replays their inputs as tests.
  target_libraries = []
  target_list = ''
  foreach name : fuzz_targets
    target_libraries += static_library('fuzz_' + name, name + '.c', c_args: '-DFUZZ_TARGET=fuzz_' + name,
                                       include_directories: private_include,
                                       dependencies: [dependencies, test_support])
    target_list += 'X(@0@)'.format(name)
  endforeach
  replay = executable('replay', 'replay.c', 'fuzz.c', kwargs: with_insides, link_with: target_libraries,
                      c_args: ['-DFUZZ_TARGETS(X)=' + target_list,
                               '-DINPUTS_DIR="@0@"'.format(meson.current_source_dir() / 'inputs')])
  test('replay', replay, timeout: 300)
endif
