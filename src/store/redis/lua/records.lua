-- Reading, raising and pruning what a shard stores. Records are as in store.h.
local Records = {}

local COUNTER, FLOOR, PRUNED, KEY, ENTRY = 1, 2, 4, 8, 16
local PAGE = 100
local SWEEP_INTERVAL_MS = 3600000

local function counter_record(name, counter)
    return {
        kind = COUNTER, name = name, groups = counter.groups, period = counter.period,
        next = counter.next, ceiling = counter.written, ledger_first = counter.ledger_first,
        block_first = counter.block_first, block_end = counter.block_end,
        ends_ms = counter.ends_ms, keep = counter.keep, used_ms = counter.day * DAY_MS,
        created_ms = counter.created_ms, created_next = counter.created_next,
        skips = counter.skips[1] and counter.skips,
    }
end

local function floor_record(group, period, floor, ceiling)
    return { kind = FLOOR, name = group, period = period, next = floor, ceiling = ceiling }
end

-- By the first letter of a field.
local READERS = {
    c = function(shard, name, value)
        return counter_record(name, Counter.decode(shard, 'c' .. name, value))
    end,
    h = function(shard, name, value)
        local model = Counter.decode(shard, 'h' .. name, value)
        return floor_record(model.groups, model.period, model.next, model.written)
    end,
    f = function(_, name, value)
        local floor = cjson.decode(value)
        return floor_record(name, floor.period, floor.next, floor.next)
    end,
    p = function(_, name, value)
        return { kind = PRUNED, name = name, period = value + 0 }
    end,
    k = function(_, name, value)
        local first, _, ends_ms, note = cmsgpack.unpack(value)
        return { kind = KEY, name = name, next = first, ends_ms = ends_ms, note = note }
    end,
    e = function(shard, name, value)
        return { kind = ENTRY, name = sub(name, 20), next = sub(name, 1, 19), note = value,
                 void_note = redis.call('HGET', shard.key .. ':ledger', 'v' .. name) or nil }
    end,
}

function Records.scan(shard, ask)
    local page = redis.call('HSCAN', shard.key .. ask.suffix, ask.cursor, 'COUNT', PAGE,
                            'MATCH', '[' .. ask.letters .. ']*')
    local records = {}
    for at = 1, #page[2], 2 do
        local field = page[2][at]
        table.insert(records, READERS[sub(field, 1, 1)](shard, sub(field, 2), page[2][at + 1]))
    end
    return { cursor = page[1], records = records }
end

function Records.get(shard, ask)
    local counter = Counter.load(shard, 'c' .. ask.name)
    if counter then
        return { records = { counter_record(ask.name, counter) } }
    end
    counter = Counter.unseen(shard, ask.period, ask.groups)
    if counter and counter.next > ZERO then
        return { records = { floor_record(ask.groups, ask.period, counter.next, counter.next) } }
    end
    return { pruned = not counter }
end

function Records.entries(shard, ask)
    local records = {}
    for offset = 0, ask.amount - 1 do
        local name = plus(ask.first, offset) .. ask.name
        local note = redis.call('HGET', shard.key .. ':ledger', 'e' .. name)
        if note then
            table.insert(records, READERS.e(shard, name, note))
        end
    end
    return { records = records }
end

function Records.head_start(shard, ask)
    Counter.head_start(shard, ask)
    return {}
end

local function raise_mark(shard, group, period)
    if period > Shard.get(shard, 'p' .. group, -1) then
        Shard.write(shard, false, 'p' .. group, integer(period))
    end
end

local function leaves_hole(counter, record)
    return counter and record.next > counter.next and counter.ledger_first ~= ''
        and counter.ledger_first < counter.next
end

local function raise_counter(shard, counter, record, mode)
    local empty_ledger = counter.ledger_first == counter.next
    if record.next > counter.next then
        if mode == 'recover' then
            Counter.skip_to(counter, record.next, 'recovery', server_ms())
        end
        counter.next, counter.raised_next = record.next, record.next
        Counter.write_ceiling(shard, counter, plus(record.next, counter.grant))
    end
    if record.ledger_first and (counter.ledger_first == '' or empty_ledger) then
        counter.ledger_first = record.ledger_first < record.next and record.ledger_first
            or counter.next
        counter.confirmed, counter.written, counter.grant = counter.next, counter.next, 0
    elseif empty_ledger then
        counter.ledger_first = counter.next
    end
    if record.block_end and record.block_end > counter.block_end then
        Counter.note_block(counter, record.block_first, record.block_end)
    end
    if counter.created_ms == 0 then
        counter.created_ms, counter.created_next = record.created_ms, record.created_next
    end
    Counter.touch(counter, record)
end

-- Each returns whether the record existed.
local WRITERS = {
    [COUNTER] = function(shard, record, mode)
        local found = Counter.load(shard, 'c' .. record.name)
        local counter = found
        if mode == 'expiry' then
            if found then
                found.ends_ms = record.ends_ms
            end
        elseif not found or mode ~= 'if-new' then
            counter = found or Counter.unseen(shard, record.period, record.groups)
            if counter then
                raise_counter(shard, counter, record, mode)
            end
        end
        if counter then
            Counter.save(shard, 'c' .. record.name, counter)
        end
        return found
    end,
    [FLOOR] = function(shard, record)
        local found = Shard.get(shard, 'f' .. record.name)
        local old = found or record
        Shard.write(shard, false, 'f' .. record.name, cjson.encode({
            period = math.max(old.period, record.period), next = higher(old.next, record.next),
            at_ms = server_ms(),
        }))
        return found
    end,
    [PRUNED] = function(shard, record)
        local found = Shard.get(shard, 'p' .. record.name)
        raise_mark(shard, record.name, record.period)
        return found
    end,
    [KEY] = function(shard, record)
        return redis.call('HSETNX', shard.key .. (record.ends_ms == 0 and ':ledger' or ':keys'),
                          'k' .. record.name,
                          cmsgpack.pack(record.next, 0, record.ends_ms, record.note)) == 0
    end,
    [ENTRY] = function(shard, record, mode)
        local ledger, name = shard.key .. ':ledger', record.next .. record.name
        local found = redis.call('HEXISTS', ledger, 'e' .. name) == 1
        if not found and mode ~= 'void' then
            redis.call('HSET', ledger, 'e' .. name, record.note)
        end
        if record.void_note and (found or mode ~= 'void') then
            redis.call('HSETNX', ledger, 'v' .. name, record.void_note)
        end
        return found
    end,
}

-- The INCR recipes send EXPIRE and "SETNX key 0" all day, and losing either repeats nothing.
local function may_be_lost(record, mode, found)
    return mode == 'expiry' or mode == 'if-new' and (found or record.next <= plus(ZERO, 1))
end

function Records.put(shard, ask)
    for _, record in ipairs(ask.mode == 'adopt' and ask.records or {}) do
        if leaves_hole(Counter.load(shard, 'c' .. record.name), record) then
            return { hole = record.name }
        end
    end
    local found, vital = {}, false
    for index, record in ipairs(ask.records) do
        found[index] = WRITERS[record.kind](shard, record, ask.mode) and true or false
        vital = vital or not may_be_lost(record, ask.mode, found[index])
    end
    if ask.ledger then
        Shard.count_ledger(shard, true)
    elseif vital then
        Shard.write(shard, true)
    end
    return { found = found, vital = vital }
end

-- Rule 8. The mark rises in the script that deletes. A head start that never jumped stands for no
-- counter that is unknown, and leaves no mark.
local function prune_field(shard, hash, field, value, now_ms)
    local letter = sub(field, 1, 1)
    if letter == 'c' or letter == 'h' then
        local counter = Counter.decode(shard, field, value)
        local idle_from = math.max(counter.ends_ms, counter.day * DAY_MS)
        if counter.keep == 0 or counter.ends_ms == 0 or counter.ledger_first ~= ''
            or now_ms <= idle_from + counter.keep * DAY_MS then
            return
        end
        if letter == 'c' or counter.next > ZERO then
            for group in string.gmatch(counter.groups, '[^,]+') do
                raise_mark(shard, group, counter.period)
            end
        end
    elseif letter ~= 'k' or now_ms < select(3, cmsgpack.unpack(value)) then
        return
    end
    redis.call('HDEL', hash, field, letter == 'c' and Counter.rest_field(field) or field)
end

-- Hosts share one sweep, of the shard and then its request keys, and rest between sweeps.
function Records.prune(shard, ask)
    local now_ms = math.min(ask.now_ms, server_ms())
    local sweep = Shard.get(shard, ':sweep', { ended_ms = 0 })
    if not sweep.cursor then
        if math.abs(now_ms - sweep.ended_ms) < SWEEP_INTERVAL_MS then
            return {}
        end
        sweep = { suffix = '', cursor = '0' }
    end
    local hash = shard.key .. sweep.suffix
    local page = redis.call('HSCAN', hash, sweep.cursor, 'COUNT', PAGE)
    for at = 1, #page[2], 2 do
        prune_field(shard, hash, page[2][at], page[2][at + 1], now_ms)
    end
    sweep.cursor = page[1]
    if sweep.cursor == '0' then
        sweep = sweep.suffix == '' and { suffix = ':keys', cursor = '0' } or { ended_ms = now_ms }
    end
    Shard.write(shard, false, ':sweep', cjson.encode(sweep))
    return { more = sweep.cursor ~= nil }
end
