-- Rule 5. If a running server is rolled back, other hosts can take its count of writes past what
-- one remembers. So now and then a host signs the shard with that count, which nobody else can do
-- for it. Only the latest few signatures are kept; `dropped` is the highest of the others.
local Visits = {}

local VISITS_KEPT = 32

local function load_visits(shard)
    return Shard.get(shard, ':visits', { machines = {}, dropped = 0 })
end

function Visits.has_lost(shard, machine, visited)
    if visited == 0 then
        return false
    end
    local visits = load_visits(shard)
    return visited > (visits.machines[machine] or visits.dropped)
end

function Visits.sign(shard, machine)
    local visits, kept, oldest = load_visits(shard), 0, machine
    visits.machines[machine] = shard.count
    for other, count in pairs(visits.machines) do
        kept, oldest = kept + 1, count < visits.machines[oldest] and other or oldest
    end
    if kept > VISITS_KEPT then
        visits.dropped = math.max(visits.dropped, visits.machines[oldest])
        visits.machines[oldest] = nil
    end
    redis.call('HSET', shard.key, ':visits', cjson.encode(visits))
    Shard.note_clock(shard)
end
