-- Every operation but reserving. KEYS: the shard, then its other keys that are used. ARGV: the
-- operation, its arguments, and the host's name and memory of the shard, the last two as JSON.
-- The reply is JSON too; `check` in it means that the shard is not as the operation needs it.
local operation, ask, seen = ARGV[1], cjson.decode(ARGV[2]), cjson.decode(ARGV[3])
ask.seen, ask.host, ask.id, ask.count = seen, seen.host, seen.id, seen.asked_count

local function present()
    return Shard.load(KEYS[1]) or Upgrade.shard(KEYS[1])
end

local function running()
    local shard = present()
    return Shard.is_as_seen(shard, seen.version, seen.count) and shard
end

local function halted()
    local shard = present()
    return shard and shard.halted_by == repl_id .. ask.host and shard
end

local function writable()
    return halted() or running()
end

local function with_ledger(open)
    return function()
        local shard = open()
        return shard and (not ask.ledger or shard.stop or Shard.ledger_is_whole(shard)) and shard
    end
end

local function same_repl_id()
    local shard = present()
    return shard and shard.repl_id == repl_id and shard.recovered == seen.recovered and shard
end

local function denied(shard)
    local commands = {}
    for _, words in ipairs({
        { 'HSETNX', shard.key, '', '' }, { 'HDEL', shard.key, '' }, { 'HEXISTS', shard.key, '' },
        { 'HLEN', shard.key }, { 'HSCAN', shard.key, '0' }, { 'ZADD', shard.key, '0', '' },
        { 'ZREMRANGEBYSCORE', shard.key, '0', '0' }, { 'ZCARD', shard.key }, { ask.fork_command },
    }) do
        if words[1] and not redis.acl_check_cmd(unpack(words)) then
            table.insert(commands, words[1])
        end
    end
    return { commands = commands }
end

-- Each operation, after what it needs of the shard.
local OPERATIONS = {
    get = { writable, Records.get },
    scan = { present, Records.scan },
    entries = { with_ledger(present), Records.entries },
    change = { writable, Records.change },
    raise_groups = { writable, Records.raise_groups },
    add = { with_ledger(writable), Records.add },
    head_start = { running, Records.head_start },
    delete = { running, Records.delete },
    delete_requests = { running, Records.delete_requests },
    sweep = { running, Records.sweep },
    read_catalog = { running, Catalog.read },
    salvage_catalog = { present, Catalog.read },
    deposit = { present, Catalog.deposit },
    append_catalog = { running, Catalog.append },
    check = { present, Check.run },
    renew = { same_repl_id, ReplicaSet.renew },
    begin_confirming = { same_repl_id, Confirmation.begin },
    note_saved = { same_repl_id, Confirmation.note_saved },
    confirm = { same_repl_id, Confirmation.finish },
    release = { running, ReplicaSet.release },
    attend = { present, ReplicaSet.attend },
    forget = { running, ReplicaSet.forget },
    replicas = { present, ReplicaSet.list },
    denied = { present, denied },
    identify = { present, Recovery.identify },
    stop = { present, Recovery.stop },
    halt = { present, Recovery.halt },
    resume = { halted, Recovery.resume },
    keep_receipt = { present, Recovery.keep_receipt },
}

-- What a host has found out holds only under the replication id where it found it.
if not repl_id or ask.repl_id and ask.repl_id ~= repl_id then
    return redis.error_reply('READONLY it has just restarted, or become a replica')
end
local shard = OPERATIONS[operation][1]()
if not shard and operation ~= 'halt' then
    return cjson.encode({ check = true, missing = not present() })
end
local result = OPERATIONS[operation][2](shard, ask)
if shard then
    result.current = shard.id == seen.id and shard.repl_id == seen.repl_id
        and shard.repl_id == repl_id and shard.recovered == seen.recovered
    result.count, result.stopped = shard.count, shard.stop ~= nil
    result.confirmed, result.dirty = shard.confirmed, shard.dirty
end
return cjson.encode(result)
