network_config { 'eth7': ensure => present, family => 'inet', method => 'static', ipaddress => '192.0.2.7', netmask => '255.255.255.0', onboot => true }
network_route { '198.51.100.0/24': ensure => present, network => '198.51.100.0', netmask => '255.255.255.0', gateway => '192.0.2.1', interface => 'eth7' }
