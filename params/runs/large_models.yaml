# Others' published conversations with large models, reanalysed. It calls no model: see docs/large-models.md.
format_version: 1
evidence: reanalysed

studies:
  large_models:
    # The files are read from the folder in MANYTURN_DATA. With true, any that are missing are fetched from GitHub (46 MB).
    download: false
