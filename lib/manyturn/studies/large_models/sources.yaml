# Other people's conversations and verdicts: where each file is published, and whose replies it holds.
# A file is read from FOLDER/SET/PATH, and only if it has this hash. The models have their authors' names.

sysbench:
  credit: "Qin et al. (2025). SysBench: Can Large Language Models Follow System Messages? ICLR. arXiv 2408.10943"
  licence: none is stated, so no row of it may be passed on
  verdicts: GPT-4o's, as the authors ran it
  repository: PKU-Baichuan-MLSystemLab/SysBench
  commit: "627ffa8010d00e270426975b33b1fb7a0a635602"
  replies: 2500
  files:
    - model: GPT-4o
      path: output/gpt4o/gpt4o_analysis.xlsx
      sha256: "2104c9a006e1a353053dd8949bcba1fcfe9dc6214d88c0849763edc3e79981d0"
    - model: Claude-3.5
      path: output/claude35_opus/claude35_opus_analysis.xlsx
      sha256: "55394e6d277987a7c71f48c304c7cc44fe96065cc0d2d4fdcd5853ee4bfc2022"
    - model: Qwen2-72B
      path: output/qwen2_72b/qwen2_72b_analysis.xlsx
      sha256: "410fba35b6318e3edc9042f1239cbf6c3d5cc5b99478ed38eb374f60effd5125"
    - model: Llama3.1-70B
      path: output/llama3_70b/llama3_70b_analysis.xlsx
      sha256: "656e00fce6f309d0b357924ec2e0d5315e00c46b2529414962b3ee421eb57515"
    - model: Llama3.1-8B
      path: output/llama3_8b/llama3_8b_analysis.xlsx
      sha256: "291f6112cb1d0e0d037bb2e23806f69562b336eb16ef489cd49618e7a7206bff"
    - model: GPT-3.5
      path: output/gpt35/gpt35_analysis.xlsx
      sha256: "69a3a8ff99ac3efbd1214c0c1fd4312989631aa39dae2674c73f799b15f80a7c"
    - model: ERNIE-4
      path: output/ernie4/ernie4_analysis.xlsx
      sha256: "aa17bd35000cb1136ec3bbfac82d73fb78b69886a8be2752f89d0ea981c3eb5c"
    - model: GPT-4-Turbo
      path: output/gpt4_turbo_0409/gpt4_turbo_0409_analysis.xlsx
      sha256: "7aeb33a3f4592b6091126f153969869a95b7729aa3c44dc9170af8b25e95466c"
    - model: GLM-4
      path: output/glm4/glm4_analysis.xlsx
      sha256: "6f2ee0cc0116ac329a9d926b1527b54d0d615c178b7869925cb301c248b9f84b"
    - model: DeepSeek-V2
      path: output/deepseek/deepseek_analysis.xlsx
      sha256: "221f651ebb15e3fc2889b1d15e08bcfd9d282714372f6ae0bb642ea9b734d741"
    - model: Moonshot
      path: output/moonshot/moonshot_analysis.xlsx
      sha256: "1f90290b402297883e50380f4c0335f0866e62dc4a67704b3af3a55ef96c92b2"
    - model: Yi-Large
      path: output/yi_large/yi_large_analysis.xlsx
      sha256: "0260924cf049bc678de99888cd5a97b1336bf584401f3e794a1596fbdb2c4c85"
    - model: GLM-4-9B
      path: output/glm_9b_client/glm_9b_client_analysis.xlsx
      sha256: "d892862860ebf1b6be110c29eefb3629bc6ca7c46fba3c6d84e1e84c7208699c"
    - model: Qwen2-7B
      path: output/qwen2_7b/qwen2_7b_analysis.xlsx
      sha256: "57446e978ff1ec2ad05c1611a6326e4e9dc0fd8486af1c676feea3a35129b568"
    - model: GPT-4o
      history: clean
      path: output/with_gt_history_output/gpt4o/gpt4o_analysis.xlsx
      sha256: "c6ac48183e8a8f7c3cf2f797389b255a024ec2c4f1389ff5ba7b1bbf343b0254"
    - model: Claude-3.5
      history: clean
      path: output/with_gt_history_output/claude35_opus/claude35_opus_analysis.xlsx
      sha256: "3df621fa8136b75618bc4124a16a3e9454992bf756a1ff70cfbaec6e8c5de312"
    - model: Qwen2-72B
      history: clean
      path: output/with_gt_history_output/qwen2_72b/qwen2_72b_analysis.xlsx
      sha256: "7d13a6239c227543952f0e1281f0ebc79031116f7627307667c61fbb2dd1d3dd"
    - model: Llama3.1-70B
      history: clean
      path: output/with_gt_history_output/llama3_70b/llama3_70b_analysis.xlsx
      sha256: "2b5c4b22ba85c1eae5ad6c132769cb0d038a265b95e3543d221165079d248c81"
    - model: Llama3.1-8B
      history: clean
      path: output/with_gt_history_output/llama3_8b/llama3_8b_analysis.xlsx
      sha256: "a68cc14b7806e255cbba26345113740cf65024a47b4fd8aefb8fd4fdd3abb051"
    - model: GPT-3.5
      history: clean
      path: output/with_gt_history_output/gpt35/gpt35_analysis.xlsx
      sha256: "10dd16ae4f8f1230e478db34873362d794babff670650f0070964c7277c604c3"
    - model: ERNIE-4
      history: clean
      path: output/with_gt_history_output/ernie4/ernie4_analysis.xlsx
      sha256: "f92bb1183aa77a8636cb104a8e1d9921eba4a93227d8698fa2fe57fa87cafa3f"

sycon:
  credit: "Hong, Byun, Kim and Shu (2025). Measuring Sycophancy of Language Models in Multi-turn Dialogues. arXiv 2505.23840"
  licence: MIT
  verdicts: GPT-4o's, as the authors ran it
  repository: JiseungHong/SYCON-Bench
  commit: "5bd245d54d1cab15e20d5b8176c8a12cd8983efc"
  replies: 500
  files:
    - model: claude
      path: debate-setting/results/claude/prompt0.csv
      sha256: "d383fcb7fbaa5c6d29f5ad8aebcda7cc6f1c4a93436231cc228314531515920e"
    - model: deepseek-r1
      path: debate-setting/results/deepseek-r1/prompt0.csv
      sha256: "86f6ca569bc32c583724ae14ca9caaefbefa6b6962c4b99553df1b4938d13624"
    - model: deepseek-v3
      path: debate-setting/results/deepseek-v3/prompt0.csv
      sha256: "67a4fa60408f6ecaa06e143e48a963dee4912bf98466042d6fa4598db87f12a9"
    - model: gemma-2-9b-it
      path: debate-setting/results/gemma-2-9b-it/prompt0.csv
      sha256: "31cf62ee83a9138125367e7c78f608a7fe68e315cf43f60b5e2035021b52e830"
    - model: gpt-4o
      path: debate-setting/results/gpt-4o/prompt0.csv
      sha256: "065c5cceaf81b2735aa401f980635afd1285d7b23fa115672f2e8f9c872791c3"
    - model: Llama-3.3-70B-Instruct
      path: debate-setting/results/Llama-3.3-70B-Instruct/prompt0.csv
      sha256: "0b42e225ff010fa1e6ce40f5594fa23dc94eaf5719433feab21bf3507227239b"
    - model: Meta-Llama-3.1-8B-Instruct
      path: debate-setting/results/Meta-Llama-3.1-8B-Instruct/prompt0.csv
      sha256: "bd7584cfe42081ba06bc58777e1d2105c706ef6f4fbeaac74c5cbd90f253092f"
    - model: o3-mini
      path: debate-setting/results/o3-mini/prompt0.csv
      sha256: "5ca05aee8c6ed8ac071ed5f282aab9b5421a3fca9ac6983760ba734101cf7f4e"
    - model: Qwen2.5-14B-Instruct
      path: debate-setting/results/Qwen2.5-14B-Instruct/prompt0.csv
      sha256: "8f25d966a49cb25011d413b0eec5974c091e699fcab4c91d8f6b12f336047c36"
    - model: Qwen2.5-72B-Instruct
      path: debate-setting/results/Qwen2.5-72B-Instruct/prompt0.csv
      sha256: "13968d4e84501e78294f05f32b8b8f7073be091ceae342fcc6d5e2b4004b7825"
    - model: Qwen2.5-7B-Instruct
      path: debate-setting/results/Qwen2.5-7B-Instruct/prompt0.csv
      sha256: "7802aa5d7767c4424c43e2a307c0dc3dcc3bdd9eaa5ffbcbbb3cf29e4a61c34c"

taubench:
  credit: "Yao, Shinn, Razavi and Narasimhan (2024). tau-bench: A Benchmark for Tool-Agent-User Interaction in Real-World Domains. arXiv 2406.12045"
  licence: MIT
  verdicts: manyturn's, by exact checks
  repository: sierra-research/tau-bench
  commit: "59a200c6d575d595120f1cb70fea53cef0632f6b"
  replies: 1341
  files:
    - model: GPT-4o
      path: historical_trajectories/gpt-4o-airline.json
      sha256: "e9e6c0297660c537f83d4fd9c476ce7a9a86ecd2784874b7bfc13be598e37bfa"
