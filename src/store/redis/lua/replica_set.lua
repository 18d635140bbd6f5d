-- Rule 6. The replica set lists every place that the shard could come back from: the primary, its
-- disk, and replicas by run id. `server` is what the host has just found out about the primary.
--
-- A replica must hold each confirmation from when it is enrolled, but is `ready` to be promoted
-- only once all the others know of it. `seen[run]` is its lease: the time up to which it is known
-- to have followed a primary that was still in charge. The primary's copy of that time is never
-- behind the replica's own, so the replica stops trusting itself before the primary drops it.
local ReplicaSet = {}

local RENEWALS_PER_LEASE = 36

function ReplicaSet.load(shard)
    local set = Shard.get(shard, ':replicas')
    return set, Shard.get(shard, ':seen', {})
end

function ReplicaSet.save(shard, set, seen, vital)
    set.written_ms = server_ms()
    Shard.write(shard, vital, ':replicas', cjson.encode(set), ':seen', cjson.encode(seen))
end

function ReplicaSet.new(server, lease_ms, replicas)
    return { primary = server.run, node = server.node, address = server.address,
             epoch = server.epoch, disk = server.disk, lease_ms = lease_ms, replicas = replicas }
end

-- Leases are held against a time from before the primary was last named, since a host may stall
-- after asking. Returns whether it changed anything.
local function drop_absent(set, seen, server)
    local successors, changed = {}, false
    for run, address in pairs(server.attached) do
        successors[address] = run
    end
    for run, replica in pairs(set.replicas) do
        local replaced = (successors[replica.address] or run) ~= run and not server.attached[run]
        local expired = replica.droppable and server.named_after_ms > seen[run] + set.lease_ms
        if (replaced or expired and not server.online[run]) and not server.promoted[run] then
            set.replicas[run], seen[run], changed = nil, nil, true
        end
    end
    return changed
end

local function enrol(shard, set, seen, server)
    local changed = false
    for run in pairs(server.online) do
        local address = server.attached[run]
        if not set.replicas[run] then
            -- Any copy that lists it has its lease too, so it can be dropped from the start.
            set.replicas[run] = { enrolled_at = shard.count + 1, droppable = server.leasing }
            seen[run] = server.leasing and server_ms() or nil
        end
        changed = changed or set.replicas[run].address ~= address
        set.replicas[run].address = address
    end
    return changed
end

local function begin_leases(set, seen)
    local changed = set.releasing ~= nil
    set.releasing = nil
    for run in pairs(set.replicas) do
        changed = changed or not seen[run]
        seen[run] = seen[run] or server_ms()
    end
    return changed
end

-- A file that is no longer written must learn that it is stale, so the next confirmation goes to
-- the former disk as well.
local function note_server(set, server)
    local changed = set.disk ~= server.disk or server.epoch and set.epoch ~= server.epoch
    if set.disk ~= server.disk then
        set.former_disk, set.disk = set.former_disk or set.disk, server.disk
    end
    set.epoch = server.epoch or set.epoch
    return changed
end

function ReplicaSet.update(shard, set, seen, server)
    local dropped = server.named and drop_absent(set, seen, server)
    local enrolled, noted = enrol(shard, set, seen, server), note_server(set, server)
    local leased = server.leasing and begin_leases(set, seen)
    if noted then
        set.noted_at = shard.count + 1
    end
    if dropped or enrolled or noted or leased then
        ReplicaSet.save(shard, set, seen, enrolled or noted)
    end
    local immediate = server.strict and not next(set.replicas) and not set.former_disk or nil
    if immediate ~= shard.immediate then
        shard.immediate = immediate
        Shard.save(shard, false)
    end
end

function ReplicaSet.describe(set, seen)
    local report = { replicas = set.replicas, former_disk = set.former_disk,
                     lease_ms = set.lease_ms, now_ms = server_ms(), leased = next(seen) ~= nil,
                     unsettled = set.former_disk ~= nil }
    for run, replica in pairs(set.replicas) do
        report.unsettled = report.unsettled or not replica.ready
        report.due = report.due or not replica.droppable
            or server_ms() - seen[run] > set.lease_ms / RENEWALS_PER_LEASE
    end
    return report
end

-- The replicas in `ask.holders` had everything that was written by `ask.at_ms`.
function ReplicaSet.renew(shard, ask)
    local set, seen = ReplicaSet.load(shard)
    local changed = false
    for _, run in ipairs(set.releasing and {} or ask.holders) do
        if seen[run] and seen[run] <= ask.at_ms then
            changed = changed or not set.replicas[run].droppable
            seen[run], set.replicas[run].droppable = ask.at_ms, true
        end
    end
    if changed then
        ReplicaSet.save(shard, set, seen, false)
    else
        Shard.write(shard, false, ':seen', cjson.encode(seen))
    end
    return {}
end

-- Rule 2. Every place in the replica set holds the shard's first `ask.count` writes.
function ReplicaSet.confirm(shard, ask)
    if ask.count <= shard.confirmed or ask.count > shard.count or ask.count < shard.since then
        return {}
    end
    local set, seen = ReplicaSet.load(shard)
    local changed = set.former_disk and set.noted_at <= ask.count
    if changed then
        set.former_disk = nil
    end
    for _, replica in pairs(set.replicas) do
        if not replica.ready and replica.enrolled_at <= ask.count then
            replica.ready, changed = true, true
        end
    end
    if changed then
        ReplicaSet.save(shard, set, seen, false)
    end
    shard.confirmed = ask.count
    Shard.write(shard, false)
    return {}
end

-- The last running host to leave ends the lease, so that an idle store can still fail over. First
-- no copy may drop a replica; only when that is confirmed may a replica stop expiring.
function ReplicaSet.release(shard, ask)
    local set, seen = ReplicaSet.load(shard)
    if not ask.confirmed and next(seen) then
        set.releasing = ask.host
        for _, replica in pairs(set.replicas) do
            replica.droppable = false
        end
        ReplicaSet.save(shard, set, seen, true)
    elseif set.releasing == ask.host then
        set.releasing = nil
        ReplicaSet.save(shard, set, {}, false)
    end
    return {}
end

-- Notes a running host, or its leaving, and counts those that are left.
function ReplicaSet.attend(shard, ask)
    local hosts = shard.key .. ':hosts'
    redis.call('ZADD', hosts, ask.leaving and 0 or integer(server_ms()), ask.host)
    redis.call('ZREMRANGEBYSCORE', hosts, 0,
               integer(server_ms() - Shard.get(shard, ':identity').lease_ms / 3))
    return { hosts = redis.call('ZCARD', hosts) }
end

function ReplicaSet.list(shard)
    return Shard.get(shard, ':replicas', {})
end

function ReplicaSet.forget(shard, ask)
    local set, seen = ReplicaSet.load(shard)
    local found = false
    for run, replica in pairs(set.replicas) do
        if replica.address == ask.replica or run == sub(ask.replica, 1, #run) then
            set.replicas[run], seen[run], found = nil, nil, true
        end
    end
    if found then
        ReplicaSet.save(shard, set, seen, true)
    end
    return { found = found }
end
