class { 'lvm':
  volume_groups => {
    'data' => {
      'physical_volumes' => ['/dev/sdx1'],
      'logical_volumes'  => { 'shop' => { 'size' => '20G', 'mountpath' => '/srv/shop' } },
    },
  },
}
