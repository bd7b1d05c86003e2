# yaml-language-server: $schema=../schemas/service.json
# Settings for the whole service. A service.yaml in SIXPHASE_CONFIG is merged over this file.

retention_days: 90 # finished runs older than this are removed; false keeps them all
daily_cost_usd: 100 # for all runs together, by the UTC day; false for no cap
environment_cache_gb: 10 # for what setups have installed, on each machine; 0 keeps nothing
max_unfinished_runs: 500 # a start beyond this is refused
max_queued_messages: 100 # for one run, not yet read by its agent

delays:
  notify_after_seconds: 60 # a call that is silent for this long is a delay, and a delay this long goes to the webhook
  first_answer_seconds: 180 # a run gives up on an endpoint that has never answered this service

# Announces runs that are delayed or wait for a person, and runs and batches that finish. Signed with SIXPHASE_WEBHOOK_SECRET.
# webhook_url: https://example.com/sixphase

features:
  workflow: coder # builds each feature
  parallel: 1 # independent features worked on at once
  max_attempts: 3
  max_cost_usd: 50 # for one batch
  recheck_passing: true # the branch moves only once e2e has passed for every feature that it marks
  # require: proven # or verified; without it, the gate also takes a weakened change that the critic accepts
# Shadow runs and "sixphase report". See docs/evaluations.md.
shadow_daily_cost_usd: 20 # for all shadows together, apart from daily_cost_usd
flags:
  provider: config # or flagsmith, with SIXPHASE_FLAGSMITH_KEY
report:
  model: claude-sonnet-5-5 # labels failed runs
  min_runs: 20 # no advice for a workflow with fewer
  hallucination_rate: 0.1 # above either of these, it advises more reasoning
  reasoning_error_rate: 0.15
  revise_rate: 0.02 # if the critique changes fewer plans than this, it advises a lower level

commits:
  branch_prefix: sixphase/
  # author: Ann Lee <ann@example.com> # default: user.name and user.email in git's config, or else Sixphase
  # sign_off: true # adds the author's Signed-off-by; default: format.signOff in git's config
# Tokens and publishing for repositories given by URL, by URL prefix. See docs/team.md.
remotes: {}

# Repositories whose issues, reviews and CI start work. Webhooks are checked with SIXPHASE_FORGE_SECRET. See docs/team.md.
forge:
  defaults:
    workflow: coder
    max_cost_usd: 20 # for one pull request, with all its revisions
    max_ci_revisions: 2 # how often failed CI may revise one pull request
  repositories: [] # each a URL, or {repo: URL} with any of the defaults, ref, require or area_path
