class { 'snmp': agentaddress => ['udp:127.0.0.1:161'], ro_community => 'made-up', ro_network => '127.0.0.0/8', contact => 'ops@example.test', location => 'Rack 4' }
