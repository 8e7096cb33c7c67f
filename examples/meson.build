foreach name : ['fares', 'riders']
  executable(name, name + '.c', dependencies: icefold_dep, build_by_default: false)
endforeach
executable(
  'leaderboard',
  'leaderboard.c',
  dependencies: [icefold_dep, dependency('libuv')],
  build_by_default: false,
)
