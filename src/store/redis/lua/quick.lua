-- The usual reservation: well under a confirmed ceiling, on a shard that is as the host last saw
-- it, with nothing to change but the next serial. An ask that needs more is left to reserve.lua,
-- with the later ones on its shard, so that they keep their order. This comes before the other
-- files, so that the usual call returns before their functions are even defined.
--
-- KEYS: each ask's shard, then any other keys that they use. ARGV: the asks, as packing.c packs
-- them. The reply is the answers, joined.
local ASK = '<ddddddddssss'
local answers, shards_left = {}, {}

local function answer_quickly(key, ask)
    local amount, count_seen, start, limit, generation, day, keep, key_ends_ms, version, field,
        request, details = struct.unpack(ASK, ask)
    local progress = amount > 0 and sub(version, 1, 15) == repl_id
        and redis.call('HGET', key, ':progress')
    local record = progress and redis.call('HGET', key, field)
    if not record then
        return false
    end
    local count, confirmed, dirty, its_version = struct.unpack(PROGRESS, progress)
    local tag, first, most, its_generation, its_day, its_keep = struct.unpack(HEADER, record)
    local after = first + amount
    if its_version ~= version or count < count_seen or tag ~= 'n' or its_generation ~= generation
        or its_day < day or its_keep ~= keep or first < start or after > limit or after > most
        or request ~= '' and redis.call('HSETNX', key .. ':keys', request, cmsgpack.pack(
            string.format('%019d', first), 0, key_ends_ms, details)) == 0 then
        return false
    end
    redis.call('HSET', key,
               ':progress', struct.pack(PROGRESS, count + 1, confirmed, dirty, version),
               field, struct.pack(HEADER, tag, after, most, generation, its_day, keep)
                   .. sub(record, HEADER_SIZE + 1))
    return struct.pack('<c1ddd', 'q', count + 1, confirmed, first)
end

for index = 1, #ARGV do
    local key = KEYS[index]
    answers[index] = not shards_left[key] and answer_quickly(key, ARGV[index])
    if not answers[index] then
        shards_left[key] = true
    end
end

if not next(shards_left) then
    return table.concat(answers)
end
