-- The usual reservation: well under a confirmed ceiling, on a shard that is as the host last saw
-- it. It comes before the rest of the script, so that it does not pay to define that.
-- KEYS: each reservation's shard, then any other keys that they use. ARGV, for each:
-- token, count of writes seen, field, amount, start, end, generation and day, details.
local ARITY = 8

local function quick(index)
    local at = (index - 1) * ARITY
    local token, field, epoch = ARGV[at + 1], ARGV[at + 3], ARGV[at + 7]
    if epoch == '' or sub(token, 1, 15) ~= stamp then
        return nil
    end
    local found = redis.call('HMGET', KEYS[index], ':token', ':count', ':confirmed', field)
    local record = found[4]
    if found[1] ~= token or not record or sub(record, 39, 52) ~= epoch then
        return nil
    end
    local first, count = sub(record, 1, 19), found[2] + 1
    local after = plus(first, ARGV[at + 4] + 0)
    if count <= ARGV[at + 2] + 0 or after > sub(record, 20, 38) or first < ARGV[at + 5]
        or after > ARGV[at + 6] then
        return nil
    end
    count = format('%d', count)
    redis.call('HSET', KEYS[index], ':count', count, field, after .. sub(record, 20))
    return 'i ' .. first .. ' ' .. ARGV[at + 4] .. ' ' .. count .. ' ' .. found[3] .. ' 0 0 '
end

local replies, total = {}, #ARGV / ARITY
for index = 1, total do
    replies[index] = quick(index)
    if not replies[index] then
        break
    end
end
if #replies == total then
    return replies
end
