class { 'grafana': cfg => { 'server' => { 'http_port' => 3000 }, 'users' => { 'allow_sign_up' => false } } }
grafana_datasource { 'metrics':
  grafana_url      => 'http://127.0.0.1:3000',
  grafana_user     => 'admin',
  grafana_password => 'made-up',
  type             => 'prometheus',
  url              => 'http://127.0.0.1:9090',
  access_mode      => 'proxy',
}
