# frozen_string_literal: true

module Agent
  # The files of Puppet's and Facter's libraries, by the names that modules require. To require one does nothing:
  # what the helper has of it loads on first use, and the rest is refused then. Any other name is a LoadError, as it
  # is under Puppet, since modules rescue that to look elsewhere.
  module LibraryFiles
    # Modules add files to these folders, so only some of the names in them are the library's.
    SHARED_FOLDERS = {
      'puppet/util' => %w[
        at_fork autoload backups character_encoding checksums classgen colors command_line constant_inflector diff
        docs errors execution execution_stub feature file_watcher fileparsing filetype http_proxy inifile
        instance_loader json json_lockfile ldap libuser limits lockfile log logging metaid methodhelper metric
        monkey_patches multi_match network_device package pidlock platform plist posix profiler provider_features
        psych_support rdoc reference resource_template retry_action rpm_compare rubygems run_mode selinux skip_tags
        splayer ssl storage suidmanager symbolic_file_mode tag_set tagging terminal user_attr warnings watched_file
        watcher windows yaml
      ],
      'puppet/provider' => %w[
        aix_object command confine exec file group ldap nameservice network_device package package_targetable
        parsedfile service user
      ],
      'puppet/type' => %w[
        augeas component cron exec file filebucket group host mailalias mount notify package resources schedule
        service ssh_authorized_key sshkey stage tidy user whit
      ],
      'puppet/parameter' => %w[boolean package_options path value value_collection],
      'puppet/property' => %w[boolean ensure keyvalue list ordered_list],
      'puppet/feature' => %w[
        base bolt cfpropertylist eventlog hiera_eyaml hocon libuser msgpack pe_license pson selinux ssh telnet zlib
      ],
      'facter/util' => %w[
        aix api_debugger confine fact facts file_helper linux macosx resolution resolvers utils values windows
      ],
      'facter/core' => %w[aggregate execution],
      'facter' => %w[config custom_facts facts framework models patches resolvers version]
    }.freeze
    WHOLE = %w[
      agent application application_support coercion compilable_resource_type concurrent configurer confine
      confine_collection confiner context daemon data_binding datatypes defaults environments error etc external face
      facter_impl ffi file_bucket file_serving file_system forge functions generate gettext graph http indirector
      info_service interface loaders metatype module module_tool network node pal parameter parser plugins pops
      property provider reference relationship reports resource resource_api runtime scheduler settings ssl
      syntax_checkers test thread_local transaction trusted_external type util vendor version x509
    ].freeze

    def self.include?(name)
      folder, files = SHARED_FOLDERS.find { |path, _| name.start_with?("#{path}/") }
      return files.include?(name.delete_prefix("#{folder}/")[%r{[^/]+}]) if folder

      top, part = name.split('/')
      top == 'puppet' ? WHOLE.include?(part) : top == 'semantic_puppet'
    end
  end
end
