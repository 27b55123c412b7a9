"""What a schema refuses of one member of the arguments, whatever the other members turn out to be.

Only the root counts, with the schemas that it always applies. A union or a condition may depend on a later member.
"""

from typing import Any

from ..._core.faults import Fault
from .explaining import explain_key, explain_member
from .graph import Node, reached
from .keywords import listed
from .validator import Validator


class MemberRules:
    def __init__(self, validator: Validator) -> None:
        self._validator = validator
        self._bases = list(reached([validator.root], Node.bases))
        self._branches = _all_applied(validator.root)

    def fault_of_key(self, key: str, coerce: bool) -> Fault | None:
        """Return the fault of a key that no valid arguments have."""
        if coerce and any(key in branch.properties for branch in self._branches):  # A null there would be dropped.
            return None
        is_refused = any(node.allows_nothing for node in self._schemas_of(key))
        if is_refused or any(self._rules_out(base, key) for base in self._bases):
            return explain_key(key)
        return None

    def fault_of_value(self, key: str, value: Any, size: int) -> Fault | None:
        """Return the fault of a value that no valid arguments have under this key. `size` is the length of its text."""
        for node in self._schemas_of(key):
            if not self._validator.may_fit(node, value):
                return explain_member(self._validator, node, key, value, size)
        return None

    def refuses_type(self, key: str, name: str) -> bool:
        """Say whether a `type` keyword rules out every string, array or object under this key, as `name` says."""
        nodes = reached(self._schemas_of(key), Node.bases)
        return any(name not in listed(node.rules.get("type", name)) for node in nodes)

    def _schemas_of(self, key: str) -> list[Node]:
        return [node for base in self._bases for node, _ in base.members({key: None})]

    def _rules_out(self, base: Node, key: str) -> bool:
        names = base.singles.get("propertyNames")
        if names and not self._validator.may_fit(names, key):
            return True
        others = base.singles.get("unevaluatedProperties")
        if others is None or not others.allows_nothing:
            return False
        return not any(_may_evaluate(branch, key) for branch in _all_applied(base))


def _all_applied(start: Node) -> list[Node]:
    """Return every schema that may be tried on the same value as this one."""
    return list(reached([start], lambda node: node.branches() + node.conditions()))


def _may_evaluate(node: Node, key: str) -> bool:
    if node.flaws or "$ref" in node.rules or node.schemas_naming(key):
        return True
    catch_alls = (node.singles.get(keyword) for keyword in ("additionalProperties", "unevaluatedProperties"))
    return any(other and not other.allows_nothing for other in catch_alls)
