class { 'kafka::broker': config => { 'broker.id' => '0', 'zookeeper.connect' => '127.0.0.1:2181' } }
kafka::topic { 'orders': ensure => present, zookeeper => '127.0.0.1:2181', replication_factor => 1, partitions => 3 }
