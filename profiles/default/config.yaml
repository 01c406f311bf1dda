# Snakemake reads this by itself, so that it needs no flags.
cores: all
rerun-incomplete: true
scheduler: greedy
# Judge inputs by their content, not by their time, whatever their size.
max-checksum-file-size: 1000000000
