include keepalived
keepalived::vrrp::script { 'alive': script => '/bin/true' }
keepalived::vrrp::instance { 'shop':
  interface         => 'lo',
  state             => 'BACKUP',
  virtual_router_id => 50,
  priority          => 100,
  auth_type         => 'PASS',
  auth_pass         => 'made-up',
  virtual_ipaddress => ['192.0.2.50/24'],
  track_script      => ['alive'],
}
