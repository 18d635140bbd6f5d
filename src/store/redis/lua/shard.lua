-- A shard is one hash. Its fields, by first letter: ":" its own state, "c" counters, "h" head
-- starts, "f" floors, "p" pruning marks and, in the catalog, "d" definitions. Beside it, ":keys"
-- has "k" request records; and ":ledger" has those of ledgers, "e" entries and "v" their voiding.
local Shard = {}

local format = string.format
local DAY_MS = 86400000
local WORDS_PER_CALL = 1000
local clock

local function server_ms()
    if not clock then
        local time = redis.call('TIME')
        clock = time[1] * 1000 + math.floor(time[2] / 1000)
    end
    return clock
end

local function integer(number)
    return format('%d', number)
end

-- `count` numbers the shard's writes. Those up to `confirmed` are held by every place that the
-- server could come back from, and `dirty` is the last that needs to be.
function Shard.load(key)
    local found = redis.call('HMGET', key, ':shard', ':progress')
    if not found[1] then
        return nil
    end
    local shard = cmsgpack.unpack(found[1])
    shard.count, shard.confirmed, shard.dirty, shard.version = struct.unpack(PROGRESS, found[2])
    shard.key = key
    return shard
end

-- A `vital` write is one that something will wait to see confirmed.
function Shard.count_write(shard, vital)
    shard.count = shard.count + 1
    if vital then
        shard.dirty = shard.count
    end
end

function Shard.write(shard, vital, ...)
    Shard.count_write(shard, vital)
    redis.call('HSET', shard.key, ':progress',
               struct.pack(PROGRESS, shard.count, shard.confirmed, shard.dirty, shard.version), ...)
end

-- The version spells out all that a host must know before it may reserve. A host that brings
-- another one has to have the shard checked first.
function Shard.save(shard, vital)
    shard.version = shard.stop and 'stopped'
        or format('%s:%d:%d:%s', shard.repl_id, shard.generation, shard.recovered, shard.id)
    Shard.write(shard, vital, ':shard', cmsgpack.pack({
        id = shard.id, repl_id = shard.repl_id, generation = shard.generation, since = shard.since,
        cause = shard.cause, jumped_at = shard.jumped_at, recovered = shard.recovered,
        immediate = shard.immediate, stop = shard.stop, halted_by = shard.halted_by,
        copying = shard.copying,
    }))
end

-- `count` keeps the writes of a stop from passing for those of the server that it came from.
function Shard.stop(shard, stop)
    stop.at_ms = stop.at_ms or server_ms()
    stop.count = stop.count or shard.repl_id ~= repl_id and stop.kind ~= 'retired' and shard.count
        or nil
    shard.stop = stop
    Shard.save(shard, true)
end

-- Whether it is running under this server's replication id, and is as the host last saw it, or
-- later.
function Shard.is_as_seen(shard, version, count_seen)
    return shard and shard.version == version and shard.repl_id == repl_id
        and shard.count >= count_seen
end

-- In few calls, though Lua can pass only so many arguments to each.
function Shard.put_all(key, fields)
    local words, count = {}, 0
    for field, value in pairs(fields) do
        words[count + 1], words[count + 2], count = field, value, count + 2
        if count == WORDS_PER_CALL or not next(fields, field) then
            redis.call('HSET', key, unpack(words, 1, count))
            count = 0
        end
    end
end

function Shard.get(shard, field, default)
    local text = redis.call('HGET', shard.key, field)
    return text and cjson.decode(text) or default
end

-- Some imitations of Redis keep their replication id through a restart.
function Shard.is_on_process(set, run, pid)
    return set.primary == run and (set.pid or pid) == pid
end

-- The latest time that the server's clock is known to have shown. With "appendfsync everysec",
-- Redis syncs nothing while its clock is behind its last sync: see safety/disk.c.
function Shard.note_clock(shard)
    if server_ms() > Shard.get(shard, ':clock', 0) then
        redis.call('HSET', shard.key, ':clock', integer(server_ms()))
    end
end

function Shard.forget_clock(shard)
    redis.call('HSET', shard.key, ':clock', 0)
end

-- The ledger is a key of its own, so it could be evicted or restored alone. It never shrinks.
function Shard.ledger_is_whole(shard)
    if redis.call('HLEN', shard.key .. ':ledger') >= Shard.get(shard, ':ledger', 0) then
        return true
    end
    Shard.stop(shard, { kind = 'ledger' })
    return false
end

function Shard.count_ledger(shard, vital)
    Shard.write(shard, vital, ':ledger', redis.call('HLEN', shard.key .. ':ledger'))
end

function Shard.start_prune_clock(shard, now_ms)
    redis.call('HSETNX', shard.key, ':sweep', cjson.encode({ wall_ms = now_ms, seen_ms = now_ms }))
end
