# Hydra writes nothing of its own, so a refused run leaves its folder untouched.
hydra:
  output_subdir: null
  run:
    dir: .
  sweep:
    dir: .
    subdir: .
  help:
    app_name: plantnet
    template: |
      Usage: plantnet ${hydra.job.config_name} [KEY=VALUE ...]

      == Choices (GROUP=OPTION) ==
      $APP_CONFIG_GROUPS
      == Keys (KEY=VALUE) ==
      $CONFIG
