"""A small module of types that use the Resource API. Each keeps its things in out/TYPE.json, and its provider
notes every call in out/calls."""

import json

from support.ruby import module

STORE = """
    require 'json'
    module Store
      def path(context) "@OUT@/#{context.type.name}.json" end
      def read(context)
        File.exist?(path(context)) ? JSON.parse(File.read(path(context)), symbolize_names: true) : []
      end
      def write(context, name, state)
        key = name.is_a?(Hash) ? name : { context.type.namevars.first => name }
        kept = state && state.reject { |attribute, _| context.type.attributes[attribute][:behaviour] == :parameter }
        kept &&= kept.transform_values { |value| value.respond_to?(:unwrap) ? value.unwrap : value }
        File.write(path(context), JSON.generate(read(context).reject { |one| key <= one } + [kept].compact))
      end
      def shown(value)
        case value
        when Hash then value.to_h { |key, item| [key.inspect, shown(item)] }
        when Array then value.map { |item| shown(item) }
        when Symbol then value.inspect
        else value.respond_to?(:unwrap) ? { sensitive: value.unwrap } : value
        end
      end
      def note(context, *call)
        File.write("@OUT@/calls", "#{JSON.generate([context.type.name, *shown(call)])}\\n", mode: 'a')
      end

      def get(context) read(context) end
      def create(context, name, should)
        note(context, 'create', name, should)
        raise 'the store is full' if should[:text] == 'too much'
        write(context, name, should)
      end
      def update(context, name, should) note(context, 'update', name, should); write(context, name, should) end
      def delete(context, name) note(context, 'delete', name); write(context, name, nil) end
    end"""
ENSURE = "ensure: { type: 'Enum[present, absent]', default: 'present' }"
NAME = "name: { type: 'String', behaviour: :namevar }"
# By type: its attributes, the rest of its declaration, and its provider's own methods.
TYPES = {
    "memo": (f"""{ENSURE}, {NAME}, text: {{ type: 'String' }}, pinned: {{ type: 'Boolean', default: false }},
                 labels: {{ type: 'Array[String]', default: [] }}, size: {{ type: 'Optional[Integer[1]]' }},
                 shelf: {{ type: 'Optional[String]', behaviour: :init_only }},
                 serial: {{ type: 'Optional[Integer]', behaviour: :read_only }},
                 beside: {{ type: 'Optional[Variant[String, Array[String]]]', behavior: :parameter }},
                 secret: {{ type: 'Optional[Sensitive[String]]' }}""",
             "autorequire: { memo: '$beside' }, autonotify: { exec: ['told', 'absent'] }", """
             def get(context)
               hide = Puppet::Pops::Types::PSensitiveType::Sensitive.method(:new)
               read(context).map { |one| one.merge(one.slice(:secret).transform_values(&hide)).merge(serial: 7) }
             end"""),
    "shared_gem": (f"""{ENSURE}, gem: {{ type: 'String', behaviour: :namevar }},
                       manager: {{ type: 'Enum[a, b]', behaviour: :namevar }},
                       version: {{ type: 'Optional[String]' }}""",
                   """features: ['simple_get_filter'],
                      title_patterns: [{ pattern: /^(?<gem>.+)@(?<manager>.+)$/ }, { pattern: /^(?<gem>.+)$/ }]""", """
                   def get(context, names)
                     note(context, 'get', names)
                     read(context).map { |one| one.merge(title: "#{one[:gem]}@#{one[:manager]}") }
                   end"""),
    "alias_name": (f"""{ENSURE}, host: {{ type: 'String', behaviour: :namevar }}, target: {{ type: 'String' }},
                       via: {{ type: 'String', behaviour: :parameter, default: 'dns' }}""",
                   "features: ['canonicalize', 'supports_noop']", """
                   def canonicalize(_context, all)
                     all.map { |one| one.merge(one.slice(:host, :target).transform_values(&:downcase)) }
                   end
                   def set(context, changes, noop: nil)
                     note(context, 'set', changes, noop)
                     super(context, changes)
                   end"""),
    "quota": (f"{NAME}, least: {{ type: 'Integer' }}, unit: {{ type: 'Optional[String]' }}",
              "features: ['custom_insync']", """
              def insync?(context, name, attribute, is, should)
                note(context, 'insync?', name, attribute, is, should)
                [is[:least].to_i >= should[:least], "raised to #{should[:least]}"] if attribute == :least
              end
              def set(context, changes)
                note(context, 'set', changes)
                changes.each do |name, change|
                  context.processing(name, change[:is], change[:should]) do
                    raise 'no such quota' if change[:should][:least] > 100
                    write(context, name, change[:should])
                  end
                end
              end"""),
    "chore": (f"{NAME}, until: {{ type: 'String', behaviour: :parameter }}", "features: ['custom_insync']", """
              def insync?(_context, _name, _attribute, _is, should) File.exist?(should[:until]) end
              def set(context, changes)
                note(context, 'set', changes)
                changes.each_value { |change| File.write(change[:should][:until], '') }
              end"""),
    "binder": (NAME, "features: ['custom_generate']", """
               def generate(context, title, is, should)
                 note(context, 'generate', title, is, should)
                 found = Puppet::Type.type(:memo).instances.select { |one| one.rsapi_current_state[:shelf] == title }
                 found.each { |one| one[:ensure] = :absent }
               end"""),
}


def add_type(site, name, attributes, rest="", methods=""):
    constant = name.title().replace("_", "")
    module(site, {
        "lib/store.rb": STORE,
        f"lib/puppet/type/{name}.rb": f"""
            require 'puppet/resource_api'
            attributes = {{ {attributes} }}.transform_values {{ |options| options.merge(desc: 'Some.') }}
            Puppet::ResourceApi.register_type(name: '{name}', desc: 'Some.', attributes: attributes, {rest})""",
        f"lib/puppet/provider/{name}/{name}.rb": f"""
            require 'puppet/resource_api/simple_provider'
            require_relative '../../../store'
            class Puppet::Provider::{constant}::{constant} < Puppet::ResourceApi::SimpleProvider
              include Store
              {methods}
            end"""})


def add_types(site):
    for name, parts in TYPES.items():
        add_type(site, name, *parts)


def stored(site, name):
    path = site.out / f"{name}.json"
    return json.loads(path.read_text()) if path.exists() else []
