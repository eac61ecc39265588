-- The globals that a script sees: Lua 5.1's base, string, table and math libraries, less whatever loads code.

local function copy(library)
  local result = {}
  for name, value in pairs(library) do result[name] = value end
  return result
end

-- Lua 5.1 drops the fraction where a whole number is needed. Lua 5.4 raises an error.
local function whole(value)
  if math.type(value) ~= 'float' then return value end
  return value < 0 and math.ceil(value) or math.floor(value)
end

local function truncating(original)
  return function(...)
    local arguments = table.pack(...)
    for index = 2, arguments.n do arguments[index] = whole(arguments[index]) end
    return original(table.unpack(arguments, 1, arguments.n))
  end
end

local strings = copy(string)
strings.dump, strings.pack, strings.packsize, strings.unpack = nil
strings.gfind = string.gmatch
for _, name in ipairs { 'sub', 'rep', 'byte' } do strings[name] = truncating(string[name]) end
getmetatable('').__index = strings

function strings.format(template, ...)
  local arguments, index = table.pack(...), 0
  for conversion in string.gmatch(template, '%%[-+ #0-9.]*(.)') do
    if conversion ~= '%' then index = index + 1 end
    if string.find('cdioxX', conversion, 1, true) then
      arguments[index] = whole(tonumber(arguments[index]) or arguments[index])
    end
  end
  return string.format(template, table.unpack(arguments, 1, arguments.n))
end

local tables = copy(table)
tables.unpack = truncating(table.unpack)

function tables.getn(list) return #list end

function tables.maxn(list)
  local highest = 0
  for key in next, list do
    if type(key) == 'number' and key > highest then highest = key end
  end
  return highest
end

-- In Lua 5.1, a position past the end is no error.
function tables.insert(list, ...)
  if select('#', ...) ~= 2 then return table.insert(list, ...) end
  local position, value = ...
  position = whole(position)
  if type(list) == 'table' and type(position) == 'number' and position > #list then
    list[position] = value
  else
    table.insert(list, position, value)
  end
end

function tables.remove(list, position)
  if type(list) == 'table' and type(position) == 'number' and (position < 1 or position > #list) then return nil end
  return table.remove(list, whole(position))
end

local maths = copy(math)
maths.atan2 = math.atan
function maths.fmod(a, b) return math.fmod(a + 0.0, b) end
maths.mod = maths.fmod
function maths.pow(base, exponent) return base ^ exponent end
function maths.log10(x) return math.log(x, 10) end
function maths.ldexp(x, exponent) return x * 2 ^ exponent end
function maths.cosh(x) return (math.exp(x) + math.exp(-x)) / 2 end
function maths.sinh(x) return (math.exp(x) - math.exp(-x)) / 2 end
function maths.tanh(x) return 1 - 2 / (math.exp(2 * x) + 1) end

function maths.frexp(x)
  if x == 0 or x ~= x or math.abs(x) == math.huge then return x, 0 end
  local exponent = math.floor(math.log(math.abs(x), 2)) + 1
  if math.abs(x) < 2 ^ (exponent - 1) then exponent = exponent - 1 end
  return x / 2 ^ (exponent - 1) / 2, exponent
end

-- The same input must give the same result on every replica, or they would keep rewriting each other's work. So the
-- seed is fixed, and `pairs` goes in the order of the keys.
math.randomseed(0)
function maths.randomseed(seed) math.randomseed(whole(seed or 0)) end

local function orderedPairs(subject)
  if type(subject) ~= 'table' then error("bad argument #1 to 'pairs' (table expected, got " .. type(subject) .. ')', 2) end
  local keys, names, others = {}, {}, {}
  for key in next, subject do
    local group = type(key) == 'number' and keys or type(key) == 'string' and names or others
    group[#group + 1] = key
  end
  table.sort(keys)
  table.sort(names)
  table.move(names, 1, #names, #keys + 1, keys)
  table.move(others, 1, #others, #keys + 1, keys)
  local index = 0
  return function()
    while index < #keys do
      index = index + 1
      local value = rawget(subject, keys[index])
      if value ~= nil then return keys[index], value end
    end
  end, subject
end

local globals = { string = strings, table = tables, math = maths, pairs = orderedPairs, unpack = tables.unpack }
globals._G, globals._VERSION = globals, 'Lua 5.1'
for name in string.gmatch([[assert collectgarbage error getmetatable ipairs next pcall rawequal rawget rawset select
  setmetatable tonumber tostring type xpcall]], '%a+') do
  globals[name] = _G[name]
end

-- A function's environment is its upvalue _ENV. Ours are loaded without names, so a script can reach only its own.
local function environmentOf(subject)
  if type(subject) ~= 'function' then
    subject = (debug.getinfo((subject or 1) + 2, 'f') or error('invalid level', 3)).func
  end
  for index = 1, debug.getinfo(subject, 'u').nups do
    local name, value = debug.getupvalue(subject, index)
    if name == '_ENV' then return subject, index, value end
  end
  return subject
end

function globals.getfenv(subject)
  local _, index, environment = environmentOf(subject)
  return index and environment or globals
end

function globals.setfenv(subject, environment)
  local owner, index = environmentOf(subject)
  if index then debug.upvaluejoin(owner, index, function() return environment end, 1) end
  return owner
end

return globals
