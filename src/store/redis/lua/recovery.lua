-- Rule 7, and the making of a store: a shard is halted, raised, and resumed under a new replica
-- set.
local Recovery = {}

function Recovery.identify(shard)
    return { identity = Shard.get(shard, ':identity'), copying = shard.copying }
end

-- A stop that spreads from another shard spares one that has been recovered since it began.
function Recovery.stop(shard, ask)
    if ask.began_ms and shard.recovered >= ask.began_ms then
        return {}
    end
    if not shard.stop or ask.kind == 'retired' and shard.stop.kind ~= 'retired' then
        Shard.stop(shard, ask.kind, ask.detail)
    end
    return {}
end

-- `halted_by` ties the steps to one caller and one replication id: if the server lost some of the
-- raises, the shard cannot be resumed.
function Recovery.halt(shard, ask)
    if shard and ask.only_if_missing then
        return { exists = true }
    end
    shard = shard or { key = KEYS[1], repl_id = repl_id, generation = 0, recovered = 0, count = 0,
                       confirmed = 0, dirty = 0, version = '', since = 0,
                       stop = { kind = ask.new_as } }
    if shard.id ~= ask.identity.id then
        shard.id, ask.identity.created_ms = ask.identity.id, ask.identity.created_ms or server_ms()
        Shard.write(shard, false, ':identity', cjson.encode(ask.identity))
        Upgrade.shut_out_older_builds(shard.key, shard.id)
    end
    shard.halted_by, shard.stop = repl_id .. ask.host, shard.stop or { kind = 'halted' }
    shard.copying = shard.copying or ask.copying or nil
    Shard.save(shard, false)
    return { identity = Shard.get(shard, ':identity') }
end

function Recovery.resume(shard, ask)
    if ask.entries then
        Catalog.write(shard, 0, ask.entries)
        Shard.start_prune_clock(shard, ask.now_ms)
    end
    Shard.count_ledger(shard, true)
    local lease_ms = Shard.get(shard, ':identity').lease_ms
    ReplicaSet.save(shard, ReplicaSet.new(ask.server, lease_ms, {}), {}, false)
    shard.recovered = math.max(server_ms(), shard.recovered + 1, ask.seen.recovered + 1)
    shard.stop, shard.halted_by, shard.immediate, shard.copying = nil, nil, nil, nil
    Check.adopt(shard, shard.repl_id == repl_id and 'unbroken' or 'recovery')
    return {}
end
