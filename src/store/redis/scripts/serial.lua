-- Serials are strings of 19 digits, since Lua's numbers are exact only to 2^53. They compare as
-- strings. Amounts, and differences that matter, are small enough to be numbers.
local sub, format = string.sub, string.format

local function plus(serial, amount)
    local low = sub(serial, 11) + amount % 1e9
    return format('%010d%09d', sub(serial, 1, 10) + (amount - amount % 1e9 + low - low % 1e9) / 1e9,
                  low % 1e9)
end

-- The stamp is the start of this server's replication id; false on a replica. A connection
-- survives demotion and promotion, so every script asks afresh.
local stamp
do
    local info = redis.call('INFO', 'replication')
    local at = string.find(info, 'master_replid:', 1, true)
    stamp = string.find(info, 'role:master', 1, true) and sub(info, at + 14, at + 28) or false
end
