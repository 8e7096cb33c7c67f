# find_package(icefold).
foreach name : ['icefold-config.cmake', 'icefold-config-version.cmake']
  configure_file(
    input: name + '.in',
    output: name,
    configuration: {'version': meson.project_version()},
    install_dir: get_option('libdir') / 'cmake' / 'icefold',
    install_tag: 'devel',
  )
endforeach
