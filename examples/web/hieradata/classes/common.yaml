class_definitions:
  web::common:
    parameters:
      schedule: { type: String, default: hourly }
    steps:
      - file: { title: /srv/www, ensure: directory }
      - user: { title: reporter, system: true, shell: /usr/sbin/nologin }
      - file: { title: /srv/www/common, ensure: directory, owner: reporter }
      - file:
          title: /srv/www/common/LICENSE.txt
          source: https://www.apache.org/licenses/LICENSE-2.0.txt
          checksum_value: cfc7749b96f63bd31c3c42b5c471bf756814053e847c10f3eb003417bc523d30
      - file:
          title: /etc/systemd/system/disk-report.service
          content: |
            [Service]
            Type=oneshot
            User=reporter
            ExecStart=/bin/sh -c 'df -h /srv/www >/srv/www/common/disk.txt'
      - file:
          title: /etc/systemd/system/disk-report.timer
          content: |
            [Timer]
            OnCalendar=%{schedule}

            [Install]
            WantedBy=timers.target
          notify: Service[disk-report.timer]
      - service: { title: disk-report.timer, ensure: running, enable: true }
