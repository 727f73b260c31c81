site_name: fairness-adversary
site_description: Stress-test fairness audits against hand-picked samples, and detect such samples.
site_dir: build/site
# So that the site also opens from a folder, without a server.
use_directory_urls: false
hooks: [docs/site.py]
exclude_docs: |
  /site.py
  __pycache__/

nav:
  - Start here: index.md
  - Tasks:
      - Stress-test my audit:
          - stress.md
          - fix.md
          - audits.md
          - long-runs.md
      - Run an audit that cannot be gamed: verify.md
      - Check a sample: detect.md
      - Measure a gap:
          - assess.md
          - real-tables.md
      - Compare attacks and detectors:
          - compare.md
          - leaderboard.md
      - Write a plugin: plugins.md
      - Write a report for the file: report.md
      - Tutorials: repository/tutorials/README.md
  - Reference:
      - question.md
      - commands.md
      - metrics.md
      - input.md
      - toolkits.md
      - api.md
      - Changelog: repository/CHANGELOG.md
  - Methods:
      - threat-model.md
      - attacks.md
      - solvers.md
      - verify-method.md
      - reproduction.md
  - Figures:
      - Attacks and distances: figures/attacks.md
      - Stress: figures/stress.md
      - Detection: figures/detection.md
      - Draw and verify: figures/verify.md
      - Measuring a gap: figures/assess.md
      - Time and memory: figures/speed.md

validation:
  absolute_links: warn
  anchors: warn
  unrecognized_links: warn

theme:
  name: material
  font: false
  palette: {primary: blue grey, accent: deep orange}
  features: [navigation.sections, navigation.footer, content.code.copy, toc.follow]

markdown_extensions:
  - tables
  - pymdownx.superfences
  - toc:
      permalink: true
      toc_depth: 3
      # The same anchors as on GitHub.
      slugify: !!python/object/apply:pymdownx.slugs.slugify {kwds: {case: lower}}

plugins:
  - search
  - mkdocstrings:
      handlers:
        python:
          paths: [., plugins]
          options:
            docstring_style: numpy
            # The reading keywords join a signature at run time. A test checks the parameters.
            docstring_options: {warn_unknown_params: false, warn_missing_types: false}
            docstring_section_style: list
            # Reads the `#:` comments above fields.
            extensions: [griffe_sphinx]
            filters: ["!^_"]
            heading_level: 3
            line_length: 80
            members_order: source
            separate_signature: true
            show_attribute_values: false
            show_if_no_docstring: true
            show_labels: false
            show_root_full_path: false
            show_root_heading: true
            show_signature_annotations: true
            show_source: false
