class { 'firewalld': default_zone => 'public' }
firewalld_zone { 'office': ensure => present, target => '%%REJECT%%', sources => ['192.0.2.0/24'], purge_rich_rules => true, purge_services => true, purge_ports => true }
firewalld_service { 'ssh from the office': ensure => present, zone => 'office', service => 'ssh' }
firewalld_port { 'metrics': ensure => present, zone => 'office', port => 9100, protocol => 'tcp' }
firewalld_rich_rule { 'one host': ensure => present, zone => 'office', source => '192.0.2.7/32', service => 'https', action => 'accept' }
