-- Add to an objective's set of URLs, or of cached pages, unless the objective is gone.
if redis.call('EXISTS', KEYS[1]) == 0 then return end
for _, url in ipairs(arg.urls) do redis.call('SADD', KEYS[2], url) end
