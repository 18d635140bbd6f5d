local sub = string.sub

-- A counter's record begins with its head, which is all that the usual reservation reads: how much
-- has been taken since the record was saved, how much may be, by callers who ask on which terms,
-- and the value that it began at.
local HEAD, HEAD_SIZE = '<ddc24c19', 59

-- The stamp is the start of this server's replication id; false on a replica. A connection
-- survives demotion and promotion, so every script asks afresh.
local stamp
do
    local info = redis.call('INFO', 'replication')
    local at = string.find(info, 'master_replid:', 1, true)
    stamp = string.find(info, 'role:master', 1, true) and sub(info, at + 14, at + 28) or false
end
