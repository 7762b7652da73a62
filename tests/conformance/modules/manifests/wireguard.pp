include wireguard
wireguard::interface { 'wg0':
  input_interface => 'lo',
  dport           => 51820,
  manage_firewall => false,
  addresses       => [{ 'Address' => '10.9.0.1/24' }],
  peers           => [{ 'public_key' => 'AAECAwQFBgcICQoLDA0ODxAREhMUFRYXGBkaGxwdHh8=', 'allowed_ips' => ['10.9.0.2/32'] }],
}
