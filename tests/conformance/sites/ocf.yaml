# Hosts that differ in their classes, each with its system. The site has dummy secrets. Everything else here is made up.
# Puppet itself fails on the hosts of ocf_hpc, which need a PuppetDB, and on those of ocf_kube and ocf_kubernetes,
# which name classes that the site no longer has.
modulepath: [modules, vendor]
roles:
  anthrax: bullseye
  bermudatriangle: bullseye
  biohazard: bullseye
  budgetcut: bullseye
  dataloss: bullseye
  death: bullseye
  dementors: bullseye
  democracy: bullseye
  eruption: bullseye
  fallingrocks: bullseye
  firestorm: bullseye
  flood: bullseye
  gridlock: bullseye
  hal: bullseye
  leprosy: bullseye
  lethe: bullseye
  lightning: bullseye
  maelstrom: bullseye
  nuke: bullseye
  pestilence: bullseye
  reaper: bullseye
  supernova: bullseye
  thunder: bullseye
  tornado: bullseye
  tsunami: bullseye
  vampires: bullseye
  whiteout: bullseye
  alamo: bookworm
  blizzard: bookworm

# The site's node classifier and fact scripts give these.
facts:
  type: server
  dummy_secrets: true
  ipHostNumber: 192.0.2.10
  ip6HostNumber: 2001:db8::10
  dnsA: [NAME-service]
  dnsCname: [NAME-alias]
  puppetdb_running: 'false'
  host_env: prod
  ifaces_linked: eth0
  le_cert_info: '{}'
  ocf_staff: ada,bob
  ocf_apphost: cleo
  sshecdsakey: AAAAE2VjZHNhLXNoYTItbmlzdHAyNTY=
role_facts:
  alamo: {type: staffvm}
  blizzard: {type: desktop}
  eruption: {type: desktop}

files:
  # These two are links into the site's private share.
  hieradata/private.yaml: 'ocfprinting::wayout::password: madeup'
  hieradata/kubernetes: null
  # It would ask the site's PuppetDB.
  modules/ocf/facts.d/puppetdb-running: null
  # A function of the site asks its directory for addresses.
  /usr/bin/ldapsearch: |
    #!/bin/sh
    printf '%s\n' 'ipHostNumber: 192.0.2.20' 'ip6HostNumber: 2001:db8::20' 'dnsCname: alias'
  /etc/puppet/fileserver.conf: |
    [etc]
    path /srv/shares/etc
    [kubernetes-secrets]
    path /srv/shares/kubernetes
    [otp-secrets]
    path /srv/shares/otp
    [private]
    path /srv/shares/%h
    [private-docker]
    path /srv/shares/docker
  # The firewall's rules name these hosts.
  /etc/hosts: |
    127.0.0.1 localhost controller-0
    192.0.2.30 anthrax death dev-anthrax dev-death dev-vampires logjam pagefault papercut radiation smtp tsunami
    192.0.2.30 vampires bedbugs-mgmt corruption-mgmt dataloss-mgmt pandemic-mgmt paws-mgmt riptide-mgmt
    192.0.2.30 y2k-mgmt yuu-mgmt
    2001:db8::30 anthrax death dev-anthrax dev-death dev-vampires logjam pagefault papercut radiation smtp tsunami
    2001:db8::30 vampires bedbugs-mgmt corruption-mgmt dataloss-mgmt pandemic-mgmt paws-mgmt riptide-mgmt
    2001:db8::30 y2k-mgmt yuu-mgmt
