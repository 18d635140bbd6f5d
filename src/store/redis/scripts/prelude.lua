local sub = string.sub

-- The stamp is the start of this server's replication id; false on a replica. A connection
-- survives demotion and promotion, so every script asks afresh.
local stamp
do
    local info = redis.call('INFO', 'replication')
    local at = string.find(info, 'master_replid:', 1, true)
    stamp = string.find(info, 'role:master', 1, true) and sub(info, at + 14, at + 28) or false
end
