class_definitions:
  agent::trusted_cas:
    description: Make the system trust these certificate authorities, and no longer those dropped from the list.
    parameters:
      certificates:
        description: One PEM certificate for each name.
        type: >-
          Hash[Pattern[/\A\w[\w.-]*\z/],
          Pattern[/\A\s*-----BEGIN CERTIFICATE-----[A-Za-z0-9+\/=\s]+-----END CERTIFICATE-----\s*\z/]]
      directory:
        description: A folder for this class alone. Other certificates in it are removed.
        type: Pattern[/\A\/[^\/]/]
        default: /usr/local/share/ca-certificates/manifest-agent
      update_program:
        description: What rebuilds the system's bundle. It gets the argument --fresh.
        type: String[1]
        default: /usr/sbin/update-ca-certificates
      bundle:
        description: The bundle that it writes.
        type: Pattern[/\A\/[^\/]/]
        default: /etc/ssl/certs/ca-certificates.crt
    steps:
      - file:
          title: "%{directory}"
          ensure: directory
          mode: 0644
          recurse: true
          purge: true
          notify: Exec[rebuild the CA bundle]
      - file:
          title: "%{directory}/%{item.0}.crt"
          ensure: file
          mode: 0644
          content: "%{item.1}\n"
          validate_cmd: openssl x509 -noout -in %
          notify: Exec[rebuild the CA bundle]
        for_each: $certificates.map |$label, $text| { [$label, $text.strip.regsubst("\r", '', 'G')] }
      - exec:
          title: rebuild the CA bundle
          refreshonly: true
          environment: { UPDATE: "%{update_program}", BUNDLE: "%{bundle}" }
          # With no certificate left to add, Debian's program keeps the old bundle.
          command: |
            said=$("$UPDATE" --fresh)
            if grep -q '^0 added' <<<"$said"; then : >"$BUNDLE"; fi
