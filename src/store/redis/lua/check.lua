-- Rules 3 and 5: whether a shard may go on, on the server where a host now finds it.
local Check = {}

local REPL_IDS_KEPT = 16

-- How many of the shard's writes came from the server that it was last running on.
local function count_reached(shard)
    return shard.stop and shard.stop.count or shard.count
end

-- ---- What the host remembers ----

-- Returns whether `memory` is of later writes than the shard has, and whether those were surely
-- made to this store, and not to a clone of it. A recovery wipes the slate.
local function remembers_more(shard, memory)
    local same_server = memory.repl_id == repl_id
    if memory.recovered ~= shard.recovered then
        return memory.recovered > shard.recovered, same_server
    elseif same_server and (memory.count > shard.count
        or Visits.has_lost(shard, memory.machine, memory.visited)) then
        return true, true
    elseif memory.confirmed_count == 0 then
        return false
    elseif memory.confirmed_repl_id == shard.repl_id then
        return memory.confirmed_count > count_reached(shard), true
    end
    local known = same_server
    for index, past in ipairs(Shard.get(shard, ':history', {})) do
        local is_it = past.repl_id == memory.confirmed_repl_id
        if (is_it or index == REPL_IDS_KEPT) and memory.confirmed_count <= past.count then
            return false
        end
        known = known or is_it
    end
    return true, known
end

-- A restore restarts the server. One that has run unchanged since before the host last saw those
-- writes did not lose them, so the host saw them somewhere else.
local function judge_memory(shard, ask)
    local more, surely = remembers_more(shard, ask.seen)
    local unchanged = shard.repl_id == repl_id and (shard.jumped_at or 0) < ask.checked_ms
    return more and (unchanged and not surely and 'diverged' or 'behind')
end

-- ---- What the server shows ----

-- Redis also takes a new replication id when it gains its first replica, or has long had none.
-- Before the first, no other copy existed, so nothing need jump.
local function judge_same_process(shard, set, server, memory)
    if Witness.saw_failover(set, server) and (server.sentinel or server.previous) then
        return nil, 'failback'
    elseif server.previous and server.previous ~= shard.repl_id then
        return nil, 'resynced'
    elseif Witness.are_all_new(set, server) then
        return nil, 'unwitnessed'
    elseif not server.previous and set.alone and memory.count <= shard.count
        and (memory.count == 0 or memory.repl_id == shard.repl_id) then
        return 'unbroken'
    end
    return server.previous and 'failover' or 'change of replicas'
end

-- A replica that is not ready is unknown to some other, which could have been promoted first. If
-- Sentinel has counted only one failover, none was.
local function judge_promoted(shard, set, leases, server)
    local replica = set.replicas[server.run]
    if next(set.addresses) and not server.listed then
        return nil, 'unwitnessed' -- this host has gone round the Sentinels
    elseif not replica.ready and not (replica.saved and Witness.saw_one_failover(set, server)) then
        return nil, 'stranger'
    elseif server.previous ~= shard.repl_id then
        return nil, 'resynced'
    elseif ReplicaSet.may_have_dropped(set, leases, server) then
        return nil, 'expired'
    elseif Witness.are_mostly_new(set, server) then
        return nil, 'unwitnessed'
    end
    return 'failover'
end

-- A host that is denied CONFIG knows a node's port, but not its directory.
local function is_same_node(set, server)
    local port, noted_port = string.match(server.node, '^%d+ '), string.match(set.node, '^%d+ ')
    return server.node == set.node or port and port == noted_port
        and (server.node == port or set.node == port)
end

local function judge_restarted(set, server)
    if Witness.saw_failover(set, server) or not server.voters and next(server.promoted) then
        return nil, 'failback'
    elseif set.disk ~= server.loaded then
        return nil, set.former_disk == server.loaded and 'outdated' or 'unpersisted'
    elseif not Witness.saw_no_failover(set, server) then
        return nil, 'unwitnessed'
    end
    return 'restart'
end

-- A shard reaches another Cluster node by slot migration, or by replication and a promotion. A node
-- that has the replication id that it had at the last check has been a primary ever since. Any
-- other must show no promotion, which would also have left the source with no slots.
local function migrated(shard, set, server)
    return server.owners and (Shard.get(shard, ':owners', {})[server.node] == repl_id
        or server.owners[set.node] and not server.previous)
end

local function note_repl_ids(shard, repl_ids)
    local noted, changed = Shard.get(shard, ':owners', {}), false
    for node, its_id in pairs(repl_ids) do
        changed, noted[node] = changed or noted[node] ~= its_id, nil
    end
    if changed or next(noted) then
        Shard.write(shard, false, ':owners', cjson.encode(repl_ids))
    end
end

local function judge_same_repl_id(set, server)
    if not Shard.is_on_process(set, server.run, server.pid) then
        return nil, 'constant'
    elseif server.sentinel and Witness.saw_failover(set, server) then
        return nil, 'failback'
    elseif Witness.are_all_new(set, server) and not Witness.replicas_never_left(set, server) then
        return nil, 'unwitnessed'
    end
end

-- Returns the cause of a new replication id; or nil and any kind of stop.
local function judge(shard, set, leases, ask)
    local server, lost = ask.server, judge_memory(shard, ask)
    if lost then
        return nil, lost
    elseif shard.repl_id == repl_id then
        return judge_same_repl_id(set, server)
    elseif server.run == set.primary then
        return judge_same_process(shard, set, server, ask.seen)
    elseif set.replicas[server.run] then
        return judge_promoted(shard, set, leases, server)
    elseif is_same_node(set, server) then
        return judge_restarted(set, server)
    elseif migrated(shard, set, server) then
        return 'migration'
    end
    return nil, 'stranger'
end

-- ---- Acting on it ----

function Check.adopt(shard, cause, retirement)
    local history = Shard.get(shard, ':history', {})
    table.insert(history, 1, { repl_id = shard.repl_id, count = count_reached(shard) })
    history[REPL_IDS_KEPT + 1] = nil
    Shard.write(shard, false, ':history', cjson.encode(history))
    if shard.repl_id ~= repl_id and cause ~= 'unbroken' then
        Shard.forget_clock(shard)
    end
    if cause ~= 'unbroken' then
        shard.generation, shard.cause, shard.jumped_at = shard.generation + 1, cause, server_ms()
    end
    shard.repl_id, shard.confirmed, shard.since = repl_id, 0, shard.count + 1
    shard.stop = retirement
    Shard.save(shard, true)
end

-- These hold for one host, or may pass, so they are not written down.
local PASSING_STOPS = { diverged = true, unwitnessed = true }

-- `lost` says that this host was told of a write that the shard lacks, so that nobody can vouch for
-- it as intact. A host that only reads tells its caller, and leaves the shard as it is.
local function report_stop(shard, kind, ask)
    local memory, stop = ask.seen, shard.stop or { kind = kind }
    local lost = shard.id == ask.id and (remembers_more(shard, memory)
        or memory.recovered == shard.recovered and memory.repl_id == shard.repl_id
        and memory.count > count_reached(shard))
    local is_news = not shard.stop or lost and not stop.lost
    stop.lost, stop.at_ms = stop.lost or lost or nil, stop.at_ms or server_ms()
    if is_news and ask.server.writes and not PASSING_STOPS[kind] then
        Shard.stop(shard, stop)
    end
    local witnesses = kind == 'unwitnessed' and ReplicaSet.list(shard).replicas or nil
    return { stop = stop, replicas = witnesses }
end

-- A host that has come to another Redis must not stop it for the others. But if this very server
-- held the host's store, it has been wiped, and the new store is repeating the old one's numbers.
local function is_made_over(shard, ask)
    return ask.seen.repl_id == repl_id and not Shard.get(shard, ':identity').fresh
end

-- A retired shard is still checked, so that its retirement can be confirmed.
function Check.run(shard, ask)
    local server, retirement = ask.server, shard.stop
    if shard.id ~= ask.id then
        return is_made_over(shard, ask) and report_stop(shard, 'foreign', ask)
            or { stop = { kind = 'other' } }
    elseif shard.stop and shard.stop.kind ~= 'retired' then
        return report_stop(shard, nil, ask)
    end
    local set, leases = ReplicaSet.load(shard)
    local cause, stop = judge(shard, set, leases, ask)
    if stop and retirement then
        return { stop = retirement }
    elseif (cause or stop) and not server.named then
        return { doubt = true }
    elseif stop then
        return report_stop(shard, stop, ask)
    elseif cause then
        set = ReplicaSet.take_over(shard, set, leases, server, cause)
        Check.adopt(shard, cause, retirement)
    end
    ReplicaSet.update(shard, set, leases, server)
    if server.owners then
        note_repl_ids(shard, server.repl_ids)
    end
    local report = ReplicaSet.describe(shard, set, leases)
    report.running, report.cause, report.stop = true, cause, retirement
    report.generation, report.recovered = shard.generation, shard.recovered
    report.clock_ms = Shard.get(shard, ':clock')
    report.begun = Confirmation.begun(shard)
    return report
end
