site_name: textons
site_description: Recognise textures from a few labelled images per class.
strict: true
exclude_docs: |
  *.py
  __pycache__/
theme:
  name: readthedocs
  # The theme would fetch its highlighter from a third party's server.
  highlightjs: false

nav:
  - Start: index.md
  - Jobs:
      - classifying.md
      - evaluation.md
      - inspecting.md
      - features.md
      - segmentation.md
      - biometrics.md
      - false-matches.md
      - hand-crops.md
      - fusing-traits.md
  - Scaling up:
      - gpu.md
      - cluster.md
  - Methods:
      - methods.md
      - methods/default.md
      - methods/textons.md
      - methods/sparse.md
      - methods/filter-banks.md
      - methods/statistical.md
      - methods/regions.md
  - Reference:
      - inputs.md
      - formats.md
      - glossary.md
      - api.md
      - architecture.md
  - Measurements:
      - benchmarks.md
      - speed.md
      - comparison.md

validation:
  omitted_files: warn
  absolute_links: warn
  unrecognized_links: warn
  anchors: warn

markdown_extensions:
  - pymdownx.highlight:
      noclasses: true
  - pymdownx.superfences

plugins:
  - search
  - mkdocstrings:
      handlers:
        python:
          paths: [src]
          options:
            docstring_style: numpy
            docstring_section_style: list
            extensions: [docs/stage_signatures.py]
            filters: public
            heading_level: 3
            members_order: source
            merge_init_into_class: true
            separate_signature: true
            show_root_heading: true
            show_source: false
