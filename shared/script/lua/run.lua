-- Runs one script. Each step is a function of its own, so that the host can tell which of them failed.
local json, globals, MAX_PRINTED = ...

local obj, fields, script, result, model = {}, nil, nil, nil, nil
local read, printed, printedBytes = {}, {}, 0

-- `obj` notes which of its fields the script looks at. That is how a two-way script is told from an N-way one.
local function note(name)
  if type(name) == 'string' and #name <= 64 and #read < 64 and not read[name] then
    read[name], read[#read + 1] = true, name
  end
end

setmetatable(obj, {
  __index = function(_, name)
    note(name)
    return fields[name]
  end,
  __newindex = function(_, name, value) fields[name] = value end,
})

local function unwrapped(value)
  if not rawequal(value, obj) then return value end
  for name in next, fields do note(name) end
  return fields
end

local function orMessage(succeeded, value)
  if succeeded then return value end
  return nil, value
end

local orderedPairs = globals.pairs
globals.obj = obj
function globals.pairs(subject) return orderedPairs(unwrapped(subject)) end
function globals.next(subject, key) return next(unwrapped(subject), key) end
function globals.rawget(subject, key) return rawget(unwrapped(subject), key) end

globals.json = {
  encode = function(value) return orMessage(pcall(json.encode, unwrapped(value))) end,
  decode = function(text) return orMessage(pcall(json.decode, text)) end,
}

function globals.print(...)
  if printedBytes >= MAX_PRINTED then return end
  local words = table.pack(...)
  for index = 1, words.n do words[index] = tostring(words[index]) end
  local line = string.sub(table.concat(words, '\t'), 1, MAX_PRINTED - printedBytes) .. '\n'
  printed[#printed + 1], printedBytes = line, printedBytes + #line
end

local steps = {}

function steps.prepare(job)
  job = json.decode(job)
  fields, model = job.obj, job.obj.data
  script = assert(load(job.source, '=script', 't', globals))
end

function steps.run()
  local succeeded, value = pcall(script)
  if not succeeded then error(string.sub(tostring(value), 1, 1024), 0) end
  result = value
end

function steps.result()
  if type(result) ~= 'table' then error('it is ' .. type(result) .. ', not a table. End with: return obj.data', 0) end
  return json.encode(rawequal(result, obj) and fields or result, model)
end

function steps.read() return table.concat(read, '\n') end

function steps.printed() return table.concat(printed) end

return steps
