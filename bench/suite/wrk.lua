-- POSTs the URL, and reports as JSON. Arguments: how many values replace its "______", and "keys"
-- to give each request an idempotency key.
-- luacheck: globals wrk init request done
wrk.method = 'POST'

function init(args)
    local counters, keyed = tonumber(args[1]), args[2] == 'keys'
    if counters == 1 and not keyed then
        return
    end
    local before, after = wrk.path:match('^(.-)______(.*)$')
    local run, sent = tostring({}) .. os.time(), 0
    function request()
        sent = sent + 1
        local path = before and ('%s%06d%s'):format(before, math.random(counters) - 1, after)
        local headers = keyed and { ['Idempotency-Key'] = run:gsub('%W', '') .. '-' .. sent } or nil
        return wrk.format(nil, path, headers)
    end
end

function done(summary, latency)
    local errors = summary.errors
    print(('{"requests": %d, "errors": %d, "rate": %f, "p99 µs": %d, "p99.9 µs": %d}'):format(
        summary.requests,
        errors.connect + errors.read + errors.write + errors.status + errors.timeout,
        summary.requests / summary.duration * 1e6, latency:percentile(99),
        latency:percentile(99.9)))
end
