class { 'gitlab_ci_runner':
  concurrent      => 2,
  runner_defaults => { 'url' => 'http://127.0.0.1:8083', 'executor' => 'shell' },
  runners         => { 'one' => { 'token' => 'made-up' }, 'two' => { 'registration-token' => 'also-made-up' } },
}
