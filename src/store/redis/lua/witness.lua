-- Rule 5. A primary's own data cannot show that another node took over while it was away, so it
-- needs witnesses. The `voters` are the Sentinels that have answered, or the Cluster node itself,
-- and each failover raises their `epoch`. With neither, the witnesses are the replicas.
local Witness = {}

local VOTERS_KEPT = 16

-- A Sentinel with a fresh configuration has a new id, and has seen nothing. Returns how many of
-- the voters are known from before, and the epoch that they stood at.
local function known_voters(set, server)
    local count, epoch = 0, nil
    for _, voter in ipairs(server.voters or {}) do
        local noted = set.epochs[voter] or set.epochs.any
        if noted then
            count, epoch = count + 1, math.max(epoch or noted, noted)
        end
    end
    return count, epoch
end

local function failovers_counted(set, server)
    local count, epoch = known_voters(set, server)
    return count >= server.majority and server.epoch - epoch
end

local function all_replicas_are(runs, set)
    for run in pairs(set.replicas) do
        if not runs[run] then
            return false
        end
    end
    return true
end

function Witness.saw_failover(set, server)
    local _, epoch = known_voters(set, server)
    return epoch and server.epoch > epoch
end

function Witness.saw_no_failover(set, server)
    if server.voters then
        return failovers_counted(set, server) == 0
    end
    -- A replica that hosts could not reach is no witness, and may be this very server.
    if server.has_synced or set.hidden then
        return false
    elseif next(set.replicas) then
        return all_replicas_are(server.following, set)
    end
    return set.alone and not server.previous
end

function Witness.saw_one_failover(set, server)
    return server.sentinel and failovers_counted(set, server) == 1
end

function Witness.are_mostly_new(set, server)
    return server.sentinel and not failovers_counted(set, server)
end

function Witness.are_all_new(set, server)
    return server.sentinel and next(set.epochs) and known_voters(set, server) == 0
end

-- A replica that was promoted can only come back by a full sync.
function Witness.replicas_never_left(set, server)
    return all_replicas_are(server.online, set) and server.full_syncs == set.full_syncs
end

-- Returns whether it changed anything.
function Witness.note_voters(set, server)
    local changed, kept = false, 0
    for _ in pairs(set.epochs) do
        kept = kept + 1
    end
    if server.voters and (kept > VOTERS_KEPT or set.epochs.any) then
        set.epochs = {}
    end
    for _, voter in ipairs(server.voters or {}) do
        changed, set.epochs[voter] = changed or set.epochs[voter] ~= server.epoch, server.epoch
    end
    if server.sentinel then
        changed, set.full_syncs = changed or set.full_syncs ~= server.full_syncs, server.full_syncs
    end
    return changed
end
