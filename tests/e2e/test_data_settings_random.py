"""yaml_setting and json_setting make seeded edits, which other parsers judge. SETTING_SEEDS=1-20 picks the batches."""

import os
import random

import pytest
import yaml

from support import documents
from support.site import ROOT

FIRST, LAST = map(int, os.environ.get("SETTING_SEEDS", "1-40" if os.environ.get("LONG_TESTS") else "1-1").split("-"))
BATCH = 150


def apply_and_judge(site, rng, kind, texts):
    steps, cases = [], []
    for number, text in enumerate(texts):
        key, value = documents.random_edit(rng, documents.load(kind, text))
        path = site.write(f"out/{number}.{kind}", text.encode())
        wish = {"ensure": "absent"} if value is documents.ABSENT else {"value": value}
        steps.append({f"{kind}_setting": {"title": path.name, "path": str(path), "key": key, **wish}})
        cases.append((path, text, key, value))
    # A class for each, so that one failure skips no other step.
    classes = {f"edit{number}": {"steps": [step]} for number, step in enumerate(steps)}
    classes["edits"] = {"include": list(classes)}
    dumper = getattr(yaml, "CSafeDumper", yaml.SafeDumper)
    site.write("hieradata/global.yaml", yaml.dump({"class_definitions": classes}, Dumper=dumper).encode())
    site.apply("edits")
    for path, text, key, value in cases:
        documents.check_edit(kind, text, key, value, path.read_bytes().decode())
    site.apply("edits", "--detailed-exitcodes", status=0)
    site.run("drift")


@pytest.mark.parametrize("seed", range(FIRST, LAST + 1))
@pytest.mark.parametrize("kind, make", [("yaml", documents.random_yaml), ("json", documents.random_json)])
def test_random_edits_read_back_and_change_no_other_line(site, kind, make, seed):
    rng = random.Random(seed)
    apply_and_judge(site, rng, kind, [make(rng) for _ in range(BATCH if kind == "yaml" else BATCH // 2)])


def test_edits_of_files_that_people_wrote(site):
    paths = sorted([*ROOT.glob("manifests/**/*.yaml"), *ROOT.glob("hieradata/**/*.yaml")])
    texts = [text for text in map(lambda path: path.read_text(), paths) if len(text) < 4000 and is_simple(text)]
    assert len(texts) >= 3
    apply_and_judge(site, random.Random(1), "yaml", texts[:20])


def is_simple(text):
    """A map, with nothing that an edit could be refused for."""
    return isinstance(yaml.safe_load(text), dict) and not any(
        isinstance(token, (yaml.AliasToken, yaml.TagToken)) for token in yaml.scan(text))
