"""The pretrained encoder under the local judge, named where reading it loads no torch."""

ENCODER = "sentence-transformers/all-MiniLM-L6-v2"
REVISION = "1110a243fdf4706b3f48f1d95db1a4f5529b4d41"
