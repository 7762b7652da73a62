file { '/etc/modprobe.d/shop.conf': content => "options bonding mode=4\n" }
~> reboot { 'after the kernel settings': apply => finished, timeout => 120 }
