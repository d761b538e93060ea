site_name: vdqn
strict: true
use_directory_urls: false  # so that site/index.html opens without a server
theme:
  name: readthedocs
  highlightjs: false  # which would be fetched from another host
extra_css: [tables.css]
exclude_docs: "*.py\n__pycache__"
validation:
  omitted_files: warn
  absolute_links: warn
  unrecognized_links: warn
  anchors: warn
markdown_extensions:
  - toc:
      slugify: !!python/name:markdown.extensions.toc.slugify_unicode  # keeps σ, as GitHub does
nav:
  - index.md
  - Tutorial: tutorial.md
  - sigma.md
  - From other libraries: switching.md
  - How to:
      - how-to/compare.md
      - how-to/environments.md
      - how-to/atari.md
      - how-to/continuous.md
      - how-to/nothing-learns.md
      - how-to/exploration.md
      - how-to/stability.md
      - how-to/resume.md
      - how-to/evaluate.md
      - how-to/logging.md
      - how-to/suites.md
      - how-to/sweeps.md
      - how-to/report.md
      - how-to/devices.md
      - how-to/extending.md
  - Evidence:
      - results.md
      - benchmarks.md
      - tabular.md
      - tried.md
  - Reference:
      - Commands: reference/commands.md
      - Keys: reference/keys.md
      - Python API: reference/api.md
      - reference/config.md
      - reference/method.md
      - reference/environments.md
      - reference/runs.md
      - reference/reports.md
      - reference/wandb.md
      - reference/architecture.md
