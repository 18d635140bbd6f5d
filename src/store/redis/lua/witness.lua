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

local function replicas_still_follow(set, server)
    for run in pairs(set.replicas) do
        if not server.following[run] then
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
    return replicas_still_follow(set, server)
end

function Witness.saw_one_failover(set, server)
    return server.sentinel and failovers_counted(set, server) == 1
end

function Witness.are_all_new(set, server)
    return next(set.epochs) and known_voters(set, server) == 0
        and not replicas_still_follow(set, server)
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
    return changed
end
