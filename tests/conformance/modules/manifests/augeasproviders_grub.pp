kernel_parameter { 'quiet': ensure => absent }
kernel_parameter { 'console': ensure => present, value => ['tty0', 'ttyS0,115200'] }
grub_config { 'GRUB_TIMEOUT': value => 2 }
