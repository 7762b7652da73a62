class { 'unbound': interface => ['127.0.0.1'], port => 5353, access => ['127.0.0.0/8'] }
unbound::stub { 'lan.example.test': address => ['127.0.0.2'], insecure => true }
unbound::forward { '.': address => ['127.0.0.3'] }
unbound::record { 'db.example.test': type => 'A', content => '192.0.2.10' }
