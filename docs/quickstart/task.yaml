objective: Compare three compressors on Python's own sources
frozen: eval/
parameters:
  compressor: [zlib, bz2, lzma]
seeds: 5
trial: python3 experiments/compression/measure.py $compressor $seed && cp sizes.json "$HARNESS_TRIAL_DIR"
gate: python3 eval/check.py $compressor > "$HARNESS_METRICS_PATH"
predictions:
  - "H1: percent_left[compressor=lzma] < percent_left[compressor=zlib]"
  - "H2: percent_left[compressor=lzma] < 10"
