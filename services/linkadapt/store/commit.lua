-- Apply one change to the agent's hash, KEYS[1], if its version and its lease allow.
-- ARGV: format, lease (ms), writer, expected version, new version, clear (0 or 1), number of
-- fields to delete, those fields, then the field and value pairs to write.
-- Returns the version now, a Refusal's number, or minus the format of newer data.
--
-- There is no shebang on purpose: Redis then checks its memory limit only at a script's first
-- write, so a change is refused whole or applied whole, and checks and deletions still work.
local key, writer = KEYS[1], ARGV[3]
local head = redis.call('HMGET', key, '!format', '!version', '!queue', '!lease_ms')
if head[1] and tonumber(head[1]) > tonumber(ARGV[1]) then return -tonumber(head[1]) end
local current, writes = (head[2] or '') == ARGV[4], #ARGV > 7 or ARGV[6] == '1'
if not current and not head[2] then return 1 end

if head[3] or not current then
  local time, stored = redis.call('TIME'), head[3] or ''
  local now_ms = time[1] * 1000 + math.floor(time[2] / 1000)
  local left_ms, mine, queue = (head[4] or 0) - now_ms, writer .. ' ', stored
  -- A lease that ends too far ahead was granted before the clock was set back.
  local expired = left_ms <= 0 or left_ms > tonumber(ARGV[2])
  if expired and queue:sub(1, #mine) ~= mine then queue = queue:sub(#mine + 1) end
  local first = queue == '' or queue:sub(1, #mine) == mine
  local accepted = current and (first or not writes)
  if accepted then queue = queue:gsub(mine, '')
  elseif not queue:find(mine, 1, true) then queue = queue .. mine end
  if queue == '' then redis.call('HDEL', key, '!queue', '!lease_ms')
  elseif queue ~= stored then
    local same_holder = queue:sub(1, #mine) == stored:sub(1, #mine)
    redis.call('HSET', key, '!queue', queue, '!lease_ms', same_holder and head[4] or now_ms + ARGV[2])
  end
  if not accepted then return first and 1 or 2 end
end
if not writes then return ARGV[4] end

local pairs_at = 8 + ARGV[7]
if #ARGV < pairs_at and (ARGV[6] == '1' or not head[2]) then
  redis.call('UNLINK', key)
  return ''
end
if ARGV[6] == '1' then
  -- UNLINK is allowed at the memory limit, and would let the writes after it through.
  redis.call('HSET', key, '!version', ARGV[5])
  redis.call('UNLINK', key)
end
-- Lua's stack takes about 8,000 values, hence the slices.
for i = pairs_at, #ARGV, 4000 do redis.call('HSET', key, unpack(ARGV, i, math.min(i + 3999, #ARGV))) end
for i = 8, pairs_at - 1, 4000 do redis.call('HDEL', key, unpack(ARGV, i, math.min(i + 3999, pairs_at - 1))) end
redis.call('HSET', key, '!version', ARGV[5], '!format', ARGV[1])
return ARGV[5]
