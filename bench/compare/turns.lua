-- Asks in turn for each line of the file that is wrk's argument: a host and a path.
require("summary")

local requests, turn = {}, 0

function init(arguments)
  for line in io.lines(arguments[1]) do
    local host, path = line:match("(%S+) (%S+)")
    wrk.headers["Host"] = host
    requests[#requests + 1] = wrk.format(nil, path)
  end
end

function request()
  turn = turn % #requests + 1
  return requests[turn]
end
