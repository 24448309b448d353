"""The rule for `reports/`: a bundle there is a valid one."""

from harness.contract import paths
from harness.contract.bundle import looks_like_bundle, parse_bundle
from harness.contract.problems import Findings
from harness.contract.text import MAX_FILE_BYTES, decode
from harness.contract.trees import Tree, files_under


def check_bundles(tree: Tree, findings: Findings) -> None:
    for path in files_under(tree, paths.REPORTS):
        if not path.lower().endswith(".json"):
            continue
        data = tree.read(path, MAX_FILE_BYTES + 1)
        if not data or not looks_like_bundle(data):
            continue
        text = decode(data, path, findings)
        if text:
            parse_bundle(text, path, findings)
