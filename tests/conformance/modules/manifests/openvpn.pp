openvpn::server { 'office':
  local        => '127.0.0.1',
  country      => 'CH',
  province     => 'ZH',
  city         => 'Zurich',
  organization => 'example.test',
  email        => 'ops@example.test',
  server       => '10.200.0.0 255.255.255.0',
}
openvpn::client { 'dana': server => 'office', remote_host => 'vpn.example.test' }
openvpn::client_specific_config { 'dana': server => 'office', ifconfig => '10.200.0.50 10.200.0.51' }
