std = 'lua51'
max_line_length = 100

-- A script is several files joined (scripts.cmake), so a file's top-level locals are for the later
-- ones: they are unused where they stand (211), and look like globals where they are used.
files['src/store'] = {
    read_globals = {
        'redis', 'cjson', 'cmsgpack', 'struct', 'KEYS', 'ARGV',
        'sub', 'format', 'plus', 'repl_id', 'PROGRESS', 'HEADER', 'HEADER_SIZE', 'ASK',
        'Shard', 'DAY_MS', 'server_ms', 'integer',
        'Counter', 'ZERO', 'minus', 'higher',
        'Records', 'Catalog', 'ReplicaSet', 'Check', 'Recovery', 'Upgrade',
        'Visits', 'Witness', 'Confirmation',
    },
    globals = { 'answers' },
    ignore = { '241/Shard', '241/Counter', '241/Records', '241/Catalog', '241/ReplicaSet', '241/Check',
               '241/Visits', '241/Witness', '241/Confirmation',
               '241/Recovery', '241/Upgrade', '211/format', '211/integer', '211/DAY_MS', '211/server_ms',
               '231/repl_id', '211/PROGRESS', '211/HEADER', '211/HEADER_SIZE' },
}
