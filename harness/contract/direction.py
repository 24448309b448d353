"""Whether more of a metric is better. A name decides that only where it leaves no doubt."""

import re
from enum import StrEnum


class Direction(StrEnum):
    HIGHER = "higher"
    LOWER = "lower"


_WORDS = {
    Direction.HIGHER: "acc|accuracy|auc|auprc|auroc|bleu|dice|f1|iou|mcc|miou|mrr|ndcg|precision"
    "|psnr|r2|recall|reward|rouge|ssim|throughput",
    Direction.LOWER: "brier|cer|ece|err|error|errors|fid|latency|logloss|loss|mae|mape|mse|nll"
    "|perplexity|ppl|regret|rmse|wer",
}
# These may follow such a word, and leave its meaning alone.
_QUALIFIER = (
    r"[0-9]+|top[0-9]*|at|avg|dev|epoch|eval|final|macro|mean|median|micro|ms|pct|percent"
    r"|rate|score|seconds|test|train|val|valid|validation"
)
# These may come before it, and turn it round: neg_log_loss, std_accuracy.
_TURNING = (
    r"neg\w*|minus|inv|inverse|not|no|non|one|per|to|until|of|in|delta|diff|change|gap|drop"
    r"|gain|decrease|reduction|improvement|sd|std|stderr|var|variance|attack"
)
# So may arithmetic: -loss, 100-accuracy, 1/latency.
_ARITHMETIC = r"\s*[-\u2212]|[\s0-9.]+[-\u2212/]"


def direction_by_name(metric: str) -> Direction | None:
    """`val_loss` and `accuracy@5` have one. `score`, `loss_scale` and `neg_mse` have none."""
    spaced = re.sub(r"(?<=[a-z]{2})(?=[A-Z][a-z])", " ", metric)
    words = re.findall(r"[^\W_]+", spaced.lower())
    while words and re.fullmatch(_QUALIFIER, words[-1]):
        words.pop()
    is_turned = any(re.fullmatch(_TURNING, word) for word in words)
    if not words or is_turned or re.match(_ARITHMETIC, metric):
        return None
    for direction, pattern in _WORDS.items():
        if re.fullmatch(pattern, words[-1]):
            return direction
    return None
