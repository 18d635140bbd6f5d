local sub = string.sub

-- All that the usual reservation reads and writes. A shard's counts end with its token. A counter's
-- head is "q", the shard's count and confirmed count, the next serial as billions and units, the
-- most that the units may reach, and the terms that callers must ask on.
local COUNTS, COUNTS_SIZE = '<dddd', 32
local HEAD, HEAD_SIZE = '<c1dddddd', 49

-- The replication id is the start of this server's replication id; false on a replica. A connection
-- survives demotion and promotion, so every script asks afresh.
local repl_id
do
    local info = redis.call('INFO', 'replication')
    local at = string.find(info, 'master_replid:', 1, true)
    repl_id = string.find(info, 'role:master', 1, true) and sub(info, at + 14, at + 28) or false
end
