-- Return a stretch of an index of objectives as one string, which is far quicker to read than a
-- list. It has each one's id, rank and text, all parted by NUL, which no stored text holds.
local ranked, found = redis.call('ZRANGE', KEYS[1], arg.first, arg.last, 'WITHSCORES'), {}
for at = 1, #ranked, 2 do
  local text = redis.call('HGET', KEYS[2], ranked[at]) or ''
  found[#found + 1] = ranked[at] .. '\0' .. ranked[at + 1] .. '\0' .. text
end
return table.concat(found, '\0')
