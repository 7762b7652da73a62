hocon_setting { 'port': ensure => present, path => '/etc/app.conf', setting => 'server.port', value => 8080, type => 'number' }
hocon_setting { 'hosts': ensure => present, path => '/etc/app.conf', setting => 'server.hosts', value => ['a', 'b'], type => 'array' }
