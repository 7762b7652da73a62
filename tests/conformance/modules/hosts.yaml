# The throwaway hosts of `make conformance-modules-applied`. Each applies its modules' manifests in turn.
# `packages` are those that the manifests install. `setup` runs before systemd boots with the units of $UNITS.
# `probes` print what a module leaves outside of plain files.
databases:
  modules: [postgresql, mysql]
  packages: [postgresql-15, postgresql-client-15, postgresql-common, mariadb-server, mariadb-client]
  setup: DEBIAN_FRONTEND=noninteractive apt-get purge --yes postgresql-common
  probes:
    postgresql: runuser -u postgres -- pg_dumpall | grep -v '^\\.*restrict '
    mysql: >-
      mysql --defaults-extra-file=/root/.my.cnf -e "SHOW DATABASES; SELECT @@max_connections;
      SELECT user, host, authentication_string FROM mysql.user ORDER BY 1, 2; SHOW GRANTS FOR shop@localhost"
web:
  modules: [nginx, haproxy, memcached, redis, logrotate, php, nftables, chrony]
  packages: [nginx, haproxy, memcached, redis-server, logrotate, php8.2-fpm, php8.2-cli, php8.2-curl, php8.2-common,
             nftables, chrony]
  setup: ip link add eth0 type bridge && ip address add 192.0.2.2/24 dev eth0 && ip link set eth0 up
  probes:
    nftables: nft --stateless list ruleset
system:
  modules: [accounts, firewall, systemd, sudo, ssh, sshkeys_core, timezone, cron, cron_core, unattended_upgrades, apt]
  packages: [iptables-persistent, sudo, openssh-server, tzdata, cron, unattended-upgrades, gnupg, debconf-utils]
  probes:
    firewall: (iptables-save && ip6tables-save) | grep -v '^#'
files:
  modules: [concat, inifile, stdlib, alternatives, archive, vcsrepo, augeas_core, augeasproviders_ssh,
            augeasproviders_sysctl, augeasproviders_pam, augeasproviders_shellvar, kmod, host_core, mount_core,
            mailalias_core, motd, limits, hocon, network]
  packages: [ifupdown]
  probes:
    mount_core: findmnt /srv/scratch
    vcsrepo: git -C /srv/checkout log --format=%s%d
services:
  modules: [apache, postfix, rsyslog, snmp, openldap, openssl]
  packages: [apache2, ssl-cert, postfix, rsyslog, snmpd, snmp, snmptrapd, slapd, ldap-utils, libldap-2.5-0]
  setup: make-ssl-cert generate-default-snakeoil; cp /lib/systemd/system/syslog.socket "$UNITS"
  probes:
    openldap: slapcat -n 0 -o ldif-wrap=no | grep -v '^\(entry\|create\|modify\|olcRootPW\)'
    openssl: openssl x509 -in /srv/demo.crt -noout -subject
