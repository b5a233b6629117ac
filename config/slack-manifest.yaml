# Paste this at https://api.slack.com/apps: Create New App, From a manifest.
display_information:
  name: Mercury
  description: The team's assistant
features:
  bot_user:
    display_name: Mercury
    always_online: true
  app_home:
    home_tab_enabled: false
    messages_tab_enabled: true
    messages_tab_read_only_enabled: false
  slash_commands:
    - command: /mercury
      description: Ask Mercury, or run one of its commands
      usage_hint: help | new | stop | link | your question
      should_escape: true
  shortcuts:
    - name: Summarise
      type: message
      callback_id: summarise
      description: Sum up this message and its thread, for you alone
oauth_config:
  scopes:
    bot:
      - app_mentions:read
      - channels:history
      - channels:read
      - chat:write
      - commands
      - files:read
      - files:write
      - groups:history
      - groups:read
      - im:history
      - im:read
      - im:write
      - mpim:history
      - mpim:read
      - users:read
settings:
  event_subscriptions:
    bot_events:
      - app_home_opened
      - app_mention
      - member_joined_channel
      - message.channels
      - message.groups
      - message.im
      - message.mpim
  interactivity:
    is_enabled: true
  socket_mode_enabled: true
  org_deploy_enabled: false
  token_rotation_enabled: false
