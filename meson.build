project(
  'icefold',
  'c',
  version: '0.1.0',
  meson_version: '>=1.0.0',
  default_options: ['c_std=c11', 'buildtype=release', 'warning_level=2', 'default_library=both'],
)

cc = meson.get_compiler('c')
add_project_arguments(
  '-D_GNU_SOURCE',
  '-DICE__VERSION="@0@"'.format(meson.project_version()),
  # Fused multiply-add would make results differ between instruction sets.
  '-ffp-contract=off',
  '-fno-math-errno',
  '-fno-trapping-math',
  # Vectors are untyped memory, which movers copy by width and kernels read by type.
  '-fno-strict-aliasing',
  '-Wshadow',
  '-Wvla',
  '-Wstrict-prototypes',
  '-Wmissing-prototypes',
  '-Wno-missing-field-initializers',
  language: 'c',
)
if cc.get_id() == 'clang'
  # The kernels use GCC's loop pragmas, and & and | on booleans to avoid branches.
  add_project_arguments(
    cc.get_supported_arguments(
      '-Wno-unknown-pragmas',
      '-Wno-bitwise-instead-of-logical',
      '-Wno-bitwise-conditional-parentheses',
    ),
    language: 'c',
  )
endif

public_include = include_directories('include')
subdir('lib')
install_headers('include/icefold.h')
import('pkgconfig').generate(
  libicefold,
  description: 'An embeddable dataframe engine for data that keeps changing',
)
subdir('bindings/cmake')

icefold_dep = declare_dependency(link_with: libicefold, include_directories: public_include)
meson.override_dependency('icefold', icefold_dep)

if get_option('python')
  subdir('bindings/python')
elif not meson.is_subproject()
  subdir('examples')
endif
if get_option('command').disable_auto_if(meson.is_subproject()).allowed()
  subdir('bindings/cli')
endif
if get_option('tests')
  subdir('tests/c')
  subdir('tests/faults')
  subdir('tests/fuzz')
endif
