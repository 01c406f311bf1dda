"""What the Snakefile and the stage notebooks stand on: run files, jobs, studies' common shape, manifests."""
