-- Rule 6. The roll lists every place that the shard could come back from: the primary, its disk,
-- and replicas by run id. `server` is what the host has just found out about the primary.
--
-- A replica must hold each confirmation from when it is enrolled, but is `ready` to be promoted
-- only once all the others know of it. `seen[run]` is its lease: the time up to which it is known
-- to have followed a primary that was still in charge. The primary's copy of that time is never
-- behind the replica's own, so the replica stops trusting itself before the primary drops it.
local Roll = {}

local RENEWALS_PER_LEASE = 36

function Roll.load(shard)
    local roll = Shard.get(shard, ':roll')
    return roll, Shard.get(shard, ':seen', {})
end

function Roll.save(shard, roll, seen, vital)
    roll.written_ms = server_ms()
    Shard.write(shard, vital, ':roll', cjson.encode(roll), ':seen', cjson.encode(seen))
end

function Roll.new(server, lease_ms, replicas)
    return { primary = server.run, node = server.node, address = server.address,
             epoch = server.epoch, disk = server.disk, lease_ms = lease_ms, replicas = replicas }
end

-- Leases are held against a time from before the primary was last named, since a host may stall
-- after asking. Returns whether it changed anything.
local function drop_absent(roll, seen, server)
    local successors, changed = {}, false
    for run, address in pairs(server.attached) do
        successors[address] = run
    end
    for run, replica in pairs(roll.replicas) do
        local replaced = (successors[replica.address] or run) ~= run and not server.attached[run]
        local expired = replica.droppable and server.named_after_ms > seen[run] + roll.lease_ms
        if (replaced or expired and not server.online[run]) and not server.promoted[run] then
            roll.replicas[run], seen[run], changed = nil, nil, true
        end
    end
    return changed
end

local function enrol(shard, roll, seen, server)
    local changed = false
    for run in pairs(server.online) do
        local address = server.attached[run]
        if not roll.replicas[run] then
            -- Any copy that lists it has its lease too, so it can be dropped from the start.
            roll.replicas[run] = { enrolled_at = shard.count + 1, droppable = server.leasing }
            seen[run] = server.leasing and server_ms() or nil
        end
        changed = changed or roll.replicas[run].address ~= address
        roll.replicas[run].address = address
    end
    return changed
end

local function begin_leases(roll, seen)
    local changed = roll.releasing ~= nil
    roll.releasing = nil
    for run in pairs(roll.replicas) do
        changed = changed or not seen[run]
        seen[run] = seen[run] or server_ms()
    end
    return changed
end

-- A file that is no longer written must learn that it is stale, so the next confirmation goes to
-- the former disk as well.
local function note_server(roll, server)
    local changed = roll.disk ~= server.disk or server.epoch and roll.epoch ~= server.epoch
    if roll.disk ~= server.disk then
        roll.former_disk, roll.disk = roll.former_disk or roll.disk, server.disk
    end
    roll.epoch = server.epoch or roll.epoch
    return changed
end

function Roll.update(shard, roll, seen, server)
    local dropped = server.named and drop_absent(roll, seen, server)
    local enrolled, noted = enrol(shard, roll, seen, server), note_server(roll, server)
    local leased = server.leasing and begin_leases(roll, seen)
    if noted then
        roll.noted_at = shard.count + 1
    end
    if dropped or enrolled or noted or leased then
        Roll.save(shard, roll, seen, enrolled or noted)
    end
    local immediate = server.strict and not next(roll.replicas) and not roll.former_disk or nil
    if immediate ~= shard.immediate then
        shard.immediate = immediate
        Shard.save(shard, false)
    end
end

function Roll.describe(roll, seen)
    local report = { replicas = roll.replicas, former_disk = roll.former_disk,
                     lease_ms = roll.lease_ms, now_ms = server_ms(), leased = next(seen) ~= nil,
                     unsettled = roll.former_disk ~= nil }
    for run, replica in pairs(roll.replicas) do
        report.unsettled = report.unsettled or not replica.ready
        report.due = report.due or not replica.droppable
            or server_ms() - seen[run] > roll.lease_ms / RENEWALS_PER_LEASE
    end
    return report
end

-- The replicas in `ask.holders` had everything that was written by `ask.at_ms`.
function Roll.renew(shard, ask)
    local roll, seen = Roll.load(shard)
    local changed = false
    for _, run in ipairs(roll.releasing and {} or ask.holders) do
        if seen[run] and seen[run] <= ask.at_ms then
            changed = changed or not roll.replicas[run].droppable
            seen[run], roll.replicas[run].droppable = ask.at_ms, true
        end
    end
    if changed then
        Roll.save(shard, roll, seen, false)
    else
        Shard.write(shard, false, ':seen', cjson.encode(seen))
    end
    return {}
end

-- Rule 2. Every place on the roll holds the shard's first `ask.count` writes.
function Roll.confirm(shard, ask)
    if ask.count <= shard.confirmed or ask.count > shard.count or ask.count < shard.since then
        return {}
    end
    local roll, seen = Roll.load(shard)
    local changed = roll.former_disk and roll.noted_at <= ask.count
    if changed then
        roll.former_disk = nil
    end
    for _, replica in pairs(roll.replicas) do
        if not replica.ready and replica.enrolled_at <= ask.count then
            replica.ready, changed = true, true
        end
    end
    if changed then
        Roll.save(shard, roll, seen, false)
    end
    shard.confirmed = ask.count
    Shard.write(shard, false)
    return {}
end

-- The last running host to leave ends the lease, so that an idle store can still fail over. First
-- no copy may drop a replica; only when that is confirmed may a replica stop expiring.
function Roll.release(shard, ask)
    local roll, seen = Roll.load(shard)
    if not ask.confirmed and next(seen) then
        roll.releasing = ask.host
        for _, replica in pairs(roll.replicas) do
            replica.droppable = false
        end
        Roll.save(shard, roll, seen, true)
    elseif roll.releasing == ask.host then
        roll.releasing = nil
        Roll.save(shard, roll, {}, false)
    end
    return {}
end

-- Notes a running host, or its leaving, and counts those that are left.
function Roll.attend(shard, ask)
    local hosts = shard.key .. ':hosts'
    redis.call('ZADD', hosts, ask.leaving and 0 or integer(server_ms()), ask.host)
    redis.call('ZREMRANGEBYSCORE', hosts, 0,
               integer(server_ms() - Shard.get(shard, ':identity').lease_ms / 3))
    return { hosts = redis.call('ZCARD', hosts) }
end

function Roll.list(shard)
    return Shard.get(shard, ':roll', {})
end

function Roll.forget(shard, ask)
    local roll, seen = Roll.load(shard)
    local found = false
    for run, replica in pairs(roll.replicas) do
        if replica.address == ask.replica or run == sub(ask.replica, 1, #run) then
            roll.replicas[run], seen[run], found = nil, nil, true
        end
    end
    if found then
        Roll.save(shard, roll, seen, true)
    end
    return { found = found }
end
