# Each folder adds to these lists.
sources = []
isa_sources = [] # built once for each instruction set: see base/isa.h
inner_libraries = [] # linked whole
dependencies = [
  dependency('libuv', version: '>=1.44'),
  dependency('libxxhash'),
  dependency('libutf8proc'),
  dependency('threads'),
  cc.find_library('m', required: false),
]

private_include = [public_include, include_directories('.')]

# A folder uses only those before it.
subdir('base')
subdir('column')
subdir('kernel')
subdir('io')
subdir('plan')
subdir('cache')
subdir('optimize')
subdir('exec')
subdir('lang')
subdir('image')
subdir('api')

isa_flags = {'portable': []}
if host_machine.cpu_family() == 'x86_64'
  isa_flags += {
    'avx2': ['-march=x86-64-v3', '-mpclmul'],
    'avx512': ['-march=x86-64-v4', '-mpclmul', '-mprefer-vector-width=512'],
  }
endif

foreach isa, flags : isa_flags
  inner_libraries += static_library(
    'kernels_' + isa,
    isa_sources,
    c_args: flags + ['-DICE__THIS_ISA=' + isa],
    include_directories: private_include,
    dependencies: dependencies,
    gnu_symbol_visibility: 'hidden',
    pic: true,
  )
endforeach

libicefold = library(
  'icefold',
  sources,
  link_whole: inner_libraries,
  include_directories: private_include,
  dependencies: dependencies,
  gnu_symbol_visibility: 'hidden',
  version: meson.project_version(),
  install: true,
)
