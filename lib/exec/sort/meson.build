sources += files('merge.c', 'operator.c', 'runs.c', 'sorter.c', 'top.c')
