-- Ends wrk's output with a line to parse: requests and failures.
function done(summary)
  local errors = summary.errors
  local failures = errors.connect + errors.read + errors.write + errors.status + errors.timeout
  print(string.format("%d %d", summary.requests, failures))
end
