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
  modules: [nginx, haproxy, memcached, redis, logrotate, php, nftables]
  packages: [nginx, haproxy, memcached, redis-server, logrotate, php8.2-fpm, php8.2-cli, php8.2-curl, php8.2-common,
             nftables]
  # haproxy logs to the host's address.
  setup: ip link add eth0 type bridge && ip address add 192.0.2.2/24 dev eth0 && ip link set eth0 up
  probes:
    nftables: nft --stateless list ruleset
system:
  modules: [accounts, firewall, systemd, sudo, timezone, cron, cron_core, unattended_upgrades, apt]
  packages: [iptables-persistent, sudo, tzdata, cron, unattended-upgrades, gnupg, debconf-utils]
  probes:
    firewall: (iptables-save && ip6tables-save) | grep -v '^#'
files:
  modules: [concat, inifile, stdlib, alternatives, archive, vcsrepo, augeas_core, augeasproviders_ssh,
            augeasproviders_sysctl, augeasproviders_pam, augeasproviders_shellvar, kmod, host_core, mount_core,
            mailalias_core, limits, hocon, network]
  packages: [ifupdown, ifupdown-extra]
  setup: DEBIAN_FRONTEND=noninteractive apt-get install --yes --no-install-recommends ifupdown-extra
  probes:
    mount_core: findmnt /srv/scratch
    vcsrepo: git -C /srv/checkout log --format=%s%d
services:
  modules: [apache, postfix, rsyslog, snmp, openssl]
  packages: [apache2, ssl-cert, postfix, rsyslog, snmpd, snmp, snmptrapd]
  setup: make-ssl-cert generate-default-snakeoil; cp /lib/systemd/system/syslog.socket "$UNITS"
  probes:
    openssl: openssl x509 -in /srv/demo.crt -noout -subject
ssh:
  modules: [ssh]
  packages: [openssh-server]
  # The module picks its options by the installed version, so Puppet too would change them in a second run.
  setup: DEBIAN_FRONTEND=noninteractive apt-get install --yes --no-install-recommends openssh-server
init-scripts:
  modules: [sshkeys_core, xinetd, openldap]
  packages: [xinetd, slapd, ldap-utils]
  setup: >-
    rm -f /etc/init.d/* /etc/rc?.d/* &&
    install -D -t /etc/systemd/system-generators /lib/systemd/system-generators/systemd-sysv-generator
  probes:
    openldap: slapcat -n 0 -o ldif-wrap=no | grep -v '^\(entry\|create\|modify\|olcRootPW\)'
