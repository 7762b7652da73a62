include autofs
autofs::mount { 'data': mount => '/data', mapfile => '/etc/auto.data', options => '--timeout=120' }
autofs::mapfile { 'data': path => '/etc/auto.data', mappings => [{ 'key' => 'shop', 'options' => 'rw,soft', 'fs' => '192.0.2.10:/srv/shop' }] }
