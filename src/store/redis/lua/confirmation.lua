-- Rule 2. Hosts find out who holds the shard's first `ask.count` writes, and these record it.
local Confirmation = {}

local function is_pending(shard, count)
    return count > shard.confirmed and count >= shard.since and count <= shard.count
end

-- A wait for the disk that some host has begun, which any other can finish.
function Confirmation.begun(shard)
    local begun = shard.dirty > shard.confirmed and Shard.get(shard, ':begun')
    return begun and is_pending(shard, begun.count) and begun or nil
end

function Confirmation.begin(shard, ask)
    if is_pending(shard, ask.count) and not Confirmation.begun(shard) then
        Shard.write(shard, false, ':begun',
                    cjson.encode({ count = ask.count, method = ask.method, mark = ask.mark }))
    end
    return {}
end

local function flag_replicas(set, count, flag)
    local changed = false
    for _, replica in pairs(set.replicas) do
        if not replica[flag] and replica.enrolled_at <= count then
            replica[flag], changed = true, true
        end
    end
    return changed
end

-- The primary's disk holds them, though some replica does not.
function Confirmation.note_saved(shard, ask)
    local set, leases = ReplicaSet.load(shard)
    if is_pending(shard, ask.count) and flag_replicas(set, ask.count, 'saved') then
        ReplicaSet.save(shard, set, leases, false)
    end
    return {}
end

-- Every place in the replica set holds them.
function Confirmation.finish(shard, ask)
    if ask.log_rewritten then
        Shard.forget_clock(shard)
    end
    if not is_pending(shard, ask.count) then
        return {}
    end
    local set, leases = ReplicaSet.load(shard)
    local changed = flag_replicas(set, ask.count, 'ready')
    if set.former_disk and set.noted_at <= ask.count then
        set.former_disk, changed = nil, true
    end
    for address, since in pairs(set.addresses) do
        if since < 0 and -since <= ask.count then
            set.addresses[address], changed = nil, true
        end
    end
    if changed then
        ReplicaSet.save(shard, set, leases, false)
    end
    shard.confirmed = ask.count
    Shard.write(shard, false)
    Shard.note_clock(shard)
    return {}
end
