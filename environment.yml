# conda supplies Python alone. pyproject.toml lists the packages, and requirements.lock their versions.
name: manyturn
channels: [conda-forge, nodefaults]
dependencies:
  - python=3.11
  - pip
  - pip:
      - --constraint requirements.lock
      - --editable .[local,dev]
