objective: Compare lzma with zlib on Python's own sources
hypotheses: H1
frozen: eval/
commands: python3 experiments/compression/measure.py
gate: python3 eval/check.py > "$HARNESS_METRICS_PATH"
