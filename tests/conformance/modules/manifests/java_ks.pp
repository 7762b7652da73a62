java_ks { 'ca:/etc/app/truststore.jks': ensure => latest, certificate => '/etc/app/ca.pem', password => 'made-up', trustcacerts => true }
java_ks { 'app':
  ensure      => latest,
  target      => '/etc/app/keystore.jks',
  certificate => '/etc/app/app.pem',
  private_key => '/etc/app/app.key',
  password    => Sensitive('made-up'),
}
