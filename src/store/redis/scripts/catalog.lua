-- Rule 8. The catalog is a log that grows by compare-and-set.
local Catalog = {}

local ENTRIES_PER_READ = 500

function Catalog.read(shard, ask)
    local length, entries = Shard.get(shard, ':length', 0), {}
    for index = ask.since, math.min(length, ask.since + ENTRIES_PER_READ) - 1 do
        table.insert(entries, redis.call('HGET', shard.key, 'd' .. integer(index)))
    end
    return { length = length, entries = entries, written_at = Shard.get(shard, ':written_at', 0) }
end

function Catalog.write(shard, at, entries)
    for offset, entry in ipairs(entries) do
        redis.call('HSET', shard.key, 'd' .. integer(at + offset - 1), entry)
    end
    Shard.write(shard, true, ':length', integer(at + #entries), ':written_at',
                integer(shard.count + 1))
end

function Catalog.append(shard, ask)
    if Shard.get(shard, ':length', 0) ~= ask.length then
        return { conflict = true }
    end
    Catalog.write(shard, ask.length, ask.entries)
    return {}
end
