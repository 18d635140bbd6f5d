-- Every other reservation. A reply packs the outcome, the shard's count and confirmed count, the
-- first serial as an offset and a base, the amount, the write to wait for, wishes, and any earlier
-- note. The quick path's ends with the base.
local ISSUED, REPLAYED, WAIT, EXHAUSTED, PRUNED, GAPLESS, TEND = 'i', 'r', 'w', 'e', 'p', 'g', 't'
local CONFIRM_SOON, CONFIRM_NOW, HEAD_STARTS, IMMEDIATE = 1, 2, 4, 8
local KEY_LIFE_MS = DAY_MS

local function read_ask(at)
    local _, count_seen, terms = struct.unpack('<ddc24', ARGV[at - 1])
    local purpose, daily, start, limit, amount, least, headroom, period, ends_ms, keep, now_ms,
        families, key, note = struct.unpack('<c1c1c19c19dddddddsss', ARGV[at])
    return {
        token = ARGV[at - 3], field = ARGV[at - 2], count_seen = count_seen, terms = terms,
        block = purpose == 'b', ledger = purpose == 'g', lease = purpose == 'l',
        daily = daily == 'd', start = start, limit = limit, amount = amount, least = least,
        headroom = headroom, period = period, ends_ms = ends_ms, keep = keep, now_ms = now_ms,
        families = families, key = key ~= '' and 'k' .. key, note = note,
    }
end

local function reply(shard, outcome, first, amount, wait_for, wishes, note)
    if wait_for <= shard.confirmed then
        wait_for = 0
    elseif shard.immediate and outcome ~= WAIT then
        wishes = IMMEDIATE
    end
    return struct.pack('<c1dddc19ddd', outcome, shard.count, shard.confirmed, 0, first, amount,
                       wait_for, wishes) .. (note or '')
end

local function keys_of(shard, ask)
    return shard.key .. (ask.ledger and ':ledger' or ':keys')
end

local function replay(shard, ask)
    local record = ask.key and redis.call('HGET', keys_of(shard, ask), ask.key)
    if not record then
        return nil
    end
    local first, wait_for, ends_ms, note = cmsgpack.unpack(record)
    if ask.ledger or math.min(ask.now_ms, server_ms()) < ends_ms then
        return reply(shard, REPLAYED, first, 0, wait_for, 0, note)
    end
end

local function remember(shard, ask, first, amount, wait_for)
    if ask.key then
        local ends_ms = ask.ledger and 0 or ask.now_ms + KEY_LIFE_MS
        redis.call('HSET', keys_of(shard, ask), ask.key,
                   cmsgpack.pack(first, wait_for, ends_ms, ask.note))
    end
    for offset = 0, ask.ledger and amount - 1 or -1 do
        redis.call('HSET', shard.key .. ':ledger', 'e' .. plus(first, offset) .. sub(ask.field, 2),
                   ask.note)
        shard.ledger_grew = true
    end
end

local function take(counter, ask, first, after)
    counter.next = after
    if counter.created_next == '' or counter.created_ms == 0 then
        counter.created_ms, counter.created_next, counter.raised_next = ask.now_ms, first, first
    end
    if ask.ledger and counter.ledger_first == '' then
        counter.ledger_first = first
    end
    if ask.block then
        Counter.note_block(counter, first, after)
    end
end

-- With no headroom the numbers themselves are the ceiling, and the host holds them back until
-- this write is confirmed.
local function issue_without_headroom(shard, counter, ask, first, amount)
    take(counter, ask, first, plus(first, amount))
    counter.confirmed, counter.written, counter.written_at = first, counter.next, shard.count + 1
    counter.grant, counter.room = 0, 0
    Counter.save(shard, ask.field, counter, ask)
    remember(shard, ask, first, amount, counter.written_at)
    return reply(shard, ISSUED, first, amount, counter.written_at, 0)
end

-- A block makes do with what is confirmed, and the ceiling is raised for the size that it wanted.
local function issue_under_ceiling(shard, counter, ask, first, wanted, wishes)
    local amount = math.min(wanted, minus(counter.confirmed, first))
    local covered = amount >= (ask.block and ask.least or wanted)
    local after = plus(first, wanted)
    if covered then
        take(counter, ask, first, plus(first, amount))
    end
    if not shard.immediate and minus(counter.written, after) < counter.room / 2
        or after > counter.written then
        Counter.top_up(shard, counter, ask, first, after)
    end
    Counter.save(shard, ask.field, counter, ask)
    if not covered then
        return reply(shard, WAIT, first, 0, counter.written_at, wishes)
    end
    remember(shard, ask, first, amount, 0)
    if counter.confirmed < counter.written then
        -- An eighth of the headroom is about two minutes: too little to wait for a cheap moment.
        wishes = wishes + (minus(counter.confirmed, after) < counter.room / 8 and CONFIRM_NOW
                               or CONFIRM_SOON)
    end
    return reply(shard, ISSUED, first, amount, 0, wishes)
end

local function reserve(shard, ask)
    local counter, wishes = shard.counters[ask.field] or Counter.load(shard, ask.field), 0
    shard.counters[ask.field] = counter or nil
    if not counter then
        counter = Counter.unseen(shard, ask.period, ask.families)
        if not counter then
            return reply(shard, PRUNED, ZERO, 0, 0, 0)
        end
        if not ask.ledger and higher(counter.next, ask.start) >= counter.written
            and Counter.head_start(shard, ask) then
            counter, wishes = Counter.unseen(shard, ask.period, ask.families), HEAD_STARTS
        end
    end
    if counter.ledger_first ~= '' and not ask.ledger then
        return reply(shard, GAPLESS, ZERO, 0, 0, 0)
    end
    local first = higher(counter.next, ask.start)
    local amount = math.min(ask.amount, minus(ask.limit, first))
    if amount < ask.least then
        return reply(shard, EXHAUSTED, first, 0, 0, 0)
    end
    Counter.touch(counter, ask)
    if ask.ledger or shard.immediate and plus(first, amount) > counter.confirmed then
        return issue_without_headroom(shard, counter, ask, first, amount)
    end
    return issue_under_ceiling(shard, counter, ask, first, amount, wishes)
end

-- Reservations that follow each other on one shard share what has been read of it.
local open

local function close()
    if open and open.ledger_grew then
        Shard.count_ledger(open, false)
    end
    open = nil
end

local function attend(index)
    local ask = read_ask(index * ARITY)
    if not open or open.key ~= KEYS[index] then
        close()
        open = Shard.open(KEYS[index], ask.token, ask.count_seen)
    end
    if not open or ask.ledger and not (open.ledger_grew or Shard.ledger_is_whole(open)) then
        close()
        return TEND
    end
    open.counters = open.counters or {}
    return replay(open, ask) or reserve(open, ask)
end

local first_left = #replies + 1
for index = first_left, total do
    if index > first_left and struct.unpack('<d', ARGV[index * ARITY - 1]) > 0 then
        close()
        replies[index] = quick(index)
    end
    replies[index] = replies[index] or attend(index)
end
close()
return replies
