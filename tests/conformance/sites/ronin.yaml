# The Linux roles, each with its system. Everything else here is made up.
modulepath: [modules, r10k_modules]
node: include roles_profiles::roles::NAME
roles:
  bitbar_devicepool: jammy
  gecko_t_linux_2204_talos: bionic  # The site itself refuses it on 22.04.
  gecko_t_linux_2404_netperf: noble
  gecko_t_linux_2404_talos: noble
  gecko_t_linux_2404_talos_wayland: noble
  gecko_t_linux_netperf: bionic
  gecko_t_linux_talos: bionic
  maas_rack: jammy
  maas_region: jammy

facts:
  puppet_role: NAME

files:
  data/secrets/vault.yaml: |
    cltbld_user: {password: made-up-hash, salt: made-up-salt, iterations: '1000', kcpassword: made-up-kc}
    linux_vnc: {user: cltbld, group: cltbld, user_homedir: /home/cltbld, password: made-up-vnc}
    telegraf: {user: metrics, password: made-up-metrics}
    papertrail: {host: logs.example.test, port: 514}
    snmpd: {ro_community: made-up-community}
    generic_worker:
      gecko_t_linux_talos: &worker
        taskcluster_client_id: made-up-client
        taskcluster_access_token: made-up-token
        livelog_secret: made-up-livelog
        quarantine_client_id: made-up-quarantine
        quarantine_access_token: made-up-quarantine-token
        bugzilla_api_key: made-up-bugzilla
      gecko_t_linux_netperf: *worker
      gecko_t_linux_talos_2204: *worker
      gecko_t_linux_talos_2404: *worker
      gecko_t_linux_talos_2404_wayland: *worker
      gecko_t_linux_netperf_2404: *worker
