shellvar { 'SHOP_PORT': ensure => present, target => '/etc/default/shop', value => '8080', comment => 'Where the shop listens' }
shellvar { 'SHOP_OPTIONS': ensure => exported, target => '/etc/default/shop', value => ['-a', '-b'], array_type => 'string' }
