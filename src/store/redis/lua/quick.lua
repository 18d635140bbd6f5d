-- The usual reservation: well under a confirmed ceiling, on a shard that is as the host last saw
-- it, with nothing to change but the next serial. Asks are served here in order, until one needs
-- more; reserve.lua takes that one and the rest. This comes before the other files, and has no
-- function, because merely defining theirs costs more than all of this.
--
-- KEYS: each ask's shard, then any other keys that they use. ARGV: the asks, as packing.c packs
-- them. The reply is the answers, joined.
local ASK = '<ddddddddssss'
local answers = {}

for index = 1, #ARGV do
    local key = KEYS[index]
    local amount, count_seen, start, limit, generation, day, keep, key_ends_ms, version, field,
        request, details = struct.unpack(ASK, ARGV[index])
    local progress = amount > 0 and sub(version, 1, 15) == repl_id
        and redis.call('HGET', key, ':progress')
    local record = progress and redis.call('HGET', key, field)
    if not record then
        break
    end
    local count, confirmed, dirty, its_version = struct.unpack(PROGRESS, progress)
    local tag, first, most, its_generation, its_day, its_keep = struct.unpack(HEADER, record)
    local after = first + amount
    if its_version ~= version or count < count_seen or tag ~= 'n' or its_generation ~= generation
        or its_day < day or its_keep ~= keep or first < start or after > limit or after > most
        or request ~= '' and redis.call('HSETNX', key .. ':keys', request, cmsgpack.pack(
            string.format('%019d', first), 0, key_ends_ms, details)) == 0 then
        break
    end
    redis.call('HSET', key,
               ':progress', struct.pack(PROGRESS, count + 1, confirmed, dirty, version),
               field, struct.pack(HEADER, tag, after, most, generation, its_day, keep)
                   .. sub(record, HEADER_SIZE + 1))
    answers[index] = struct.pack('<c1ddd', 'q', count + 1, confirmed, first)
end

if #answers == #ARGV then
    return answers[2] and table.concat(answers) or answers[1]
end
