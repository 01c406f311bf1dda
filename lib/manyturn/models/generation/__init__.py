"""In-process generation with transformers. Every module here but `template` loads torch.

On loading, a trial compares the packed pass with the model's own attention, and checks that a long row
changes no other. LongRoPE, dynamic RoPE, capped logits, attention sinks, recurrent layers and several
devices fail it, and go through `generate()`. A lone conversation may exceed `cache_gib`.
"""
