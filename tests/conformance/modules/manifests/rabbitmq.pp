class { 'rabbitmq': node_ip_address => '127.0.0.1', delete_guest_user => true, config_variables => { 'heartbeat' => 30 } }
rabbitmq_vhost { 'shop': ensure => present }
rabbitmq_user { 'shop': password => 'made-up', tags => ['monitoring'] }
rabbitmq_user_permissions { 'shop@shop': configure_permission => '.*', read_permission => '.*', write_permission => '.*' }
rabbitmq_policy { 'expiry@shop': pattern => '.*', definition => { 'message-ttl' => '60000' } }
rabbitmq_plugin { 'rabbitmq_shovel': ensure => present }
