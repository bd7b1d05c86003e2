# yaml-language-server: $schema=../schemas/models.json
# Prices are dollars per million tokens. Where a cache price is left out, reads cost 0.1 times
# the input price, writes 1.25 times, and writes that last an hour 2 times.
#
# To use another model, add it to a models.yaml in SIXPHASE_CONFIG. One with no price can only be
# used by a workflow that sets max_total_tokens, and its cost shows as unknown. The caps that runs
# share count it as the dearest model here, so give a free model a price of 0.

provider: anthropic # or foundry; see docs/runs.md

models:
  claude-fable-5-1:
    context_window: 1000000
    max_output_tokens: 128000
    thinking: adaptive
    price:
      input: 10
      output: 50
      cache_read: 0.25
      source: platform.claude.com/docs, Pricing
      date: 2026-12-29

  claude-opus-5-6:
    context_window: 1000000
    max_output_tokens: 128000
    thinking: adaptive
    price:
      input: 4
      output: 20
      cache_read: 0.2
      source: platform.claude.com/docs, Pricing
      date: 2026-12-29

  claude-opus-5-5:
    context_window: 1000000
    max_output_tokens: 128000
    thinking: adaptive
    price:
      input: 4
      output: 20
      cache_write: 5
      cache_read: 0.2
      source: platform.claude.com/docs, Pricing
      date: 2026-12-29

  claude-opus-5:
    context_window: 1000000
    max_output_tokens: 128000
    thinking: adaptive
    thinking_off: disabled
    price:
      input: 5
      output: 25
      source: platform.claude.com/docs, Pricing
      date: 2026-12-29

  claude-opus-4-8:
    context_window: 1000000
    max_output_tokens: 128000
    thinking: adaptive
    thinking_off: disabled
    price:
      input: 5
      output: 25
      source: platform.claude.com/docs, Pricing
      date: 2026-12-29

  claude-sonnet-5-6:
    context_window: 1000000
    max_output_tokens: 128000
    thinking: adaptive
    price:
      input: 2
      output: 10
      cache_read: 0.1
      source: platform.claude.com/docs, Pricing
      date: 2026-12-29

  claude-sonnet-5-5:
    context_window: 1000000
    max_output_tokens: 128000
    thinking: adaptive
    thinking_off: between_tools
    price:
      input: 2
      output: 10
      cache_write: 2.5
      cache_read: 0.1
      source: platform.claude.com/docs, Pricing
      date: 2026-12-29

  claude-sonnet-5:
    context_window: 1000000
    max_output_tokens: 128000
    thinking: adaptive
    thinking_off: disabled
    price:
      input: 2
      output: 10
      source: platform.claude.com/docs, Pricing
      date: 2026-12-29

  claude-haiku-5-5:
    context_window: 1000000
    max_output_tokens: 128000
    thinking: adaptive
    thinking_off: disabled
    price:
      input: 0.1
      output: 0.5
      long_prompt: { above: 100000, times: 5 }
      source: platform.claude.com/docs, Pricing
      date: 2026-12-29

  claude-haiku-4-5:
    context_window: 200000
    max_output_tokens: 64000
    thinking: none # it has no adaptive mode, so Sixphase sends it no thinking or effort parameter
    price:
      input: 1
      output: 5
      source: platform.claude.com/docs, Pricing
      date: 2026-12-29
