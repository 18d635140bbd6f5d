local sub = string.sub

-- All that the usual reservation reads and writes. A shard's ":progress" is its count of writes,
-- how many of those are confirmed, the last that needs to be, and its version: see Shard.save().
-- A counter begins with a header: "n", its next serial, how far that may go with no other work, its
-- generation, the day of its last use, and how many days it is kept.
local PROGRESS = '<ddds'
local HEADER, HEADER_SIZE = '<c1ddI4I4I4', 29

-- The start of this server's replication id; false on a replica. A connection survives demotion and
-- promotion, so every script asks afresh.
local repl_id
do
    local info = redis.call('INFO', 'replication')
    local at = string.find(info, 'master_replid:', 1, true)
    repl_id = string.find(info, 'role:master', 1, true) and sub(info, at + 14, at + 28) or false
end
