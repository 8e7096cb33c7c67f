subdir('sql')
subdir('splitfile')
subdir('icicle')
