# snakemake --profile profiles/slurm --config run=NAME, after: pip install -e '.[slurm]'
# profiles/default applies too. See docs/cluster.md.
executor: slurm
jobs: 32 # at once; a server that they share gets this many times its model's concurrency
configfile: resources.yaml # each job's GPUs, memory and time
# A job that runs out of time or loses its node resumes from its store.
retries: 2
# One shard's failure leaves the others running.
keep-going: true
# A network disk may be this many seconds late in showing a node's files.
latency-wait: 60
