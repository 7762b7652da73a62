class { 'dns': forwarders => ['127.0.0.3'], dnssec_validation => 'no' }
dns::zone { 'example.test': soa => 'ns.example.test', soaip => '192.0.2.1' }
dns::key { 'updates': algorithm => 'hmac-sha256', secret => 'bWFkZS11cA==' }
