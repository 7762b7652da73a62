class { 'elasticsearch': config => { 'cluster.name' => 'shop', 'network' => { 'host' => '127.0.0.1' } }, jvm_options => ['-Xmx1g'] }
elasticsearch::plugin { 'analysis-icu': }
elasticsearch::template { 'logs': content => { 'index_patterns' => ['logs-*'], 'settings' => { 'number_of_replicas' => 0 } } }
