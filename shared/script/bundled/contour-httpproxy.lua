-- Contour's HTTPProxy, for any number of versions, with rules and a mirror.
local spec = obj.data.spec or {}
local versions, rules, mirror = obj.versions, obj.rules or {}, obj.mirror
local unsupported = {}

local total = 0
for _, version in ipairs(versions) do total = total + version.weight end

local function with(original, changes)
  local copy = json.decode(json.encode(original))
  for key, value in pairs(changes) do copy[key] = value end
  return copy
end

local function isOurs(service) return service.name == obj.stableService and not service.mirror end

local function first(list, test)
  for _, item in ipairs(list or {}) do
    if test(item) then return item end
  end
end

-- Our entries become one for each of `among`, and every other entry keeps its share.
-- Contour divides equally where no entry has a weight; where one has, those without get nothing.
local function divided(services, among)
  local isWeighted = first(services, function(service) return not service.mirror and (service.weight or 0) > 0 end)
  local isShared = first(services, function(service) return not service.mirror and service ~= first(services, isOurs) end)
  local result = {}
  for _, service in ipairs(services) do
    local share = isWeighted and isShared and (service.weight or 0) or 1
    if isOurs(service) then
      for _, version in ipairs(among) do
        table.insert(result, with(service, { name = version.service, weight = share * version.weight }))
      end
    else
      table.insert(result, service.mirror and service or with(service, { weight = share * total }))
    end
  end
  return result
end

local function conditionsOf(match)
  local conditions = {}
  local function add(kind, test)
    local isExact = test.type ~= 'RegularExpression'
    local condition = { name = test.name }
    if isExact and test.value == '' then
      condition.regex = '^$' -- Contour takes an empty `exact` for none.
    else
      condition[isExact and 'exact' or 'regex'] = test.value
    end
    table.insert(conditions, { [kind] = condition })
  end
  if match.method then add('header', { name = ':method', value = match.method }) end
  for _, test in ipairs(match.headers or {}) do add('header', test) end
  for _, test in ipairs(match.queryParams or {}) do add('queryParameter', test) end
  return conditions
end

-- Contour tries the route with more conditions first, so a rule is a copy of the route with the rule's conditions added.
local function routeFor(rule, route)
  if rule.match.path then return nil, 'a path would outrank your other routes' end
  if #conditionsOf(rule.match) == 0 then return nil, 'it matches every request' end
  local conditions = with(route, {}).conditions or {}
  for _, added in ipairs(conditionsOf(rule.match)) do
    local kind, test = next(added)
    -- Two conditions on one name can make Contour reject the whole HTTPProxy.
    if first(route.conditions, function(own) return own[kind] and own[kind].name:lower() == test.name:lower() end) then
      return nil, 'a route has its own condition on ' .. test.name
    end
    table.insert(conditions, added)
  end
  local services = route.services
  if first(services, isOurs) then services = divided(services, { { service = rule.service, weight = total } }) end
  return with(route, { conditions = conditions, services = services })
end

local function addMirror(route, model)
  if first(route.services, function(service) return service.mirror end) then
    unsupported.mirror = 'a route has a mirror already, and Contour allows one'
  else
    table.insert(route.services, with(model, { name = mirror.service, mirror = true, weight = mirror.percent }))
  end
end

local function prefixOf(route)
  local condition = first(route.conditions, function(own) return own.prefix end)
  return condition and condition.prefix or '/'
end

local splitPrefixes = {}
for _, route in ipairs(spec.routes or {}) do
  if first(route.services, isOurs) then splitPrefixes[prefixOf(route)] = true end
end

local routes = {}
for _, route in ipairs(spec.routes or {}) do
  local ours = first(route.services, isOurs)
  if ours then
    for _, rule in ipairs(rules) do
      local added, obstacle = routeFor(rule, route)
      if added then table.insert(routes, added) else unsupported.rules = 'rule ' .. rule.name .. ': ' .. obstacle end
    end
    route.services = divided(route.services, versions)
    if mirror then addMirror(route, ours) end
  elseif splitPrefixes[prefixOf(route)] and first(route.conditions, function(own) return own.header or own.queryParameter end) then
    -- A rule's conditions could outrank this route's, so it gets them too and keeps its requests.
    for _, rule in ipairs(rules) do
      local added = routeFor(rule, route)
      if added then table.insert(routes, added) end
    end
  end
  table.insert(routes, route)
end
if #routes > 0 then spec.routes = routes end

if spec.tcpproxy and first(spec.tcpproxy.services, isOurs) then
  spec.tcpproxy.services = divided(spec.tcpproxy.services, versions)
end

if next(unsupported) then obj.data.unsupported = unsupported end
return obj.data
