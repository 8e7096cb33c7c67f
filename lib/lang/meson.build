subdir('sql')
