-- Rules 3 and 5: whether a shard may go on, on the server where a host now finds it.
local Stamp = {}

local STAMPS_KEPT = 16
local TRUSTED_SHARE_OF_LEASE = 5 / 6 -- the rest is the margin for clocks

-- `seen` is the host's memory. A recovery wipes the slate.
local function behind_host(shard, seen)
    if seen.recovered ~= shard.recovered then
        return seen.recovered > shard.recovered
    end
    if seen.stamp == stamp and seen.count > shard.count then
        return true
    end
    if seen.confirmed_count == 0 then
        return false
    end
    if seen.confirmed_stamp == shard.stamp then
        return seen.confirmed_count > shard.count
    end
    local history = Shard.get(shard, ':history', {})
    for index, past in ipairs(history) do
        local may_be_it = past.stamp == seen.confirmed_stamp or index == STAMPS_KEPT
        if may_be_it and seen.confirmed_count <= past.count then
            return false
        end
    end
    return true
end

local function failed_over(roll, server)
    return server.epoch and roll.epoch and server.epoch > roll.epoch
end

-- Redis also takes a new replication id when it gains its first replica or loses its last, and a
-- Cluster node a new epoch when it gains slots. Neither breaks its memory, so nothing need jump.
local function judge_same_process(shard, roll, server, seen)
    local never_demoted = not server.previous and not server.was_replica
    if failed_over(roll, server) and (server.sentinel or not never_demoted) then
        return nil, 'failback'
    elseif never_demoted and (seen.count == 0 or seen.stamp == shard.stamp)
        and seen.count <= shard.count then
        return 'unbroken'
    elseif not server.previous or server.previous == shard.stamp or not server.was_replica then
        return 'failover'
    end
    return nil, 'resynced'
end

local function judge_promoted(shard, roll, seen, server)
    if not roll.replicas[server.run].ready then
        return nil, 'stranger'
    elseif server.previous ~= shard.stamp then
        return nil, 'resynced'
    elseif seen[server.run]
        and server_ms() - seen[server.run] > roll.lease_ms * TRUSTED_SHARE_OF_LEASE then
        return nil, 'expired'
    end
    return 'failover'
end

local function judge_restarted(roll, server)
    -- With no Sentinel or Cluster, a replica in a like container differs only by its address.
    if server.was_replica or next(roll.replicas) and not server.epoch
        and server.address ~= roll.address then
        return nil, 'stranger'
    elseif failed_over(roll, server) then
        return nil, 'failback'
    elseif roll.disk ~= server.loaded then
        return nil, 'unpersisted'
    end
    return 'restart'
end

-- A shard came by slot migration if it can have come in no other way: the target has not been a
-- replica since the shard was last tended, and the source was not failed over, which would have
-- taken all its slots. Or else the target has never been a replica, nor restarted since.
local function migrated(shard, roll, server)
    if not server.owners then
        return false
    elseif server.was_replica then
        return server.owners[roll.node] and Shard.get(shard, ':owners', {})[server.node]
    end
    return server.owners[roll.node] or server_ms() - server.uptime_ms < roll.written_ms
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

-- Returns the cause of the new stamp, or nil and the kind of stop.
local function judge(shard, roll, seen, server, host_seen)
    if server.run == roll.primary then
        return judge_same_process(shard, roll, server, host_seen)
    elseif roll.replicas[server.run] then
        return judge_promoted(shard, roll, seen, server)
    elseif server.node == roll.node then
        return judge_restarted(roll, server)
    elseif migrated(shard, roll, server) then
        return 'migration'
    end
    return nil, 'stranger'
end

function Stamp.adopt(shard, cause)
    local history = Shard.get(shard, ':history', {})
    table.insert(history, 1, { stamp = shard.stamp, count = shard.count })
    history[STAMPS_KEPT + 1] = nil
    Shard.write(shard, false, ':history', cjson.encode(history))
    if cause ~= 'unbroken' then
        shard.generation, shard.cause, shard.jumped_at = shard.generation + 1, cause, server_ms()
    end
    shard.stamp, shard.confirmed, shard.since = stamp, 0, shard.count + 1
    Shard.save(shard, true)
end

-- The old primary leaves the roll. Its other replicas may have been renewed later than this copy
-- knows, so their leases begin again.
local function take_over(shard, old, seen, server, cause)
    local roll = Roll.new(server, old.lease_ms, cause == 'migration' and {} or old.replicas)
    roll.replicas[server.run] = nil
    if server.node == old.node then
        roll.disk, roll.former_disk, roll.noted_at = old.disk, old.former_disk, old.noted_at
    end
    local renewed = {}
    for run in pairs(roll.replicas) do
        renewed[run] = seen[run] and server_ms()
    end
    Roll.save(shard, roll, renewed, false)
    Stamp.adopt(shard, cause)
    return roll, renewed
end

local function verdict(shard, roll, seen, ask)
    if shard.id ~= ask.id then
        return nil, 'foreign'
    elseif behind_host(shard, ask.seen) then
        return nil, 'behind'
    elseif shard.stamp ~= stamp then
        return judge(shard, roll, seen, ask.server, ask.seen)
    elseif ask.server.sentinel and failed_over(roll, ask.server) then
        return nil, 'failback'
    end
end

-- A retired shard is still tended, so that its retirement can be confirmed.
function Stamp.tend(shard, ask)
    local server = ask.server
    if shard.id ~= ask.id then
        -- A host that has come to the wrong Redis must not stop it for the others.
        local identity = Shard.get(shard, ':identity')
        if identity.fresh or identity.created_ms < ask.tended_ms then
            return { stop = { kind = 'other' } }
        end
    end
    if shard.stop and shard.stop.kind ~= 'retired' then
        return { stop = shard.stop }
    end
    local roll, seen = Roll.load(shard)
    local cause, stop = verdict(shard, roll, seen, ask)
    if stop and shard.stop then
        return { stop = shard.stop }
    elseif (cause or stop) and not server.named then
        return { doubt = true }
    elseif stop then
        Shard.stop(shard, stop)
        return { stop = shard.stop }
    elseif cause then
        roll, seen = take_over(shard, roll, seen, server, cause)
    end
    Roll.update(shard, roll, seen, server)
    if server.owners then
        note_owners(shard, server.owners)
    end
    local report = Roll.describe(roll, seen)
    report.running, report.cause, report.stop = true, cause, shard.stop
    report.generation, report.recovered = shard.generation, shard.recovered
    return report
end
