class { 'icinga2': confd => false, features => ['checker', 'mainlog'], constants => { 'NodeName' => 'node.example.test' } }
icinga2::object::host { 'db.example.test':
  target        => '/etc/icinga2/zones.conf',
  address       => '127.0.0.1',
  check_command => 'hostalive',
  vars          => { 'os' => 'Linux', 'disks' => ['/', '/srv'] },
}
