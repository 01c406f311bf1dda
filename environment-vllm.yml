# vLLM pins its own torch and transformers, so it lives apart from manyturn, which only starts its program.
#   conda env create --file environment-vllm.yml --prefix ~/vllm
name: manyturn-vllm
channels: [conda-forge, nodefaults]
dependencies:
  - python=3.12
  - pip
  - pip:
      - vllm==0.35.0
