# yaml-language-server: $schema=../schemas/workflows.json
# A workflows.yaml in SIXPHASE_CONFIG is merged over this file, key by key.
# Every key under `defaults` can also be set for one workflow. See docs/reference/configuration.md.

defaults:
  kind: coding # sets the default max_iterations: coding 60, reasoning 7, retrieval 5
  prompt: coder # prompts/<name>.md
  thinking_level: low
  thought_mode: dense
  max_cost_usd: 5
  context_budget: 150000
  command_timeout_seconds: 600
  permissions: { fs_read: true, fs_write: workspace, shell_exec: false, net_access: false, ask_user: true }
  approvals: { allow: [], ask: [], deny: [] } # run_command asks unless a rule allows it
  approval_timeout_seconds: 86400
  plan_review: false # true asks a person before the first write
  instructions: true # the repository's AGENTS.md or CLAUDE.md files
  skills: true
  mcp_servers: [] # names from mcp.yaml; their tools ask unless a rule allows them
  allowed_hosts: [] # for fetch_url
  package_hosts: [] # for installs, besides the machine's registries and those that the repository's setup uses
  sandbox: { read: [] }
  hooks: { run_start: [], before_tool: [], after_tool: [], before_finish: [] }
  pass_env: []
  models:
    thinking: claude-sonnet-5-5
    critique: claude-opus-5-5
    action: claude-sonnet-5-5
    compaction: claude-sonnet-5-5 # also writes the reasoning_summary

workflows:
  # Changes code.
  coder: {}

  # Answers a question about the repository.
  researcher:
    kind: retrieval
    prompt: researcher
    permissions: { fs_write: false }

  # Turns a spec into a feature list.
  planner:
    kind: reasoning
    prompt: planner
    produces: feature_list
    max_iterations: 30 # these three yield to a max_iterations in your own defaults
    thinking_level: high

  # Finds where the code and the spec disagree.
  spec-auditor:
    kind: reasoning
    prompt: spec-auditor
    produces: citations
    max_iterations: 30
    thinking_level: high
    permissions: { fs_write: false }

  # Accepts or rejects a change.
  critic:
    kind: reasoning
    prompt: critic
    max_iterations: 15
    thinking_level: high
    permissions: { fs_write: false, ask_user: false }
    delegates: []
    mcp_servers: []

  # Changes code, with a shell in the sandbox.
  builder:
    permissions: { shell_exec: sandbox } # unless your own defaults set it to false
