-- Rule 7, and the making of a store: a shard is halted, raised, and resumed under a new replica
-- set.
local Recovery = {}

-- The catalog resumes last, so until it first has, no number can have been issued.
local function is_unfinished(shard)
    return shard and shard.recovered == 0 and shard.stop and shard.stop.kind == 'halted'
end

function Recovery.identify(shard)
    local receipt = Shard.get(shard, ':receipt', {})
    return { identity = Shard.get(shard, ':identity'), copying = shard.copying,
             doubts_all = shard.stop and shard.stop.doubts_all,
             receipt = receipt.repl_id == repl_id and receipt.text or nil }
end

-- A restore may bring it back, so it holds only under this replication id.
function Recovery.keep_receipt(shard, ask)
    Shard.write(shard, false, ':receipt', cjson.encode({ repl_id = repl_id, text = ask.receipt }))
    return {}
end

-- A stop that spreads from another shard spares one that has been recovered since it began.
function Recovery.stop(shard, ask)
    if ask.began_ms and shard.recovered >= ask.began_ms then
        return {}
    end
    if not shard.stop or ask.kind == 'retired' and shard.stop.kind ~= 'retired' then
        Shard.stop(shard, { kind = ask.kind, detail = ask.detail })
    end
    return {}
end

-- `halted_by` ties the steps to one caller and one replication id: if the server lost some of the
-- raises, the shard cannot be resumed.
function Recovery.halt(shard, ask)
    if shard and ask.only_if_missing or ask.only_if_unfinished and not is_unfinished(shard) then
        return { exists = true }
    elseif shard and ask.length and ask.length ~= Shard.get(shard, ':length', 0) then
        return { conflict = true }
    end
    shard = shard or { key = KEYS[1], repl_id = repl_id, generation = 0, recovered = 0, count = 0,
                       confirmed = 0, dirty = 0, version = '', since = 0,
                       stop = { kind = ask.new_as } }
    if shard.id ~= ask.identity.id then
        shard.id, ask.identity.created_ms = ask.identity.id, ask.identity.created_ms or server_ms()
        Shard.write(shard, false, ':identity', cjson.encode(ask.identity))
        Upgrade.shut_out_older_builds(shard.key, shard.id)
    end
    shard.halted_by, shard.copying = repl_id .. ask.host, shard.copying or ask.copying or nil
    local stop = shard.stop or { kind = 'paused' }
    stop.kind = stop.kind == 'paused' and not ask.intact and 'halted' or stop.kind
    stop.doubts_all = stop.doubts_all or ask.doubts_all or nil
    Shard.stop(shard, stop)
    return { identity = Shard.get(shard, ':identity') }
end

-- Counters jump as after a restart, which moves none that was raised, and gives each new headroom.
-- An intact shard keeps its time of recovery, so that a host that knows better still stops it.
function Recovery.resume(shard, ask)
    if ask.entries then
        Catalog.write(shard, 0, ask.entries)
        Shard.start_prune_clock(shard, ask.now_ms)
        redis.call('HSET', shard.key, ':deposit', '[]')
    end
    if ask.entries and not ask.intact then
        Shard.write(shard, false, ':by_skip', cjson.encode(ask.by_skip))
    end
    Shard.count_ledger(shard, true)
    local old = ReplicaSet.list(shard)
    local set = ReplicaSet.new(ask.server, Shard.get(shard, ':identity').lease_ms)
    -- The file that the shard relied on before may still be there, and must learn that it is stale.
    if old.disk and old.disk ~= 'none' and old.disk ~= set.disk and not set.blind then
        set.former_disk, set.noted_at = old.disk, shard.count + 1
    end
    ReplicaSet.save(shard, set, {}, false)
    if not ask.intact then
        shard.recovered = math.max(server_ms(), shard.recovered + 1, ask.seen.recovered + 1)
    end
    local was_running = ask.intact and not ask.stopped and shard.repl_id == repl_id
    shard.halted_by, shard.immediate, shard.copying = nil, nil, nil
    Check.adopt(shard, was_running and 'unbroken' or 'recovery')
    return {}
end
