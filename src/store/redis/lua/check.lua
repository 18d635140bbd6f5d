-- Rules 3 and 5: whether a shard may go on, on the server where a host now finds it.
local Check = {}

local REPL_IDS_KEPT = 16
local TRUSTED_SHARE_OF_LEASE = 5 / 6 -- the rest is the margin for clocks

-- `seen` is the host's memory. A recovery wipes the slate.
local function behind_host(shard, seen)
    if seen.recovered ~= shard.recovered then
        return seen.recovered > shard.recovered
    end
    if seen.repl_id == repl_id and seen.count > shard.count then
        return true
    end
    if seen.confirmed_count == 0 then
        return false
    end
    if seen.confirmed_repl_id == shard.repl_id then
        return seen.confirmed_count > shard.count
    end
    local history = Shard.get(shard, ':history', {})
    for index, past in ipairs(history) do
        local may_be_it = past.repl_id == seen.confirmed_repl_id or index == REPL_IDS_KEPT
        if may_be_it and seen.confirmed_count <= past.count then
            return false
        end
    end
    return true
end

local function failed_over(set, server)
    return server.epoch and set.epoch and server.epoch > set.epoch
end

-- Redis also takes a new replication id when it gains its first replica or loses its last, and a
-- Cluster node a new epoch when it gains slots. Neither breaks its memory, so nothing need jump.
local function judge_same_process(shard, set, server, seen)
    local never_demoted = not server.previous and not server.was_replica
    if failed_over(set, server) and (server.sentinel or not never_demoted) then
        return nil, 'failback'
    elseif never_demoted and (seen.count == 0 or seen.repl_id == shard.repl_id)
        and seen.count <= shard.count then
        return 'unbroken'
    elseif not server.previous or server.previous == shard.repl_id or not server.was_replica then
        return 'failover'
    end
    return nil, 'resynced'
end

local function judge_promoted(shard, set, seen, server)
    if not set.replicas[server.run].ready then
        return nil, 'stranger'
    elseif server.previous ~= shard.repl_id then
        return nil, 'resynced'
    elseif seen[server.run]
        and server_ms() - seen[server.run] > set.lease_ms * TRUSTED_SHARE_OF_LEASE then
        return nil, 'expired'
    end
    return 'failover'
end

local function judge_restarted(set, server)
    -- With no Sentinel or Cluster, a replica in a like container differs only by its address.
    if server.was_replica or next(set.replicas) and not server.epoch
        and server.address ~= set.address then
        return nil, 'stranger'
    elseif failed_over(set, server) then
        return nil, 'failback'
    elseif set.disk ~= server.loaded then
        return nil, 'unpersisted'
    end
    return 'restart'
end

-- A shard came by slot migration if it can have come in no other way: the target has not been a
-- replica since the shard was last checked, and the source was not failed over, which would have
-- taken all its slots. Or else the target has never been a replica, nor restarted since.
local function migrated(shard, set, server)
    if not server.owners then
        return false
    elseif server.was_replica then
        return server.owners[set.node] and Shard.get(shard, ':owners', {})[server.node]
    end
    return server.owners[set.node] or server_ms() - server.uptime_ms < set.written_ms
end

local function note_owners(shard, owners)
    local noted, changed = Shard.get(shard, ':owners', {}), false
    for node in pairs(owners) do
        changed, noted[node] = changed or not noted[node], nil
    end
    if changed or next(noted) then
        Shard.write(shard, false, ':owners', cjson.encode(owners))
    end
end

-- Returns the cause of the new replication id, or nil and the kind of stop.
local function judge(shard, set, seen, server, host_seen)
    if server.run == set.primary then
        return judge_same_process(shard, set, server, host_seen)
    elseif set.replicas[server.run] then
        return judge_promoted(shard, set, seen, server)
    elseif server.node == set.node then
        return judge_restarted(set, server)
    elseif migrated(shard, set, server) then
        return 'migration'
    end
    return nil, 'stranger'
end

function Check.adopt(shard, cause)
    local history = Shard.get(shard, ':history', {})
    table.insert(history, 1, { repl_id = shard.repl_id, count = shard.count })
    history[REPL_IDS_KEPT + 1] = nil
    Shard.write(shard, false, ':history', cjson.encode(history))
    if cause ~= 'unbroken' then
        shard.generation, shard.cause, shard.jumped_at = shard.generation + 1, cause, server_ms()
    end
    shard.repl_id, shard.confirmed, shard.since = repl_id, 0, shard.count + 1
    Shard.save(shard, true)
end

-- The old primary leaves the replica set. Its other replicas may have been renewed later than this
-- copy knows, so their leases begin again.
local function take_over(shard, old, seen, server, cause)
    local set = ReplicaSet.new(server, old.lease_ms, cause == 'migration' and {} or old.replicas)
    set.replicas[server.run] = nil
    if server.node == old.node then
        set.disk, set.former_disk, set.noted_at = old.disk, old.former_disk, old.noted_at
    end
    local renewed = {}
    for run in pairs(set.replicas) do
        renewed[run] = seen[run] and server_ms()
    end
    ReplicaSet.save(shard, set, renewed, false)
    Check.adopt(shard, cause)
    return set, renewed
end

local function decide(shard, set, seen, ask)
    if shard.id ~= ask.id then
        return nil, 'foreign'
    elseif behind_host(shard, ask.seen) then
        return nil, 'behind'
    elseif shard.repl_id ~= repl_id then
        return judge(shard, set, seen, ask.server, ask.seen)
    elseif ask.server.sentinel and failed_over(set, ask.server) then
        return nil, 'failback'
    end
end

-- A retired shard is still checked, so that its retirement can be confirmed.
function Check.run(shard, ask)
    local server = ask.server
    if shard.id ~= ask.id then
        -- A host that has come to the wrong Redis must not stop it for the others.
        local identity = Shard.get(shard, ':identity')
        if identity.fresh or identity.created_ms < ask.checked_ms then
            return { stop = { kind = 'other' } }
        end
    end
    if shard.stop and shard.stop.kind ~= 'retired' then
        return { stop = shard.stop }
    end
    local set, seen = ReplicaSet.load(shard)
    local cause, stop = decide(shard, set, seen, ask)
    if stop and shard.stop then
        return { stop = shard.stop }
    elseif (cause or stop) and not server.named then
        return { doubt = true }
    elseif stop then
        Shard.stop(shard, stop)
        return { stop = shard.stop }
    elseif cause then
        set, seen = take_over(shard, set, seen, server, cause)
    end
    ReplicaSet.update(shard, set, seen, server)
    if server.owners then
        note_owners(shard, server.owners)
    end
    local report = ReplicaSet.describe(set, seen)
    report.running, report.cause, report.stop = true, cause, shard.stop
    report.generation, report.recovered = shard.generation, shard.recovered
    return report
end
