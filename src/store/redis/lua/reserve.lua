-- Every other reservation: "Reserving" in rules.c, under ceilings. An answer packs the outcome, the
-- shard's count and confirmed count, the first serial, the amount, the write to wait for, wishes,
-- and any earlier details. The one that asks for a check of the shard is a letter alone.
local ISSUED, REPLAYED, WAIT, EXHAUSTED, PRUNED, GAPLESS, CHECK = 'i', 'r', 'w', 'e', 'p', 'g', 't'
local CONFIRM_SOON, CONFIRM_NOW, HEAD_STARTS, IMMEDIATE = 1, 2, 4, 8

local function unpack_ask(packed)
    local ask, purpose, at, _ = {}
    _, ask.count_seen, _, _, _, _, ask.keep, ask.key_ends_ms, ask.version, ask.field, ask.key,
        ask.details, at = struct.unpack(ASK, packed)
    purpose, ask.start, ask.limit, ask.amount, ask.least, ask.headroom, ask.head_start, ask.period,
        ask.ends_ms, ask.now_ms, ask.visited, ask.groups, ask.machine =
        struct.unpack('<c1c19c19ddddddddss', packed, at)
    ask.key = ask.key ~= '' and ask.key
    ask.block, ask.ledger, ask.lease = purpose == 'b', purpose == 'g', purpose == 'l'
    ask.key_alone = purpose == 'k'
    return ask
end

local function reply(shard, outcome, first, amount, wait_for, wishes, details)
    if wait_for <= shard.confirmed then
        wait_for = 0
    elseif shard.immediate and outcome ~= WAIT then
        wishes = IMMEDIATE
    end
    return struct.pack('<c1ddc19ddds', outcome, shard.count, shard.confirmed, first, amount,
                       wait_for, wishes, details or '')
end

local function replay(shard, ask)
    local record = ask.key and (ask.ledger and shard.ledger.fields[ask.key]
        or redis.call('HGET', shard.key .. (ask.ledger and ':ledger' or ':keys'), ask.key))
    if not record then
        return nil
    end
    local first, wait_for, ends_ms, details = cmsgpack.unpack(record)
    if ask.ledger or ask.now_ms < ends_ms then
        return reply(shard, REPLAYED, first, 0, wait_for, 0, details)
    end
end

local function remember_key(shard_key, ask, first, wait_for)
    redis.call('HSET', shard_key .. ':keys', ask.key,
               cmsgpack.pack(first, wait_for, ask.key_ends_ms, ask.details))
end

local function save(shard, counter, ask, first, wait_for)
    shard.counters[ask.field] = counter
    Counter.save(shard, ask.field, counter)
    if first and ask.key then
        remember_key(shard.key, ask, first, wait_for)
    end
end

-- Gapless callers come many to a counter, so their writes are gathered for write_ledger().
local function enter_in_ledger(shard, counter, ask, first, amount)
    local fields, name = shard.ledger.fields, sub(ask.field, 2)
    shard.counters[ask.field], shard.ledger.counters[ask.field] = counter, counter
    Shard.count_write(shard, true)
    fields[ask.key] = cmsgpack.pack(first, counter.written_at, 0, ask.details)
    for offset = 0, amount - 1 do
        fields['e' .. plus(first, offset) .. name] = ask.details
    end
end

-- Counters come first: a script that fails keeps its earlier writes.
local function write_ledger(shard)
    for field, counter in pairs(shard.ledger.counters) do
        Counter.save(shard, field, counter)
    end
    Shard.put_all(shard.key .. ':ledger', shard.ledger.fields)
    Shard.count_ledger(shard, false)
end

local function take(counter, ask, first, after)
    if counter.created_ms == 0 then
        counter.created_ms, counter.created_next, counter.raised_next = ask.now_ms, first, first
    end
    if ask.ledger and (counter.ledger_first == '' or counter.ledger_first == counter.next) then
        counter.ledger_first = first
    end
    counter.next = after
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
    if ask.ledger then
        enter_in_ledger(shard, counter, ask, first, amount)
    else
        save(shard, counter, ask, first, counter.written_at)
    end
    return reply(shard, ISSUED, first, amount, counter.written_at, 0)
end

-- A block makes do with what is confirmed, and the ceiling is raised for the size that it wanted.
-- One that is about to be confirmed, and would do, is left alone: a new one would take longer.
local function issue_under_ceiling(shard, counter, ask, first, wanted, wishes)
    local amount = math.min(wanted, minus(counter.confirmed, first))
    local least = ask.block and ask.least or wanted
    local covered, after = amount >= least, plus(first, wanted)
    if covered then
        take(counter, ask, first, plus(first, amount))
    end
    local low = not shard.immediate and minus(counter.written, after) < counter.room / 2
        or after > counter.written
    if low and (covered or minus(counter.written, first) < least) then
        Counter.top_up(shard, counter, ask, first, after)
    end
    save(shard, counter, ask, covered and first, 0)
    if not covered then
        return reply(shard, WAIT, first, 0, counter.written_at, wishes)
    end
    if counter.confirmed < counter.written then
        -- An eighth of the headroom is about two minutes: too little to wait for a cheap moment.
        local is_short = minus(counter.confirmed, after) < math.max(math.floor(counter.room / 8), 1)
        wishes = wishes + (is_short and CONFIRM_NOW or CONFIRM_SOON)
    end
    return reply(shard, ISSUED, first, amount, 0, wishes)
end

local function reserve(shard, ask)
    local counter, wishes = shard.counters[ask.field] or Counter.load(shard, ask.field), 0
    if not counter then
        counter = Counter.unseen(shard, ask.period, ask.groups)
        if not counter then
            return reply(shard, PRUNED, ZERO, 0, 0, 0)
        end
        if not ask.ledger and higher(counter.next, ask.start) >= counter.written
            and Counter.head_start(shard, ask) then
            counter, wishes = Counter.unseen(shard, ask.period, ask.groups), HEAD_STARTS
        end
        -- A first block that outran its head start would cost a confirmation for each new counter.
        if ask.block and counter.grant > 0 then
            ask.amount = math.max(ask.least, math.min(ask.amount, math.floor(counter.grant / 2)))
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

-- Reservations on one shard share what has been read of it.
local shards = {}

local function may_sign(shard, ask)
    local info = redis.call('INFO', 'server')
    local run, pid = string.match(info, 'run_id:(%w+)'), string.match(info, 'process_id:(%d+)')
    return Shard.is_on_process(Shard.get(shard, ':replicas'), sub(run or '', 1, 12), (pid or 0) + 0)
        and not Visits.has_lost(shard, ask.machine, ask.visited)
end

local function answer_ask(key, ask)
    local shard = shards[key] or Shard.load(key)
    if not Shard.is_as_seen(shard, ask.version, ask.count_seen) then
        return CHECK
    end
    if ask.machine ~= '' and not shard.visitor then
        if not may_sign(shard, ask) then
            return CHECK
        end
        shard.visitor = ask.machine
    end
    shards[key], shard.counters = shard, shard.counters or {}
    if ask.ledger and not shard.ledger then
        if not Shard.ledger_is_whole(shard) then
            return CHECK
        end
        shard.ledger = { fields = {}, counters = {} }
    end
    local replayed = replay(shard, ask)
    if ask.key_alone and not replayed then
        remember_key(key, ask, ZERO, 0)
        return reply(shard, ISSUED, ZERO, 0, 0, 0)
    end
    return replayed or reserve(shard, ask)
end

for index = 1, #ARGV do
    answers[index] = answers[index] or answer_ask(KEYS[index], unpack_ask(ARGV[index]))
end
for _, shard in pairs(shards) do
    if shard.ledger and next(shard.ledger.counters) then
        write_ledger(shard)
    end
    if shard.visitor then
        Visits.sign(shard, shard.visitor)
    end
end
return table.concat(answers)
