class { 'kubernetes':
  api_server_count     => 1,
  worker               => true,
  kubernetes_version   => '1.28.2',
  container_runtime    => 'cri_containerd',
  controller_address   => '192.0.2.10:6443',
  token                => 'abcdef.0123456789abcdef',
  discovery_token_hash => '0000000000000000000000000000000000000000000000000000000000000000',
}
