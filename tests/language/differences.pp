# Where the agent deliberately differs from Puppet: see docs/functions.md.
warning([1, 2].reverse_each, 5.step(2), {a => 1}.tree_each({include_root => false}))
warning("${true}", /é/, [1].join(',',), round(9007199254740993), Float('0'))
warning({a => 1, a => 2})
