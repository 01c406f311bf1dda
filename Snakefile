"""Runs the numbered notebooks through papermill.

snakemake                                 rebuild outputs/reference's tables and figures; calls no model
snakemake --config run=NAME               run every study in params/runs/NAME.yaml
snakemake --config run=NAME study=depth   run one of them
snakemake --profile profiles/slurm ...    any of these on a cluster (docs/cluster.md)
snakemake --report report.html ...        afterwards, one page with the figures and tables

Each study's cells say which stages it goes through. A stage becomes a job for each shard or adapter,
named STUDY_STAGE_SHARD, and `snakemake -n` lists them.
"""

from importlib.resources import files

from snakemake.utils import min_version

min_version("9.0")


include: str(files("manyturn.workflow") / "rules.smk")


rule all:
    input:
        declared(RECEIPTS.values()),


# Prepare: what the conversations start from.
stage("01_synthesize", "write scenes from seed posts")
stage("02_finetune", "tune an adapter")
stage("06_finetune_hosted", "have a provider tune its model")
stage("08d_calibrate", "set the safeguards' thresholds")

# Speak: slow or paid, resumable, private.
stage("03_simulate", "hold the conversations")
stage("04_history", "ask again, with another past")
stage("08a_comments", "write comments in character")
stage("08e_campaigns", "run one campaign of the role study")

# Judge: each of these ends in a study's labels.parquet and manifest.json.
stage("05_judge", "label the turns")
stage("08b_detection", "score the comments")
stage("08c_fuzz", "search for the users who break a role")
stage("09_audit_judges", "test the judges on known answers")

# Report: free, text-free, public.
stage("1?_*", "make the tables and figures")
stage("20_claims", "set the papers' claims beside our numbers")
stage("*", "a notebook of your own")
