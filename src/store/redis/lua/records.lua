-- Reading and writing what a shard stores. What a change means is decided in rules.c: these only
-- make it, and see to it that a reservation which came between is not undone.
local Records = {}
local PAGE = 100

local function describe_counter(field, counter, is_new)
    counter.field, counter.is_new = field, is_new
    return counter
end

-- By the first letter of a field. Each gives its records.
local READERS = {
    c = function(shard, field, value)
        return describe_counter(field, Counter.decode(shard, field, value))
    end,
    f = function(_, field, value)
        local floors = Counter.floors(value)
        for _, floor in ipairs(floors) do
            floor.field = field
        end
        return unpack(floors)
    end,
    p = function(_, field, value)
        return { field = field, period = value + 0 }
    end,
    k = function(_, field, value)
        local first, _, ends_ms, details = cmsgpack.unpack(value)
        return { field = field, first = first, ends_ms = ends_ms, details = details }
    end,
    e = function(shard, field, value)
        local void = redis.call('HGET', shard.key .. ':ledger', 'v' .. sub(field, 2))
        return { field = field, details = value, void_details = void or nil }
    end,
}
READERS.h = READERS.c

-- `ask.groups` only saves sending counters that the host would pass over.
local function may_be_wanted(record, groups)
    for group in string.gmatch(groups or '', '[^,]+') do
        if string.find(record.groups, group, 1, true) then
            return true
        end
    end
    return not groups
end

function Records.scan(shard, ask)
    local page = redis.call('HSCAN', shard.key .. ask.suffix, ask.cursor, 'COUNT', PAGE,
                            'MATCH', '[' .. ask.letters .. ']*')
    local records = {}
    for at = 1, #page[2], 2 do
        local field = page[2][at]
        for _, record in ipairs({ READERS[sub(field, 1, 1)](shard, field, page[2][at + 1]) }) do
            records[#records + 1] = may_be_wanted(record, ask.groups) and record or nil
        end
    end
    return { cursor = page[1], records = records }
end

function Records.entries(shard, ask)
    local records = {}
    for offset = 0, ask.amount - 1 do
        local field = 'e' .. plus(ask.first, offset) .. ask.name
        local details = redis.call('HGET', shard.key .. ':ledger', field)
        records[#records + 1] = details and READERS.e(shard, field, details) or nil
    end
    return { records = records }
end

-- The counter, stored or new; nil if its period was pruned.
local function find_counter(shard, asked)
    local stored = Counter.load(shard, asked.field)
    local counter = stored or Counter.unseen(shard, asked.period, asked.groups)
    return counter and describe_counter(asked.field, counter, not stored)
end

local function is_as_expected(counter, expected)
    for name, value in pairs(counter and expected or {}) do
        if counter[name] ~= value then
            return false
        end
    end
    return counter and true or false
end

function Records.get(shard, ask)
    local records = {}
    for index, asked in ipairs(ask.counters) do
        records[index] = find_counter(shard, asked) or false
    end
    return { records = records }
end

-- A busy counter will have moved on since it was read, so the next serial is not expected to be the
-- same, but only ever raised. A ceiling is then written above it, unless the shard is halted:
-- resuming jumps to the ceiling, and grants a new one.
function Records.change(shard, ask)
    local made = {}
    for index, change in ipairs(ask.changes) do
        local counter = find_counter(shard, change)
        made[index] = is_as_expected(counter, change.expect)
        if made[index] then
            local was = counter.next
            for name, value in pairs(change.set) do
                counter[name] = value
            end
            counter.next = higher(counter.next, was)
            if counter.next > was then
                counter.raised_next = counter.next
                Counter.write_ceiling(shard, counter,
                                      plus(counter.next, shard.stop and 0 or counter.grant))
            end
            if change.set.ledger_first then
                counter.confirmed, counter.written, counter.grant = counter.next, counter.next, 0
            end
            Counter.save(shard, change.field, counter)
        end
    end
    Shard.write(shard, ask.vital)
    return { made = made }
end

-- A group's floors are kept from the highest down, and each reaches a later period than the last.
local function add_floor(shard, field, added)
    local floors, kept = Counter.floors(redis.call('HGET', shard.key, field)), {}
    table.insert(floors, added)
    table.sort(floors, function(one, other)
        return one.next > other.next or one.next == other.next and one.period > other.period
    end)
    for _, floor in ipairs(floors) do
        if #kept == 0 or floor.period > kept[#kept].period then
            table.insert(kept, floor)
        end
    end
    Shard.write(shard, true, field, cjson.encode(kept))
end

-- Returns whether a pruning mark rose.
local function raise_groups(shard, groups)
    local rose = false
    for _, group in ipairs(groups) do
        if group.pruned_through > Shard.get(shard, 'p' .. group.name, -1) then
            Shard.write(shard, false, 'p' .. group.name, integer(group.pruned_through))
            rose = true
        end
        if group.floor then
            add_floor(shard, 'f' .. group.name, group.floor)
        end
    end
    return rose
end

function Records.raise_groups(shard, ask)
    raise_groups(shard, ask.groups)
    Shard.write(shard, ask.vital)
    return {}
end

-- Request records and ledger entries, as fields and values. Those that exist stay.
function Records.add(shard, ask)
    for _, record in ipairs(ask.records) do
        local value = record.first
            and cmsgpack.pack(record.first, 0, record.ends_ms, record.details)
        redis.call('HSETNX', shard.key .. ask.suffix, record.field, value or record.details)
    end
    if ask.ledger then
        Shard.count_ledger(shard, true)
    else
        Shard.write(shard, true)
    end
    return {}
end

-- Rule 8. The marks rise in the script that deletes, so no failover can part the two.
function Records.delete(shard, ask)
    local rose = raise_groups(shard, ask.groups)
    for _, due in ipairs(ask.counters) do
        local counter = Counter.load(shard, due.field)
        if is_as_expected(counter, due.expect) then
            redis.call('HDEL', shard.key, due.field, counter.old_field or due.field)
        end
    end
    return { rose = rose }
end

function Records.delete_requests(shard, ask)
    local hash = shard.key .. ':keys'
    local page = redis.call('HSCAN', hash, ask.cursor, 'COUNT', 3 * PAGE)
    for at = 1, #page[2], 2 do
        if select(3, cmsgpack.unpack(page[2][at + 1])) < ask.before_ms then
            redis.call('HDEL', hash, page[2][at])
        end
    end
    return { cursor = page[1] }
end

-- The pruning clock, and how far its sweep has got. It is kept with the catalog.
function Records.sweep(shard, ask)
    if ask.sweep then
        Shard.write(shard, false, ':sweep', cjson.encode(ask.sweep))
    end
    return { sweep = Shard.get(shard, ':sweep') }
end

function Records.head_start(shard, ask)
    Counter.head_start(shard, ask)
    return {}
end
