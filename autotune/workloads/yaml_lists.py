"""A cann-bench list in YAML."""

from collections.abc import Iterator
from typing import Any

import yaml

from autotune.workloads.documents import Document
from cost_models.errors import AutotuneError
from operators.registry import folded

MAX_DEPTH = 32
MAX_VALUES = 4_000_000
"""With each alias written out."""


class _StrictLoader(getattr(yaml, "CSafeLoader", yaml.SafeLoader)):  # type: ignore[misc]
    """With libyaml it is ten times as fast."""

    def construct_mapping(self, node: yaml.MappingNode, deep: bool = False) -> Any:
        keys = [key.value for key, _ in node.value if isinstance(key, yaml.ScalarNode)]
        if len(set(keys)) < len(keys):
            raise ValueError(f"a key occurs twice from line {node.start_mark.line + 1} on")
        return super().construct_mapping(node, deep)


def yaml_cases(document: Document) -> Iterator[tuple[str, dict[str, Any]]]:
    """Each one's place, and its fields by folded name."""
    text = document.text("YAML")
    try:
        _check_size(text)
        whole = yaml.load(text, _StrictLoader)
    except (yaml.YAMLError, ValueError, TypeError, LookupError, AttributeError) as error:
        cause = " ".join(str(error).split())
        raise AutotuneError(f"{document} is not valid YAML: {cause}") from None
    cases = whole.get("cases") if isinstance(whole, dict) else None
    if not isinstance(cases, list) or not all(isinstance(case, dict) for case in cases):
        raise AutotuneError(f"{document} is no workload: its cases must be a list of mappings")
    for number, case in enumerate(cases, 1):
        yield f"case {number}", {folded(name): value for name, value in case.items()}


def _check_size(text: str) -> None:
    """Deep nesting would overflow libyaml's stack, and aliases can multiply without end."""
    values, sizes, opened = 0, dict[str | None, int](), list[tuple[str | None, int]]()
    for event in yaml.parse(text, _StrictLoader):
        if isinstance(event, yaml.CollectionStartEvent):
            opened.append((event.anchor, values))
        elif isinstance(event, yaml.CollectionEndEvent):
            anchor, before = opened.pop()
            sizes[anchor] = values - before
        values += sizes.get(event.anchor, 1) if isinstance(event, yaml.AliasEvent) else 1
        if len(opened) > MAX_DEPTH or values > MAX_VALUES:
            raise ValueError(f"it is over the limit of {MAX_DEPTH} levels or {MAX_VALUES:,} values")
