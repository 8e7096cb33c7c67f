foreach name : ['fares', 'riders']
  executable(name, name + '.c', dependencies: icefold_dep)
endforeach
