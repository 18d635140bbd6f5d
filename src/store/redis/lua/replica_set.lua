-- Rule 6. The replica set lists every place that the shard could come back from: the primary, its
-- disk, and replicas by run id. `server` is what the host has just found out about the primary.
--
-- A replica must hold each confirmation from when it is enrolled. It is `saved` once the primary's
-- disk knows of it, and `ready` once all the others do. A missing one is dropped only when it could
-- not be promoted unnoticed:
--
--   * Its process is gone, since another has come from its address or with its Cluster id.
--   * It is `superseded`: a majority of Sentinels lists an address that it cannot have heard of.
--     `addresses` has the shard's count at which each was first heard of.
--   * Its lease has ended. `leases[run]` is the time up to which it is known to have followed a
--     primary that was still in charge. Only Sentinel or a Cluster can say that one was.
local ReplicaSet = {}

local RENEWALS_PER_LEASE = 36
local TRUSTED_SHARE_OF_LEASE = 5 / 6 -- the rest is the margin for clocks

function ReplicaSet.load(shard)
    return Upgrade.replica_set(Shard.get(shard, ':replicas', {})), Shard.get(shard, ':seen', {})
end

function ReplicaSet.save(shard, set, leases, vital)
    Shard.write(shard, vital, ':replicas', cjson.encode(set), ':seen', cjson.encode(leases))
end

function ReplicaSet.new(server, lease_ms)
    local set = { primary = server.run, pid = server.pid, node = server.node, alone = server.alone,
                  disk = server.disk, timed = server.timed, blind = server.blind,
                  lease_ms = lease_ms, replicas = {}, epochs = {}, addresses = {} }
    Witness.note_voters(set, server)
    return set
end

-- The old primary leaves the replica set. An `inherited` replica may have had writes that this copy
-- lacks, and so may know of any address.
function ReplicaSet.take_over(shard, old, leases, server, cause)
    local set = ReplicaSet.new(server, old.lease_ms)
    set.blind = old.blind
    if cause == 'restart' or server.run == old.primary then
        set.node, set.disk, set.timed = old.node, old.disk, old.timed
        set.former_disk, set.noted_at = old.former_disk, old.noted_at
    end
    if cause ~= 'migration' then
        set.replicas, set.addresses = old.replicas, old.addresses
        set.replicas[server.run] = nil
    end
    for run in pairs(leases) do
        leases[run] = set.replicas[run] and leases[run]
    end
    for _, replica in pairs(set.replicas) do
        replica.saved, replica.inherited = nil, true
    end
    ReplicaSet.save(shard, set, leases, false)
    return set
end

-- On a promoted replica: whether the old primary may have gone on without it. Sentinel lists the
-- old primary too, unless it has been reset, and has forgotten any newcomer.
function ReplicaSet.may_have_dropped(set, leases, server)
    if server.listed and set.place and server.listed[set.place] == nil then
        return true
    end
    for address in pairs(server.listed or {}) do
        if (set.addresses[address] or 0) <= 0 then
            return true
        end
    end
    local lease = leases[server.run]
    return set.replicas[server.run].superseded
        or lease and math.abs(server_ms() - lease) > set.lease_ms * TRUSTED_SHARE_OF_LEASE
end

local function is_replaced(run, replica, server)
    for other, found in pairs(server.attached) do
        if other ~= run
            and (found.address == replica.address or found.node and found.node == replica.node) then
            return true
        end
    end
    return false
end

local function is_superseded(set, replica, server)
    for address, by_majority in pairs(replica.superseded and server.listed or {}) do
        if by_majority and (set.addresses[address] or 0) >= replica.superseded then
            return true
        end
    end
    return false
end

-- The host times a lease by its own steady clock, since the server's may jump: `overdue[run]` has
-- the lease as it stood in each shard when the host began to wait.
local function lease_has_ended(run, replica, leases, server)
    return replica.droppable and (server.overdue[run] or {})[integer(leases[run])]
end

-- Each of these returns whether it changed anything.
local function drop_absent(set, leases, server)
    local changed = false
    for run, replica in pairs(set.replicas) do
        if not server.attached[run] and is_replaced(run, replica, server)
            or not server.online[run] and (is_superseded(set, replica, server)
                or lease_has_ended(run, replica, leases, server)) then
            set.replicas[run], leases[run], changed = nil, nil, true
        end
    end
    return changed
end

local function enrol(shard, set, leases, server)
    local changed = false
    for run in pairs(server.online) do
        local found = server.attached[run]
        if not set.replicas[run] then
            -- Any copy that lists it has its lease too, so it can be dropped from the start.
            set.replicas[run] = { enrolled_at = shard.count + 1, leased_at = shard.count + 1,
                                  droppable = server.leasing }
            leases[run] = server.leasing and server_ms() or nil
        end
        local replica = set.replicas[run]
        changed = changed or replica.address ~= found.address or replica.node ~= found.node
            or replica.superseded or replica.inherited
        if replica.superseded then
            -- Until every copy knows that it is back, one of them may still drop it.
            replica.enrolled_at, replica.ready, replica.saved = shard.count + 1, nil, nil
        end
        replica.address, replica.node = found.address, found.node
        replica.superseded, replica.inherited = nil, nil
    end
    return changed
end

-- An address that is no longer in use is first negated, and forgotten once every replica knows so.
local function note_addresses(shard, set, server)
    local in_use, changed, has_newcomer = {}, false, false
    for address in pairs(server.listed) do
        in_use[address] = true
    end
    for _, found in pairs(server.attached) do
        in_use[found.address] = true
    end
    for address in pairs(in_use) do
        local since = set.addresses[address]
        if not since or since < 0 then
            set.addresses[address] = since and 1 or shard.count + 1
            changed, has_newcomer = true, has_newcomer or not since
        end
    end
    for address, since in pairs(set.addresses) do
        if since > 0 and not in_use[address] and server.leasing then
            set.addresses[address], changed = -(shard.count + 1), true
        end
    end
    for run, replica in pairs(has_newcomer and server.writes and set.replicas or {}) do
        if not server.attached[run] and not replica.inherited then
            replica.superseded = replica.superseded or shard.count + 1
        end
    end
    return changed
end

local function begin_leases(shard, set, leases)
    local changed = set.releasing ~= nil
    set.releasing = nil
    for run, replica in pairs(set.replicas) do
        if not leases[run] then
            leases[run], replica.leased_at, changed = server_ms(), shard.count + 1, true
        end
    end
    return changed
end

-- A `blind` host may not read the settings, or may not fork. It can follow a `timed` log, which
-- another host has found to be synced each second. Once one issues, no other disk counts.
--
-- A file that is no longer written must learn that it is stale, so the next confirmation goes to
-- the former disk as well.
local function note_disk(set, server)
    local blind, timed = set.blind or server.blind and server.writes or nil, server.timed
    if server.blind then
        timed = server.loaded == 'aof' and set.timed or nil
    end
    local disk = timed and 'aof' or blind and 'none' or server.blind and set.disk or server.disk
    local changed = set.disk ~= disk or set.timed ~= timed or set.blind ~= blind
    if set.disk ~= disk then
        set.former_disk = set.former_disk or set.disk
    end
    set.disk, set.timed, set.blind = disk, timed, blind
    return changed
end

-- A host that only reads may be somewhere that reaches no replica.
local function note_surroundings(set, server)
    local hidden, place = set.hidden, server.place or set.place
    if server.writes or not server.hidden then
        hidden = server.hidden
    end
    local changed = set.alone ~= server.alone or set.hidden ~= hidden or set.place ~= place
    set.alone, set.hidden, set.place = server.alone, hidden, place
    return changed
end

function ReplicaSet.update(shard, set, leases, server)
    local heard = server.listed and note_addresses(shard, set, server)
    local dropped = server.named and drop_absent(set, leases, server)
    local enrolled, voted = enrol(shard, set, leases, server), Witness.note_voters(set, server)
    local leased = server.leasing and begin_leases(shard, set, leases)
    local noted = note_disk(set, server)
    if noted then
        set.noted_at = shard.count + 1
    end
    local found = note_surroundings(set, server)
    if heard or dropped or enrolled or voted or leased or noted or found then
        ReplicaSet.save(shard, set, leases, enrolled or voted or leased or noted or found)
    end
    local strict = server.strict or server.blind and shard.immediate
    local immediate = strict and not next(set.replicas) and not set.former_disk and not set.blind
        or nil
    if immediate ~= shard.immediate then
        shard.immediate = immediate
        Shard.save(shard, false)
    end
end

function ReplicaSet.describe(shard, set, leases)
    local report = { replicas = set.replicas, disk = set.disk, timed = set.timed,
                     former_disk = set.former_disk, lease_ms = set.lease_ms, now_ms = server_ms(),
                     leases = leases, unsettled = set.former_disk ~= nil }
    for run, replica in pairs(set.replicas) do
        report.unsettled = report.unsettled or not replica.ready
            or (replica.leased_at or 0) > math.max(shard.confirmed, shard.since)
        report.due = report.due or not replica.droppable
            or math.abs(server_ms() - leases[run]) > set.lease_ms / RENEWALS_PER_LEASE
    end
    return report
end

-- The replicas in `ask.holders` had everything that was written by `ask.at_ms`. A lease in the
-- future was dated by a clock that has since gone back. A replica becomes droppable only once no
-- copy could take its lease away again.
function ReplicaSet.renew(shard, ask)
    local set, leases = ReplicaSet.load(shard)
    local changed = false
    for _, run in ipairs(set.releasing and {} or ask.holders) do
        local replica, lease = set.replicas[run], leases[run]
        if lease and (lease <= ask.at_ms or lease > server_ms()) then
            leases[run] = ask.at_ms
            if not replica.droppable and (replica.leased_at or 0) <= shard.confirmed then
                replica.droppable, changed = true, true
            end
        end
    end
    if changed then
        ReplicaSet.save(shard, set, leases, false)
    else
        Shard.write(shard, false, ':seen', cjson.encode(leases))
    end
    return {}
end

-- The last running host to leave ends the lease, so that an idle store can still fail over. First
-- no copy may drop a replica; only when that is confirmed may a replica stop expiring.
function ReplicaSet.release(shard, ask)
    local set, leases = ReplicaSet.load(shard)
    if not ask.confirmed and next(leases) then
        set.releasing = ask.host
        for _, replica in pairs(set.replicas) do
            replica.droppable = false
        end
        ReplicaSet.save(shard, set, leases, true)
    elseif set.releasing == ask.host then
        set.releasing = nil
        ReplicaSet.save(shard, set, {}, false)
    end
    return {}
end

-- Notes a running host, or its leaving, and counts those that are left.
function ReplicaSet.attend(shard, ask)
    local hosts, lately_ms = shard.key .. ':hosts', Shard.get(shard, ':identity').lease_ms / 3
    redis.call('ZADD', hosts, ask.leaving and 0 or integer(server_ms()), ask.host)
    redis.call('ZREMRANGEBYSCORE', hosts, 0, integer(server_ms() - lately_ms))
    redis.call('ZREMRANGEBYSCORE', hosts, integer(server_ms() + lately_ms), '+inf')
    return { hosts = redis.call('ZCARD', hosts) }
end

function ReplicaSet.list(shard)
    return Shard.get(shard, ':replicas', {})
end

function ReplicaSet.forget(shard, ask)
    local set, leases = ReplicaSet.load(shard)
    local found = false
    for run, replica in pairs(set.replicas) do
        if replica.address == ask.replica or run == sub(ask.replica, 1, #run) then
            set.replicas[run], leases[run], found = nil, nil, true
        end
    end
    if found then
        ReplicaSet.save(shard, set, leases, true)
    end
    return { found = found }
end
