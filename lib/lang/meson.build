subdir('sql')
subdir('splitfile')
