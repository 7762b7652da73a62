# RuboCop's defaults, but for these.
AllCops:
  TargetRubyVersion: 2.7 # StarlingX on Debian 11.
  NewCops: disable
  SuggestExtensions: false

# The plug-in API fixes these names, and uses the symbols :true and :false.
Lint/BooleanSymbol:
  Enabled: false
Naming/AccessorMethodName:
  Enabled: false
Naming/PredicateName:
  Enabled: false

# As for the C sources, a function fits on a screen and a file has one job.
Metrics/AbcSize:
  Max: 30
Metrics/BlockLength:
  Exclude: ['**/built_in/*.rb'] # There a block is the body of a class.
Metrics/ClassLength:
  Max: 220
Metrics/CyclomaticComplexity:
  Max: 10
Metrics/MethodLength:
  Max: 15
Metrics/ModuleLength:
  Max: 220
Metrics/PerceivedComplexity:
  Max: 10
