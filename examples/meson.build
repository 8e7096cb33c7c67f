foreach name : ['fares', 'riders']
  executable(name, name + '.c', dependencies: icefold_dep, build_by_default: false)
endforeach
