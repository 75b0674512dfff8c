-- Ends wrk's output with a line to parse: requests, failures, microseconds run, and p99 in microseconds.
function done(summary, latency)
  local errors = summary.errors
  local failures = errors.connect + errors.read + errors.write + errors.status + errors.timeout
  print(string.format("%d %d %d %d", summary.requests, failures, summary.duration, latency:percentile(99)))
end
