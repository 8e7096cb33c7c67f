sources += files('chunks.c', 'merge.c', 'operator.c', 'runs.c', 'sorter.c', 'top.c')
