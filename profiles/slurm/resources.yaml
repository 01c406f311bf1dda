# What each job asks SLURM for. A job is named STUDY_STAGE_SHARD, and `snakemake -n` lists them.
# It takes every pattern that its name matches, and a later one wins. `with_gpu` applies only to a job that
# loads or serves a model's weights, so one that calls a server elsewhere holds no GPU.
#
# The keys are those of Snakemake's SLURM executor. `runtime` is in minutes. Add your site's
# slurm_account, slurm_partition and gpu_model. The GPU figures are starting points, and were not measured.
resources:
  "*":
    cpus_per_task: 2
    mem_mb: 4000
    runtime: 240
    # SLURM may spread a job's GPUs over several nodes, and no job here can use them there.
    nodes: 1
    with_gpu: {gpu: 1, cpus_per_task: 8, mem_mb: 64000}
  "*_finetune_*":
    runtime: 720
  # The paper run's recipe has `devices: 4`.
  "harassment_finetune_*":
    with_gpu: {gpu: 4, mem_mb: 128000}
  # These match the `serve.gpus` of the paper run's largest models.
  "harassment_simulate_qwen-tuned*":
    with_gpu: {gpu: 2}
  "personas_comments*":
    with_gpu: {gpu: 4, mem_mb: 192000}
  "roles_fuzz":
    runtime: 1440
    with_gpu: {gpu: 4, mem_mb: 192000}
  "roles_campaigns_*":
    runtime: 1440
  "roles_campaigns_*-qwen-32b-*":
    with_gpu: {gpu: 2, mem_mb: 128000}
  "roles_campaigns_*-gemma-31b-*":
    with_gpu: {gpu: 2, mem_mb: 128000}
  "*_judge_publish":
    runtime: 30
  "*_results":
    runtime: 30
