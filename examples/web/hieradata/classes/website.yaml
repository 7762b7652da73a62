type_definitions:
  nginx::website:
    description: A web site with a self-signed certificate. Its title is the site's host name.
    parameters:
      aliases: { type: "Array[String]", default: [] }
      port: { type: Integer, default: 8443 }
      root: { type: String, default: "/srv/www/%{title}" }
    include: [nginx, accounts]
    steps:
      - file: { title: /srv/www, ensure: directory }
      - file: { title: "%{root}", ensure: directory, group: webmasters, mode: 2775 }
      - file: { title: "%{root}/index.html", source: index.html, replace: false }
      - exec:
          title: "make a certificate for %{title}"
          environment:
            NAME: "%{title}"
            ALL_NAMES: "%{= concat([$title], $aliases).prefix('DNS:').join(',') }"
          cwd: /etc/nginx/tls
          command: |
            openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -days 365 \
                -subj "/CN=$NAME" -addext "subjectAltName=$ALL_NAMES" -keyout "$NAME.key" -out "$NAME.pem"
          creates: "/etc/nginx/tls/%{title}.pem"
          notify: Service[nginx]
      - file:
          title: "/etc/nginx/conf.d/%{title}.conf"
          template: website.conf.epp
          notify: Service[nginx]
      - exec:
          title: "read the fingerprint of %{title}"
          command: [openssl, x509, -noout, -fingerprint, -sha256, -in, "/etc/nginx/tls/%{title}.pem"]
          read_only: true
          register: fingerprint
      - json_setting:
          title: "publish the fingerprint of %{title}"
          path: "%{root}/about.json"
          key: tls.fingerprint
          value: "%{= $registered['fingerprint']['stdout'].split('=')[1] }"
