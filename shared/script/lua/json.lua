-- JSON to Lua values and back. Lua has no null, and one kind of empty table, so what decoding loses is noted beside each
-- table, out of a script's sight, and put back when that table is encoded.
local MAX_BYTES, MAX_DEPTH = ...
local find, format, gsub, match, sub = string.find, string.format, string.gsub, string.match, string.sub
local concat, insert, sort = table.concat, table.insert, table.sort
local huge, toInteger = math.huge, math.tointeger

local empty = setmetatable({}, { __mode = 'k' }) -- table: how to write it when it has no members
local nulls = setmetatable({}, { __mode = 'k' }) -- table: the keys or positions that held null

local UNESCAPED = { b = '\b', f = '\f', n = '\n', r = '\r', t = '\t', ['"'] = '"', ['\\'] = '\\', ['/'] = '/' }
local ESCAPED = { ['"'] = '\\"', ['\\'] = '\\\\', ['\n'] = '\\n', ['\r'] = '\\r', ['\t'] = '\\t' }
for code = 0, 31 do
  ESCAPED[string.char(code)] = ESCAPED[string.char(code)] or format('\\u%04x', code)
end

local function decode(text)
  local at = 1

  local function fail() error('invalid JSON at byte ' .. at, 0) end

  local function peek()
    at = find(text, '[^ \t\r\n]', at) or #text + 1
    return sub(text, at, at)
  end

  local function take(char)
    if peek() ~= char then return false end
    at = at + 1
    return true
  end

  local function readEscape()
    local unit = match(text, '^u(%x%x%x%x)', at)
    if not unit then
      at = at + 1
      return UNESCAPED[sub(text, at - 1, at - 1)] or fail()
    end
    local code, low = tonumber(unit, 16), match(text, '^\\u([dD][c-fC-F]%x%x)', at + 5)
    at = at + 5
    if code < 0xD800 or code > 0xDFFF then return utf8.char(code) end
    if code > 0xDBFF or not low then return '\u{FFFD}' end
    at = at + 6
    return utf8.char(0x10000 + (code - 0xD800) * 0x400 + tonumber(low, 16) - 0xDC00)
  end

  local function readString()
    local parts
    while true do
      local plain, stop, after = match(text, '^([^"\\]*)(.)()', at)
      at = after or fail()
      if stop == '"' then return parts and concat(parts) .. plain or plain end
      parts = parts or {}
      parts[#parts + 1] = plain .. readEscape()
    end
  end

  local read

  local function readTable(brackets, depth)
    local result, close, count = {}, sub(brackets, 2), 0
    empty[result] = brackets
    if take(close) then return result end
    repeat
      count = count + 1
      local key = count
      if close == '}' then
        key = take('"') and readString() or fail()
        if not take(':') then fail() end
      end
      local value = read(depth + 1)
      if value == nil then
        nulls[result] = nulls[result] or {}
        insert(nulls[result], key)
      else
        result[close == '}' and key or #result + 1] = value
      end
    until not take(',')
    if nulls[result] then nulls[result].length = #result end
    return take(close) and result or fail()
  end

  function read(depth)
    if depth > MAX_DEPTH then error('JSON is nested more than ' .. MAX_DEPTH .. ' levels deep', 0) end
    local first = peek()
    if first == '"' or first == '{' or first == '[' then
      at = at + 1
      if first == '"' then return readString() end
      return readTable(first == '{' and '{}' or '[]', depth)
    end
    local word = match(text, '^[%w.+-]+', at) or fail()
    local number = find(word, '^-?%d[%d.eE+-]*$') and tonumber(word)
    if not number and word ~= 'true' and word ~= 'false' and word ~= 'null' then fail() end
    at = at + #word
    if word == 'null' then return nil end
    return number or word == 'true'
  end

  local value = read(0)
  if peek() ~= '' then fail() end
  return value
end

-- `model` is a decoded value of the same layout. It tells what kind an empty table is that a script has copied.
local function encode(root, model)
  local out, size, path, open = {}, 0, {}, {}

  local function fail(cause) error(format('%s %s', #path > 0 and concat(path, '.') or 'the value', cause), 0) end

  local function put(text)
    size = size + #text
    if size > MAX_BYTES then error(format('it is larger than %d KiB as JSON', MAX_BYTES // 1024), 0) end
    out[#out + 1] = text
  end

  local function quoted(text)
    if not utf8.len(text) then fail('is not UTF-8 text') end
    return '"' .. gsub(text, '[\0-\31"\\]', ESCAPED) .. '"'
  end

  local function numeral(number)
    if number ~= number or number == huge or number == -huge then fail('is not a finite number') end
    if toInteger(number) then return format('%d', number) end
    local short = format('%.15g', number)
    return tonumber(short) == number and short or format('%.17g', number)
  end

  -- In the order of writing. A key that the table lacks stands for a null.
  local function keysOf(value)
    local keys, names, lost = {}, 0, nulls[value] or {}
    for key in next, value do
      keys[#keys + 1] = key
      if type(key) == 'string' then names = names + 1 end
    end
    if names > 0 and names < #keys then fail('mixes names with other keys') end
    if names > 0 or (#keys == 0 and empty[value] == '{}') then
      for _, key in ipairs(lost) do
        if type(key) == 'string' and rawget(value, key) == nil then keys[#keys + 1] = key end
      end
      sort(keys)
      return keys, '{}'
    end
    for index = 1, #keys do
      if rawget(value, index) == nil then fail('is a list with a gap at ' .. index) end
      keys[index] = index
    end
    if empty[value] == '[]' and lost.length == #keys then
      for _, position in ipairs(lost) do insert(keys, position, 0) end
    end
    return keys, '[]'
  end

  local function write(value, like)
    local kind = type(value)
    if kind == 'string' then return put(quoted(value)) end
    if kind == 'number' then return put(numeral(value)) end
    if kind == 'boolean' or kind == 'nil' then return put(value == nil and 'null' or tostring(value)) end
    if kind ~= 'table' then fail('is a ' .. kind) end
    if open[value] then fail('contains itself') end
    if #path > MAX_DEPTH then error('it is nested more than ' .. MAX_DEPTH .. ' levels deep', 0) end

    local keys, brackets = keysOf(value)
    if #keys == 0 then return put(empty[value] or empty[like] or 'null') end
    open[value] = true
    for index, key in ipairs(keys) do
      put(index == 1 and sub(brackets, 1, 1) or ',')
      if brackets == '{}' then put(quoted(key) .. ':') end
      path[#path + 1] = key
      write(rawget(value, key), type(like) == 'table' and rawget(like, key) or nil)
      path[#path] = nil
    end
    open[value] = nil
    put(sub(brackets, 2))
  end

  write(root, model)
  return concat(out)
end

return { decode = decode, encode = encode }
