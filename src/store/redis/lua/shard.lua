-- A shard is one hash. Its fields, by first letter: ":" its own state, "c" counters, "r" the
-- rest of those that are a head alone, "h" head starts, "f" floors, "p" pruning marks and, in the
-- catalog, "d" definitions.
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

-- The token is a number that sums up the state, by way of the text in ":token". A host that brings
-- another one has to have the shard checked.
local function token_of(text)
    return tonumber('0x' .. sub(redis.sha1hex(text), 1, 13))
end

-- `count` numbers the shard's writes. Those up to `confirmed` are held by every place that the
-- server could come back from, and `dirty` is the last that needs to be.
function Shard.load(key)
    local found = redis.call('HMGET', key, ':token', ':counts', ':state')
    if not found[1] then
        return nil
    end
    local shard = cmsgpack.unpack(found[3])
    local counts = #found[2] == COUNTS_SIZE and found[2]
        or found[2] .. struct.pack('<d', token_of(found[1])) -- some were stored without it
    shard.count, shard.confirmed, shard.dirty, shard.token = struct.unpack(COUNTS, counts)
    shard.key, shard.repl_id = key, shard.stamp
    return shard
end

-- A `vital` write is one that something will wait to see confirmed.
function Shard.count_write(shard, vital)
    shard.count = shard.count + 1
    if vital then
        shard.dirty = shard.count
    end
end

-- ":newest" is the record of a counter that has just begun, and the ask that began it. The quick
-- path gives a copy to another new counter that is asked for in the same way and second. Any other
-- write could change how that would begin, and so empties it.
function Shard.write(shard, vital, ...)
    Shard.count_write(shard, vital)
    redis.call('HSET', shard.key, ':newest', '', ':counts',
               struct.pack(COUNTS, shard.count, shard.confirmed, shard.dirty, shard.token), ...)
end

function Shard.save(shard, vital)
    local summary = shard.stop and 'stopped'
        or format('%s:%d:%d:%s', shard.repl_id, shard.generation, shard.recovered, shard.id)
    local state = {
        id = shard.id, stamp = shard.repl_id, generation = shard.generation, since = shard.since,
        cause = shard.cause, jumped_at = shard.jumped_at, recovered = shard.recovered,
        immediate = shard.immediate, stop = shard.stop, halted_by = shard.halted_by,
    }
    shard.token = token_of(summary)
    Shard.write(shard, vital, ':token', summary, ':state', cmsgpack.pack(state))
end

function Shard.stop(shard, kind, detail)
    shard.stop = { kind = kind, detail = detail, at_ms = server_ms() }
    Shard.save(shard, true)
end

-- Whether it is running under this server's replication id, and is as the host last saw it, or
-- later.
function Shard.is_as_seen(shard, token, count_seen)
    return shard and shard.token == token and shard.repl_id == repl_id and shard.count >= count_seen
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

-- The ledger is a key of its own, so it could be evicted or restored alone. It never shrinks.
function Shard.ledger_is_whole(shard)
    if redis.call('HLEN', shard.key .. ':ledger') >= Shard.get(shard, ':ledger', 0) then
        return true
    end
    Shard.stop(shard, 'ledger')
    return false
end

function Shard.count_ledger(shard, vital)
    Shard.write(shard, vital, ':ledger', redis.call('HLEN', shard.key .. ':ledger'))
end
