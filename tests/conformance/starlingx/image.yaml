# What the manifests expect of a StarlingX image. tests/support/controller.py puts it on a throwaway host.

# Of Debian's modules, those that stand in when StarlingX's own are not given.
modules: [stdlib, concat, inifile, firewall, haproxy, postgresql, translate, keystone, barbican, oslo, openstacklib,
          ceph, kmod, sysctl, sssd]

# Stand-ins, by folder. Each records its call and succeeds, unless it has an answer or a script.
commands:
  /etc/init.d: [ceph, ceph-init-wrapper]
  /usr/bin: [arping, ceph, ceph-mon, ceph-osd, curl, dd, docker-registry, helm, keystone-manage, kill, kubeadm, kubectl,
             ldapadd, ldapmodify, ldapsearch, lsblk, mount, openstack, ovs-vsctl, ovsdb-client, pg_conftool,
             pg_createcluster, pg_dropcluster, pidof, psql, python, renice, sm-configure, sm-deprovision, sm-dump,
             sm-manage, sm-provision, sm-query, sm-restart, sm-restart-safe, sm-unmanage, stty, sysinv-dbsync,
             systemctl, udevadm, umount]
  /usr/lib/ocf/resource.d/openstack: [dcdbsync-api]
  /usr/local/bin: [connectivity_test, remotelogging_tc_setup.sh]
  /usr/local/kubernetes/1.33.0/stage1/usr/bin: [kubeadm]
  /usr/local/sbin: [pmon-restart, pmon-start, pmon-stop]
  /usr/sbin: [apparmor_parser, blkid, ceph-disk, ceph-manage-journal, dmsetup, drbdadm, ethtool, exportfs, fsadm,
              hwclock, ldapaddgroup, ldapadduser, ldapaddusertogroup, lsmod, lvconvert, lvcreate, lvdisplay, lvextend,
              lvremove, lvresize, lvs, mkfs.ext4, mkfs.xfs, mkswap, modprobe, ntpd, pmc, pvcreate, pvdisplay, pvremove,
              pvs, rabbitmq-plugins, rabbitmqctl, reboot, resize2fs, service, slaptest, software-agent-restart, swapoff,
              swapon, sysctl, update-ca-certificates, vgchange, vgcreate, vgextend, vgreduce, vgremove, vgs, vgscan]
  /usr/share/openstack-dashboard: [manage.py]
answers:
  ceph-mon: "case $* in *--show-config-value*) echo /var/lib/ceph/mon/ceph-controller ;; esac"
  ovs-vsctl: echo 'ovs-vsctl (Open vSwitch) 2.15.0'
  psql: echo 1
  rabbitmqctl: "[ \"$2\" != status ] || echo 'RabbitMQ version: 3.8.9'"
  sysctl: >-
    [ "$1" != -a ] || printf '%s = 0\n' fs.inotify.max_user_instances kernel.numa_balancing kernel.randomize_va_space
    kernel.shmmax kernel.yama.ptrace_scope net.bridge.bridge-nf-call-arptables net.ipv4.ip_forward
    net.ipv4.ip_local_reserved_ports vm.dirty_background_bytes vm.dirty_bytes vm.dirty_expire_centisecs
    vm.dirty_writeback_centisecs vm.min_free_kbytes vm.vfs_cache_pressure
# In tests/support/stand-ins/starlingx.
scripts:
  lvm: [blkid, lvcreate, lvextend, lvremove, lvresize, lvs, mkfs.ext4, mkfs.xfs, vgs]
  mount: [mount, umount]
  systemctl: [service, systemctl]
# These stay at hand in /run/stand-ins.
real: [mount, umount]
# Real, except for arguments that match the pattern.
partly_real:
  ip: "'link set '*"
  rsync: "*rsync://*"

groups: [sys_protected]
users: {barbican: 2001, openldap: 2002, sysadmin: 2003, sysinv: 2004, postgres: 2005, rabbitmq: 2006, keystone: 2007}
packages: [barbican-api, barbican-keystone-listener, ceph, containerd, docker.io, drbd-utils, etcd-3.4.37-server,
           fm-rest-api, haproxy, iptables-persistent, keystone, memcached, nfv-plugins, nfv-vim,
           openstack-dashboard-apache, openvswitch-switch-dpdk, postgresql-13, postgresql-17, python-psycopg2,
           python3-barbicanclient, python3-fmclient, python3-keystoneclient, python3-ldappool, python3-memcache,
           python3-openstackclient, python3-psycopg2, rabbitmq-server, stalld, sysinv]

# What is in /run/sys is mounted over its like in /sys.
folders: [/boot/1, /dev/disk/by-path, /etc/barbican, /etc/collectd, /etc/dhcp, /etc/docker-distribution/registry,
          /etc/fm, /etc/iscsi, /etc/kdump, /etc/keystone, /etc/kubernetes/pki, /etc/ldap/certs, /etc/ldapscripts,
          /etc/lighttpd, /etc/linuxptp, /etc/modules-load.d, /etc/nfv/nfv_plugins/alarm_handlers,
          /etc/nfv/nfv_plugins/event_log_handlers, /etc/nfv/nfv_plugins/nfvi_plugins, /etc/nfv/vim, /etc/ntpsec,
          /etc/nvme, /etc/openstack-dashboard/local_settings.d, /etc/pki/ca-trust/source/anchors, /etc/pmon.d,
          /etc/postgresql/13/main, /etc/postgresql/17/main, /etc/sm-api, /etc/software, /etc/sssd, /etc/sysinv,
          /etc/systemd/coredump.conf.d, /etc/systemd/system.conf.d, /etc/systemd/system/kubelet.service.d,
          /opt/platform/config/26.09, /run/sys/kernel/config/target/iscsi, /run/sys/kernel/debug/sched,
          /run/sys/kernel/mm/hugepages/hugepages-1048576kB, /run/sys/kernel/mm/hugepages/hugepages-2048kB,
          /run/sys/module/vfio/parameters, /run/systemd/system, /var/lib/ceph/osd, /var/lib/kubelet/pki,
          /var/lib/kubernetes, /var/lib/postgresql, /var/log/barbican, /var/log/ceph, /var/log/postgresql,
          /var/log/puppet, /var/rootdirs/opt, /var/www/pages]

links:
  /dev/disk/by-path/pci-0000:00:0d.0-ata-2.0: /var/lib/ceph/osd

files:
  /boot/1/kernel.env: "apparmor=1\n"
  /etc/apparmor.d/usr.sbin.ntpd: "  /etc/ntp.conf r,\n"
  /etc/barbican/gunicorn-config.py: ""
  /etc/build.info: "SW_VERSION=\"22.06\"\n"
  /etc/ceph/ceph.conf: ""
  /etc/init.d/openldap: ""
  /etc/k8s-coredump/create-k8s-account.sh: ""
  /etc/kdump.conf: ""
  /etc/kubernetes/admin.conf: ""
  /etc/kubernetes/manifests/kube-apiserver.yaml: "    - --advertise-address=192.168.206.2\n"
  /etc/kubernetes/manifests/kube-controller-manager.yaml: ""
  /etc/kubernetes/pki/ca_new.crt: ""
  /etc/kubernetes/pki/ca_new.key: ""
  /etc/lvm/lvm.conf: "devices {\n    global_filter = [ \"a|.*|\" ]\n}\n"
  /etc/postgresql/17/main/postgresql.conf: ""
  /etc/syslog-ng/syslog-ng.conf: ""
  /etc/systemd/system/docker.service.d/docker-stx-override.conf: "[Service]\n"
  /etc/tuned/profiles/starlingx/tuned.conf: ""
  /etc/tuned/starlingx/tuned.conf: ""
  /opt/platform/config/26.09/registry-cert.crt: "a certificate\n"
  /opt/platform/sysinv/26.09/sysinv.conf.default: ""
  # The modules' own facts would find no disk, and another amount of free memory in each run.
  /etc/facter/facts.d/hardware.yaml: |
    boot_disk_persistent_name: /dev/disk/by-path/pci-0000:00:0d.0-ata-1.0
    is_primary_disk_rotational: '0'
    platform_res_mem: '24000'
