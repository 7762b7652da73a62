# Laid over facts.json, in this order: all, the Debian release, the host, the manifest.
all:
  collectd_version: 5.12.0
  python_dir: /usr/local/lib/python3.9/dist-packages
  rabbitmq_version: 3.8.9
  staging_http_get: curl
  systemd: false  # StarlingX does not ship the module that defines it
debian-11:
  puppetversion: 5.5.22
  clientversion: 5.5.22
  facterversion: 3.14.12
debian-13:
  puppetversion: 8.10.0
  clientversion: 8.10.0
  facterversion: 4.10.0
  python_dir: /usr/local/lib/python3.13/dist-packages
  os:
    release: { full: '13.1', major: '13', minor: '1' }
    distro: { codename: trixie, id: Debian, release: { full: '13.1', major: '13', minor: '1' } }
worker-0: &other
  is_initial_k8s_config: true  # only controllers ever set its flag
  is_controller_active: false
  is_keystone_running: false
  is_dnsmasq_running: false
  configured_ceph_monitors: []
  configured_ceph_osds: []
storage-0: *other
ansible_bootstrap: &first
  is_initial_config: true
  is_initial_k8s_config: true
  is_bootstrap_completed: false
  is_standalone_controller: true
  is_node_ceph_configured: false
restore:
  <<: *first
  is_restore_in_progress: true
