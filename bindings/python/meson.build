# The package, with its own copy of the library beside it. `pip install` builds this.
python = import('python').find_installation(pure: false)
package_dir = python.get_install_dir() / 'icefold'

install_subdir(
  'icefold',
  install_dir: python.get_install_dir(),
  install_tag: 'python-runtime',
  exclude_directories: ['__pycache__', '_methods/__pycache__', 'expr/__pycache__'],
)

shared_module(
  'icefold',
  link_whole: libicefold,
  dependencies: dependencies,
  install: true,
  install_dir: package_dir,
  install_tag: 'python-runtime',
)

if get_option('bundle')
  install_data('launcher.py', rename: 'icefold', install_dir: get_option('bindir'), install_tag: 'python-runtime')
endif
