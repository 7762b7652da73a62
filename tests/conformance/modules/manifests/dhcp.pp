class { 'dhcp': dnsdomain => ['example.test'], nameservers => ['192.0.2.1'], ntpservers => ['192.0.2.1'], interfaces => ['eth7'] }
dhcp::pool { 'office': network => '192.0.2.0', mask => '255.255.255.0', range => ['192.0.2.100 192.0.2.200'], gateway => '192.0.2.1' }
dhcp::host { 'printer': mac => '02:00:00:00:00:01', ip => '192.0.2.20' }
