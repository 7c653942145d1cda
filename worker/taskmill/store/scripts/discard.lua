-- Put a folder of blobs in the trash.
even_when_full()
redis.call('ZADD', KEYS[1], 0, arg.name)
