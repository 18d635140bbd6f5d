-- A counter's record. `next` is its first free serial, `confirmed` the ceiling that it may issue
-- under, and `written` the highest ceiling written, at the shard's write number `written_at`.
local Counter = {}

local ZERO = '0000000000000000000'
local EXACT = 2 ^ 53
local HEADROOM_SECONDS = 900
local HEADROOM_PER_USED = 3
local SMALL_HEAD_START = 10
local SKIPS_KEPT = 8

-- Serials are strings of 19 digits, since Lua's numbers are exact only to 2^53. They compare as
-- strings. Amounts, and differences that matter, are small enough to be numbers.
local function plus(serial, amount)
    if amount == 0 then
        return serial
    end
    local sum = serial + amount
    if sum < EXACT then
        return format('%019d', sum)
    end
    local units = sub(serial, 11) + amount
    return format('%010d%09d', sub(serial, 1, 10) + (units - units % 1e9) / 1e9, units % 1e9)
end

local function minus(high, low)
    local one, other = high + 0, low + 0
    if one < EXACT and other < EXACT then
        return one - other
    end
    return (sub(high, 1, 10) - sub(low, 1, 10)) * 1e9 + (sub(high, 11) - sub(low, 11))
end

local function higher(one, other)
    return one > other and one or other
end

local function lower(one, other)
    return one < other and one or other
end

function Counter.new(shard, period, groups)
    return {
        next = ZERO, confirmed = ZERO, written = ZERO, written_at = 0, grant = 0, room = 0,
        raised_ms = 0, raised_next = ZERO, generation = shard.generation, day = 0, period = period,
        groups = groups, ends_ms = 0, keep = 0, created_ms = 0, created_next = '',
        ledger_first = '', block_first = '', block_end = '', skips = {}, used = 0,
    }
end

function Counter.skip_to(counter, serial, cause, at_ms)
    if serial > counter.next then
        table.insert(counter.skips, { counter.next, serial, cause, at_ms })
        if #counter.skips > SKIPS_KEPT then
            table.remove(counter.skips, 1)
        end
        counter.next, counter.raised_next = serial, serial
    end
end

-- Rule 3. Each new replication id begins a generation, in which a counter jumps to the highest
-- ceiling written. The write that began it also grants every counter of the generation before a new
-- ceiling, `grant` higher, so that one confirmation serves them all and no script visits them all.
-- An idle counter is granted no more in later generations, but a small head start is.
local function jump(shard, field, counter)
    local generations = shard.generation - counter.generation
    local is_small_head_start = sub(field, 1, 1) == 'h' and counter.grant <= SMALL_HEAD_START
    local grants = is_small_head_start and generations or 1
    local granted = plus(counter.written, grants * counter.grant)
    local target = plus(counter.written, math.min(generations - 1, grants) * counter.grant)
    Counter.skip_to(counter, target, shard.cause, shard.jumped_at)
    if counter.block_end ~= '' then
        counter.block_end = counter.next
    end
    counter.confirmed, counter.written, counter.written_at = counter.next, granted, shard.since
    counter.generation, counter.room, counter.used = shard.generation, counter.grant, 0
    counter.jumped_at = shard.jumped_at
end

local function unpack_counter(record)
    local c, _ = {}
    local small_next, big_next
    _, small_next, _, c.generation, c.day, c.keep = struct.unpack(HEADER, record)
    big_next, c.confirmed, c.written, c.written_at, c.grant, c.room, c.raised_ms, c.raised_next,
        c.period, c.groups, c.ends_ms, c.created_ms, c.created_next, c.ledger_first, c.block_first,
        c.block_end, c.skips, c.used = cmsgpack.unpack(sub(record, HEADER_SIZE + 1))
    c.next = big_next or format('%019d', small_next)
    return c
end

function Counter.decode(shard, field, record)
    local counter = sub(record, 1, 1) == 'n' and unpack_counter(record)
        or Upgrade.counter(shard.key, field, record)
    if counter.generation ~= shard.generation then
        jump(shard, field, counter)
    end
    if counter.written_at <= shard.confirmed then
        counter.confirmed = counter.written
    end
    return counter
end

function Counter.load(shard, field)
    local record = redis.call('HGET', shard.key, field)
    return record and Counter.decode(shard, field, record)
end

-- How far quick.lua may go before the ceiling needs raising. While a raise waits to be confirmed it
-- may take half of what is left, so that callers go on asking for that.
local function quick_limit(counter)
    if counter.ledger_first ~= '' or counter.created_ms == 0 or counter.confirmed + 0 >= EXACT then
        return 0
    end
    local margin = counter.confirmed == counter.written and counter.room
        or minus(counter.confirmed, counter.next)
    return math.min(counter.confirmed - math.ceil(margin / 2), counter.confirmed + 0)
end

-- A next serial that is too large for a number goes after the header instead.
function Counter.save(shard, field, c)
    local small = c.next + 0 < EXACT
    local header = struct.pack(HEADER, 'n', small and c.next + 0 or EXACT, quick_limit(c),
                               c.generation, c.day, c.keep)
    Shard.write(shard, c.written_at > shard.count, field, header .. cmsgpack.pack(
        not small and c.next, c.confirmed, c.written, c.written_at, c.grant, c.room, c.raised_ms,
        c.raised_next, c.period, c.groups, c.ends_ms, c.created_ms, c.created_next, c.ledger_first,
        c.block_first, c.block_end, c.skips, c.used))
    if c.old_field then
        redis.call('HDEL', shard.key, c.old_field)
    end
end

-- The caller saves the counter next, so that is the write to be confirmed.
function Counter.write_ceiling(shard, counter, ceiling)
    if ceiling > counter.written then
        counter.written, counter.written_at = ceiling, shard.count + 1
    end
end

-- Rule 1. Headroom follows the counter's own rate, within a tenth of what is left. The rate is
-- taken up to `first`, since one large batch says nothing of the next. A short burst has a high
-- rate, so headroom is also held to a few times what has been `used` since the last jump.
function Counter.top_up(shard, counter, ask, first, after)
    local room = ask.headroom
    if not ask.lease and counter.created_ms > 0 then
        local since_ms = counter.raised_ms > 0 and counter.raised_ms or counter.created_ms
        local taken = minus(first, counter.raised_next)
        local by_rate = taken / math.max(server_ms() - since_ms, 1) * 1000 * HEADROOM_SECONDS
        counter.used = (counter.used or 0) + taken
        local by_use = (counter.used + minus(after, first)) * HEADROOM_PER_USED
        room = math.floor(math.max(room, math.min(by_rate, by_use, minus(ask.limit, after) / 10,
                                                  1e15)))
    end
    if not ask.lease then
        room = math.min(room, minus(ask.limit, after))
    end
    counter.room, counter.grant = room, ask.headroom
    counter.raised_ms, counter.raised_next = server_ms(), first
    Counter.write_ceiling(shard, counter, plus(after, room))
end

function Counter.note_block(counter, first, after)
    counter.block_first = counter.block_first ~= '' and counter.block_first or first
    counter.block_end = after
end

function Counter.touch(counter, ask)
    counter.day = math.max(counter.day, math.floor(ask.now_ms / DAY_MS))
    counter.keep = ask.keep
    if ask.ends_ms ~= 0 then
        counter.ends_ms = ask.ends_ms
    end
end

-- A day's periods share one.
local function head_start_field(group, period)
    return 'h' .. group .. '@' .. (period < 0 and 'ever' or integer(period / 1440))
end

function Counter.floors(stored)
    return Upgrade.floors(stored and cjson.decode(stored) or {})
end

-- A counter not seen before, or nil if its period was pruned (rule 8). It begins above its
-- groups' floors (rule 7) and, like a copy of their head starts, under the lowest of those ceilings
-- (rule 4): another definition that reaches it may share only one of its groups.
function Counter.unseen(shard, period, groups)
    local counter, lowest = Counter.new(shard, period, groups), nil
    for group in string.gmatch(groups, '[^,]+') do
        local field = head_start_field(group, period)
        local found = redis.call('HMGET', shard.key, 'p' .. group, 'f' .. group, field)
        if found[1] and period >= 0 and period <= found[1] + 0 then
            return nil
        end
        for _, floor in ipairs(Counter.floors(found[2])) do
            if period <= floor.period then
                Counter.skip_to(counter, floor.next, 'recovery', floor.at_ms)
                break
            end
        end
        local model = found[3] and Counter.decode(shard, field, found[3])
            or Counter.new(shard, period, group)
        local last = model.skips[#model.skips]
        if last then
            Counter.skip_to(counter, model.next, last[3], last[4])
        end
        lowest = lowest or model
        lowest.confirmed = lower(lowest.confirmed, model.confirmed)
        lowest.written = lower(lowest.written, model.written)
        lowest.written_at = math.max(lowest.written_at, model.written_at)
        lowest.grant = math.min(lowest.grant, model.grant)
    end
    if lowest then
        counter.confirmed, counter.written_at = lowest.confirmed, lowest.written_at
        counter.written, counter.grant, counter.room = lowest.written, lowest.grant, lowest.grant
    end
    counter.written = higher(counter.written, counter.next)
    return counter
end

-- Rule 4. A head start is a counter that never issues, and stands for all those of a group and
-- period that are yet to be seen. Returns whether it had to be written.
function Counter.head_start(shard, ask)
    local unseen = ask.head_start > 0 and not shard.immediate
        and Counter.unseen(shard, ask.period, ask.groups)
    local ceiling = unseen and plus(higher(unseen.next, ask.start), ask.head_start)
    if not unseen or ceiling <= unseen.written then
        return false
    end
    local last_period = ask.period < 0 and ask.period or ask.period - ask.period % 1440 + 1439
    for group in string.gmatch(ask.groups, '[^,]+') do
        local field = head_start_field(group, ask.period)
        local model = Counter.load(shard, field) or Counter.new(shard, last_period, group)
        Counter.touch(model, ask)
        model.ends_ms = ask.period < 0 and 0 or ask.ends_ms + DAY_MS
        model.grant = math.max(model.grant, ask.head_start)
        Counter.write_ceiling(shard, model, ceiling)
        Counter.save(shard, field, model)
    end
    return true
end
