# The package, with its own copy of the library beside it. `pip install` builds this.
python = import('python').find_installation(pure: false)
package_dir = python.get_install_dir() / 'icefold'
static_icefold = libicefold.get_static_lib()

bytecode = []
foreach folder : ['', '_engines', '_engines/rules', '_engines/spark', '_methods', 'expr']
  bytecode += folder / '__pycache__'
endforeach
install_subdir(
  'icefold',
  install_dir: python.get_install_dir(),
  install_tag: 'python-runtime',
  exclude_directories: bytecode,
)

shared_module(
  'icefold',
  link_whole: static_icefold,
  dependencies: dependencies,
  install: true,
  install_dir: package_dir,
  install_tag: 'python-runtime',
)

if get_option('bundle') and curl.found()
  shared_module(
    'icefold_curl',
    'curl_anchor.c',
    dependencies: curl,
    install: true,
    install_dir: package_dir,
    install_tag: 'python-runtime',
  )
endif
if get_option('bundle')
  install_data('launcher.py', rename: 'icefold', install_dir: get_option('bindir'), install_tag: 'python-runtime')
endif
