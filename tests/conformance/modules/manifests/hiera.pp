class { 'hiera':
  hiera_version   => '5',
  hiera5_defaults => { 'datadir' => 'data', 'data_hash' => 'yaml_data' },
  hierarchy       => [{ 'name' => 'Nodes', 'path' => 'nodes/%{trusted.certname}.yaml' }, { 'name' => 'Common', 'path' => 'common.yaml' }],
}
