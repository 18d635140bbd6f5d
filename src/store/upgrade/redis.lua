-- Upgrading Redis from format 1. A shard's own fields are converted by the first operation that
-- finds them, in one step. A counter is read in its old form until it is next written, so that no
-- script has to visit them all.
local Upgrade = {}

-- Every shard keeps format 1's fields, saying that it has stopped. An older bizid then neither
-- issues from it nor takes it for missing and makes another over it.
function Upgrade.shut_out_older_builds(key, id)
    local stop = { kind = 'it has format 2, so upgrade this bizid, and do not do as follows' }
    redis.call('HSET', key, ':token', 'stopped', ':counts', string.rep('\0', 32),
               ':state', cmsgpack.pack({ id = id, stop = stop }))
end

-- A counter was either a head of 49 bytes, with the rest in a field of its own, or 59 bytes and
-- then the rest. Gives its next serial, and the rest: its generation, its day, and so on.
local function read_counter(key, field, record)
    if #record == 49 then
        local billions, units = struct.unpack('<dd', record, 18)
        local serial = format('%010d%09d', billions + math.floor(units / 1e9), units % 1e9)
        return serial, redis.call('HGET', key, 'r' .. sub(field, 2))
    end
    return sub(record, 41, 59), sub(record, 60)
end

function Upgrade.counter(key, field, record)
    local c, rest = {}
    c.next, rest = read_counter(key, field, record)
    c.generation, c.day, c.confirmed, c.written, c.written_at, c.grant, c.room, c.raised_ms,
        c.raised_next, c.period, c.groups, c.ends_ms, c.keep, c.created_ms, c.created_next,
        c.ledger_first, c.block_first, c.block_end, c.skips = cmsgpack.unpack(rest)
    c.old_field = 'r' .. sub(field, 2)
    return c
end

-- A group had one floor.
function Upgrade.floors(stored)
    return stored.next and { stored } or stored
end

-- A replica set had one epoch, whoever had counted it.
function Upgrade.replica_set(set)
    set.epochs, set.epoch = set.epochs or { any = set.epoch }, nil
    set.addresses = set.addresses or {}
    return set
end

-- Returns the shard, or nil if there is none of format 1 either.
function Upgrade.shard(key)
    local old = redis.call('HMGET', key, ':state', ':counts', ':roll', 'c!copy')
    local shard = old[1] and cmsgpack.unpack(old[1])
    if not shard or not shard.stamp then
        return nil
    end
    shard.key, shard.repl_id = key, shard.stamp
    shard.count, shard.confirmed, shard.dirty = struct.unpack('<ddd', old[2])
    -- A counter of this name, at 1, marked an unfinished copy.
    shard.copying = shard.stop and old[4] and read_counter(key, 'c!copy', old[4]) + 0 == 1 or nil

    local identity, history = Shard.get(shard, ':identity'), Shard.get(shard, ':history', {})
    identity.format = 2
    for _, past in ipairs(history) do
        past.repl_id, past.stamp = past.stamp, nil
    end
    Shard.save(shard, false)
    redis.call('HSET', key, ':identity', cjson.encode(identity), ':history', cjson.encode(history),
               ':replicas', old[3] or '{}')
    redis.call('HDEL', key, ':roll', ':newest', ':sweep', 'c!copy', 'r!copy')
    -- There were leases with no Sentinel or Cluster too, and nobody renews those now. One that is
    -- on its primary still has every replica that it lists.
    local set = old[3] and cjson.decode(old[3])
    if set and not set.epoch and shard.repl_id == repl_id then
        for _, replica in pairs(set.replicas) do
            replica.droppable = false
        end
        redis.call('HSET', key, ':replicas', cjson.encode(set), ':seen', '{}')
    end
    if key == 'bizid:{catalog}' then
        Shard.start_prune_clock(shard, server_ms())
    end
    Upgrade.shut_out_older_builds(key, shard.id)
    return shard
end
