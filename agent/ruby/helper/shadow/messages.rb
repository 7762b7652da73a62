# frozen_string_literal: true

module AgentShadow
  # Puppet's catalog and report as plain data. Puppet's own serializers are not used, since they log warnings, and
  # StarlingX's script fails a run for those.
  module Messages
    module_function

    def json(message)
      require 'json'
      JSON.generate(message, max_nesting: false)
    end

    def milliseconds(seconds)
      [(seconds * 1000).round, 0].max
    end

    # In the form that `agent compile` prints for Puppet 7.
    def catalog(catalog)
      edges = catalog.edges.reject { |edge| edge.source.virtual? || edge.target.virtual? }
      { resources: catalog.resources.reject(&:virtual?).map { |one| resource(one) },
        edges: edges.map { |edge| { source: text(edge.source.ref), target: text(edge.target.ref) } } }
    end

    def resource(resource)
      namevar = resource.send(:namevar)
      parameters = resource.to_hash.reject { |name, value| value.nil? || (name == namevar && value == resource.title) }
      { type: text(resource.type), title: text(resource.title), tags: resource.tags.map { |tag| text(tag) },
        parameters: data(parameters), sensitive_parameters: resource.sensitive_parameters.map(&:to_s) }
    end

    def data(value)
      case value
      when Array then value.map { |item| data(item) }
      when Hash then value.to_h { |key, item| [text(key), data(item)] }
      when Puppet::Pops::Types::PSensitiveType::Sensitive then tagged('Sensitive', data(value.unwrap))
      when nil, :undef then nil
      else scalar(value)
      end
    end

    def scalar(value)
      case value
      when true, false, Integer then value
      when Float then value.finite? ? value : tagged('Float', value.to_s)
      when String then utf8(value).valid_encoding? ? utf8(value) : tagged('Binary', [value].pack('m0'))
      when Symbol, Puppet::Resource then text(value)
      else text(Puppet::Pops::Types::StringConverter.convert(value, value.is_a?(Regexp) ? '%p' : :default))
      end
    end

    def tagged(type, content)
      { __ptype: type, __pvalue: content }
    end

    def utf8(string)
      string.dup.force_encoding(Encoding::UTF_8)
    end

    def text(value)
      utf8(value.to_s).scrub { |bytes| "\uFFFD" * bytes.bytesize }
    end

    # In the order in which Puppet took them. A status's own time leaves out the refresh, so a step is taken to last
    # until the next one starts.
    def steps(report, applied_at)
      statuses = report.resource_statuses.values
      ends = statuses.drop(1).map(&:time) << applied_at
      statuses.zip(ends).map do |status, ended|
        { resource: text(status.resource), refreshed: status.restarted == true, skipped: status.skipped == true,
          failed: status.failed == true || status.failed_to_restart == true,
          properties: status.events.reject { |event| event.status == 'audit' }.map(&:property).compact.map(&:to_s),
          duration_ms: milliseconds(ended - status.time) }
      end
    end
  end
end
