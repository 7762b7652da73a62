class { 'telegraf':
  hostname => 'node',
  outputs  => { 'influxdb' => [{ 'urls' => ['http://127.0.0.1:8086'], 'database' => 'telegraf' }] },
  inputs   => { 'cpu' => [{ 'percpu' => true }] },
}
telegraf::input { 'disks': plugin_type => 'disk', options => [{ 'ignore_fs' => ['tmpfs'] }] }
