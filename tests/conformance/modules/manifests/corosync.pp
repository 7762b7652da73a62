class { 'corosync': cluster_name => 'shop', bind_address => '127.0.0.1', enable_secauth => false, set_votequorum => true, quorum_members => ['127.0.0.1'] }
corosync::service { 'pacemaker': version => '1' }
cs_property { 'stonith-enabled': value => 'false' }
cs_primitive { 'address':
  primitive_class => 'ocf',
  primitive_type  => 'IPaddr2',
  provided_by     => 'heartbeat',
  parameters      => { 'ip' => '192.0.2.50' },
  operations      => { 'monitor' => { 'interval' => '10s' } },
}
