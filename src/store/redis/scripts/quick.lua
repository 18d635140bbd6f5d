-- The usual reservation: well under a confirmed ceiling, on a shard that is as the host last saw
-- it. It comes before the rest of the script, so that it does not pay to define that.
-- KEYS: each reservation's shard, then any other keys that they use. ARGV, for each: the token, the
-- field, the packed ask, and details for the rest of the script. The packed ask is an amount (0 if
-- it is not for here), the count of writes seen, and the terms: generation, day, start and end.
local ARITY = 4
local call, pack, unpack = redis.call, struct.pack, struct.unpack

local function quick(index)
    local at, key = index * ARITY, KEYS[index]
    local token, field = ARGV[at - 3], ARGV[at - 2]
    local amount, count_seen, terms = unpack('<ddc24', ARGV[at - 1])
    if amount == 0 or sub(token, 1, 15) ~= stamp then
        return nil
    end
    local found = call('HMGET', key, ':token', ':counts', field)
    local record = found[3]
    if found[1] ~= token or not record then
        return nil
    end
    local count, confirmed, dirty = unpack('<ddd', found[2])
    local taken, allowed, its_terms, base = unpack('<ddc24c19', record)
    if its_terms ~= terms or taken + amount > allowed or count < count_seen then
        return nil
    end
    call('HSET', key, ':counts', pack('<ddd', count + 1, confirmed, dirty), field,
         pack('<d', taken + amount) .. sub(record, 9))
    return pack('<c1dddc19', 'q', count + 1, confirmed, taken, base)
end

local replies, total = {}, #ARGV / ARITY
for index = 1, total do
    local reply = quick(index)
    if not reply then
        break
    end
    replies[index] = reply
end
if #replies == total then
    return replies
end
