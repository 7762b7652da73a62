class_definitions:
  nginx:
    steps:
      - exec: { title: refresh apt's lists, command: apt-get update, creates: /usr/sbin/nginx }
      - package: { title: nginx }
      - package: { title: openssl }
      - file: { title: /etc/nginx/sites-enabled/default, ensure: absent, notify: "Service[nginx]" }
      - file: { title: /etc/nginx/tls, ensure: directory, mode: 0700 }
      - service: { title: nginx, ensure: running, enable: true }
