class { 'zabbix::agent': server => '192.0.2.10', serveractive => '192.0.2.10' }
zabbix::userparameters { 'shop': content => "UserParameter=shop.up,/bin/echo 1\n" }
