-- The usual reservation: well under a confirmed ceiling, on a shard that is as the host last saw
-- it. Each object that a script makes, and each byte of its strings, shows in the time of a round
-- trip. So this has no function, and comes before the rest of the script is defined.
--
-- KEYS: each reservation's shard, then any other keys that they use. ARGV: the packed asks. Each is
-- an amount (0 if it is not for here), the count of writes seen, the token and the field; then,
-- unless they are as in the ask before, the stamp, the terms (generation, day, start and end) and
-- details for the rest of the script.
-- The reply is the answers, joined. From here, that is "q", the shard's counts, and the counter's
-- head as it was.
local call, pack, read, keys, asks = redis.call, struct.pack, struct.unpack, KEYS, ARGV
local total = #asks
local answers = total > 1 and {} or nil -- three parts for each
local held -- the fields of reservations that are not for here, which later ones must not overtake
local left -- by index, what is known of those
local detailed, details_at, its_stamp, terms

for index = 1, total do
    local key, ask, counts, before = keys[index], asks[index], nil, nil
    local amount, count_seen, token, field, at = read('<ddss', ask)
    if at <= #ask then
        detailed, details_at, its_stamp, terms = ask, at, read('c15c24', ask, at)
    end
    local found = amount > 0 and its_stamp == stamp and not (held and held[field])
        and call('HMGET', key, ':token', ':counts', field)
    if found and found[1] == token then
        local head, count, confirmed, dirty = found[3], read('<ddd', found[2])
        counts = count >= count_seen and pack('<ddd', count + 1, confirmed, dirty)
        if counts and head and #head == HEAD_SIZE then
            local taken, allowed, its_terms, base = read(HEAD, head)
            if its_terms == terms and taken + amount <= allowed then
                call('HSET', key, ':counts', counts, field,
                     pack(HEAD, taken + amount, allowed, terms, base))
                before = head
            end
        elseif counts and not head then
            -- A day's counters begin in crowds, and all alike: see Shard.write().
            local its_details, its_amount, first, its_head, rest =
                cmsgpack.unpack(call('HGET', key, ':newest') or '')
            if its_amount == amount and its_details == sub(detailed, details_at) then
                call('HSET', key, ':counts', counts, field, its_head, 'r' .. sub(field, 2), rest)
                before = pack(HEAD, 0, 0, terms, first)
            end
        end
    end
    if not before then
        held, left, answers = held or {}, left or {}, answers or {}
        held[field], left[index] = true, { found = found, details = sub(detailed, details_at) }
        answers[3 * index - 2], answers[3 * index - 1], answers[3 * index] = '', '', ''
    elseif answers then
        answers[3 * index - 2], answers[3 * index - 1], answers[3 * index] = 'q', counts, before
    else
        return 'q' .. counts .. before
    end
end
if not left then
    return table.concat(answers)
end
