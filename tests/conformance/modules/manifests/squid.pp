class { 'squid': cache_mem => '32 MB', http_ports => { '3128' => {} } }
squid::acl { 'web_ports': type => 'port', entries => ['80', '443'] }
squid::http_access { 'web_ports': action => 'allow' }
squid::http_access { '!web_ports': action => 'deny' }
