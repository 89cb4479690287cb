# The manual's site, which Zensical builds: make docs
site_name: spanwise
site_description: Evaluate named-entity recognition and PII detection.
exclude_docs: |
  *.py
  __pycache__/

theme:
  font: false  # The site loads no fonts from elsewhere.
  features: [navigation.sections, navigation.footer, search.highlight, content.code.copy]
  palette:
    - media: "(prefers-color-scheme: light)"
      scheme: default
      toggle: {icon: material/weather-night, name: Use the dark theme}
    - media: "(prefers-color-scheme: dark)"
      scheme: slate
      toggle: {icon: material/weather-sunny, name: Use the light theme}
extra_css: [site.css]

plugins:
  - search

markdown_extensions:
  - pymdownx.highlight
  - pymdownx.superfences
  - toc: {permalink: true}

validation:
  omitted_files: warn
  absolute_links: warn
  unrecognized_links: warn
  anchors: warn

nav:
  - Start:
      - Overview: index.md
      - Tutorial: tutorial.md
  - Recipes:
      - recipes/data-frames.md
      - recipes/training-loop.md
      - recipes/language-model.md
      - recipes/dspy.md
      - recipes/inspect.md
      - recipes/trl.md
      - recipes/other-labels.md
      - recipes/redactor.md
      - recipes/detectors.md
      - recipes/linker-or-extractor.md
      - recipes/checking-gold.md
      - recipes/annotation-project.md
      - recipes/ci-gate.md
      - recipes/benchmark.md
      - recipes/unlabelled-text.md
      - recipes/unreadable-file.md
  - Guides:
      - metrics.md
      - errors.md
      - report.md
      - certainty.md
      - slices.md
      - gates.md
      - models.md
      - language-models.md
      - changed-text.md
      - applications.md
      - pii.md
      - thresholds.md
      - audit.md
      - review.md
      - scale.md
      - switching.md
  - Reference:
      - commands.md
      - python.md
      - output.md
      - formats.md
      - json-formats.md
      - markup.md
      - tags.md
      - pairing.md
      - performance.md
      - validation.md
      - architecture.md
