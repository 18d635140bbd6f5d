-- Rule 8. The catalog is a log that grows by compare-and-set.
local Catalog = {}

local ENTRIES_PER_READ = 500

function Catalog.read(shard, ask)
    local length, entries = Shard.get(shard, ':length', 0), {}
    for index = ask.since, math.min(length, ask.since + ENTRIES_PER_READ) - 1 do
        table.insert(entries, redis.call('HGET', shard.key, 'd' .. integer(index)))
    end
    return { length = length, entries = entries, written_at = Shard.get(shard, ':written_at', 0),
             by_skip = ask.since == 0 and Shard.get(shard, ':by_skip'),
             deposit = shard.stop and Shard.get(shard, ':deposit') }
end

-- Entries that a host has and a stopped catalog lacks, for whoever recovers it.
function Catalog.deposit(shard, ask)
    if shard.stop and shard.id == ask.id and #ask.entries > #Shard.get(shard, ':deposit', {}) then
        Shard.write(shard, false, ':deposit', cjson.encode(ask.entries))
    end
    return {}
end

local function put_entries(shard, at, entries)
    local fields = {}
    for offset, entry in ipairs(entries) do
        fields['d' .. integer(at + offset - 1)] = entry
    end
    Shard.put_all(shard.key, fields)
end

function Catalog.write(shard, at, entries)
    put_entries(shard, at, entries)
    Shard.write(shard, true, ':length', integer(at + #entries), ':written_at',
                integer(shard.count + 1), ':staged', '')
end

-- Many entries come in parts, so that no script runs long. They lie beyond the log's length until
-- the last, and ":staged" shows that no other writer or lost write has come between.
function Catalog.append(shard, ask)
    if Shard.get(shard, ':length', 0) ~= ask.length or ask.offset > 0
        and redis.call('HGET', shard.key, ':staged') ~= ask.writer .. integer(ask.offset) then
        return { conflict = true }
    end
    if ask.last then
        Catalog.write(shard, ask.length + ask.offset, ask.entries)
    else
        put_entries(shard, ask.length + ask.offset, ask.entries)
        Shard.write(shard, false, ':staged', ask.writer .. integer(ask.offset + #ask.entries))
    end
    return {}
end
