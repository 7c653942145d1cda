-- Give up one user's hold on a collection.
unpin(arg.prefix, arg.digest, arg.user)
