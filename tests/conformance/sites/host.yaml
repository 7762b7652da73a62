# The made-up host of every role. NAME stands for the role, and the other capitals for its entry in `systems`.
systems:
  bionic: {SYSTEM: Ubuntu, CODENAME: bionic, MAJOR: '18.04'}
  jammy: {SYSTEM: Ubuntu, CODENAME: jammy, MAJOR: '22.04'}
  noble: {SYSTEM: Ubuntu, CODENAME: noble, MAJOR: '24.04'}
  bullseye: {SYSTEM: Debian, CODENAME: bullseye, MAJOR: '11'}
  bookworm: {SYSTEM: Debian, CODENAME: bookworm, MAJOR: '12'}

facts:
  os:
    name: SYSTEM
    family: Debian
    architecture: amd64
    hardware: x86_64
    release: {full: MAJOR, major: MAJOR}
    distro: {id: SYSTEM, codename: CODENAME, description: SYSTEM MAJOR, release: {full: MAJOR, major: MAJOR}}
    selinux: {enabled: false}
  operatingsystem: SYSTEM
  operatingsystemrelease: MAJOR
  operatingsystemmajrelease: MAJOR
  lsbdistid: SYSTEM
  lsbdistcodename: CODENAME
  lsbdistrelease: MAJOR
  lsbmajdistrelease: MAJOR
  service_provider: systemd
  systemd: true
  is_virtual: true
  hostname: NAME
  domain: example.test
  fqdn: NAME.example.test
  ipaddress: 192.0.2.10
  ipaddress6: 2001:db8::10
  networking:
    hostname: NAME
    domain: example.test
    fqdn: NAME.example.test
    primary: eth0
    ip: 192.0.2.10
    ip6: 2001:db8::10
    mac: '02:00:00:00:00:10'
    interfaces:
      eth0: {ip: 192.0.2.10, ip6: '2001:db8::10', mac: '02:00:00:00:00:10'}
