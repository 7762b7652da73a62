class { 'consul': init_style => 'systemd', config_hash => { 'data_dir' => '/opt/consul', 'datacenter' => 'one', 'server' => true, 'bootstrap_expect' => 1 } }
consul::service { 'shop': port => 8080, tags => ['web'], checks => [{ 'http' => 'http://127.0.0.1:8080/', 'interval' => '10s' }] }
consul_key_value { 'shop/colour': ensure => present, value => 'green' }
