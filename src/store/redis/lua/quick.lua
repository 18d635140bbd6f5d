-- The usual reservation: well under a confirmed ceiling, on a shard that is as the host last saw
-- it. Each object that a script makes, and each byte of its strings, shows in the time of a round
-- trip. So this has no function, and comes before the rest of the script is defined.
--
-- KEYS: each reservation's shard, then any other keys that they use. ARGV: the packed asks. Each is
-- an amount (0 if it is not for here), the count of writes seen, the token, the terms, when its
-- request key ends, the replication id and the field; then, unless that time is 0, the key and its
-- note; then details for the rest of the script, unless they are as in the ask before. A lone ask
-- may go without, and gets an empty reply if they are needed. The reply is the answers, joined.
-- From here, that is the counter's new head.
local call, pack, read, keys, asks = redis.call, struct.pack, struct.unpack, KEYS, ARGV
local total = #asks
local answers = total > 1 and {} or nil
local held -- the fields and keys of unfinished reservations, which later ones must not overtake
local left -- by index, what the rest of the script needs to finish those
local detailed, details_at

for index = 1, total do
    local key, ask, answer = keys[index], asks[index], nil
    local amount, count_seen, token, terms, key_ends_ms, its_repl_id, field, at =
        read('<dddddc15s', ask)
    local request, note
    if key_ends_ms > 0 then
        request, note, at = read('ss', ask, at)
    end
    if at <= #ask then
        detailed, details_at = ask, at
    end
    local counts = amount > 0 and its_repl_id == repl_id
        and not (held and (held[field] or held[request]))
        and not (request and call('HEXISTS', key .. ':keys', request) == 1)
        and call('HGET', key, ':counts')
    if counts and #counts == COUNTS_SIZE then
        local count, confirmed, dirty, its_token = read(COUNTS, counts)
        local head = its_token == token and count >= count_seen and (call('HGET', key, field) or '')
        if head and #head == HEAD_SIZE then
            local _, _, _, billions, units, most, its_terms = read(HEAD, head)
            if its_terms == terms and units + amount <= most then
                answer = pack(HEAD, 'q', count + 1, confirmed, billions, units + amount, most,
                              terms)
                call('HSET', key, ':counts', pack(COUNTS, count + 1, confirmed, dirty, token),
                     field, answer)
            end
        elseif head == '' and detailed then
            -- A day's counters begin in crowds, and all alike: see Shard.write().
            local its_details, its_amount, its_head, rest =
                cmsgpack.unpack(call('HGET', key, ':newest') or '')
            if its_amount == amount and its_details == sub(detailed, details_at) then
                answer = pack(HEAD, 'q', count + 1, confirmed, select(4, read(HEAD, its_head)))
                call('HSET', key, ':counts', pack(COUNTS, count + 1, confirmed, dirty, token),
                     field, answer, 'r' .. sub(field, 2), rest)
            end
        end
    end
    if not answer and not detailed then
        return ''
    elseif not answer or request then
        held, left, answers = held or {}, left or {}, answers or {}
        held[field], answers[index] = not answer, answer or ''
        if request then
            held[request] = true
        end
        left[index] = { amount = amount, count_seen = count_seen, token = token, terms = terms,
                        field = field, key = request, note = note, key_ends_ms = key_ends_ms,
                        answer = answer, details = not answer and sub(detailed, details_at) }
    elseif answers then
        answers[index] = answer
    else
        return answer
    end
end
if not left then
    return table.concat(answers)
end
