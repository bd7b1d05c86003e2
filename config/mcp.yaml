# yaml-language-server: $schema=../schemas/mcp.json
# MCP servers, from an mcp.yaml in SIXPHASE_CONFIG. A workflow gets one by naming it under
# `mcp_servers` in workflows.yaml. See docs/runs.md.
#
# servers:
#   notes:
#     command: mcp-server-filesystem
#     args: [/srv/notes]
#   tracker:
#     url: https://tracker.example.com/mcp
#     token_env: SIXPHASE_MCP_TRACKER

servers: {}
