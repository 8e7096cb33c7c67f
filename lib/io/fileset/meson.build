sources += files('hive.c', 'join.c', 'paths.c', 'scan.c', 'set.c')
