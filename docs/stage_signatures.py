"""Shows each stage's parameters in the API pages.

`Stage` makes its subclasses dataclasses when they are defined, which a reader of source cannot see.
"""

import griffe


class StageSignatures(griffe.Extension):
    def on_class(self, *, cls, **_):
        lineage = [*reversed(cls.mro()), cls]
        if not any(parent.path == "textons._core.stage.Stage" for parent in lineage):
            return
        parameters = {"self": _parameter("self")}
        for parent in lineage:
            for name, member in parent.members.items():
                # A ClassVar or a property lacks the label, and a fitted name ends in "_".
                is_field = member.is_attribute and "instance-attribute" in member.labels
                if is_field and member.annotation and not name.endswith("_"):
                    parameters[name] = _parameter(name, member.annotation, member.value)
        signature = griffe.Parameters(*parameters.values())
        cls.set_member("__init__", griffe.Function("__init__", parameters=signature))


def _parameter(name, annotation=None, default=None):
    if isinstance(default, griffe.ExprCall) and default.function.name == "unstored":
        (default,) = default.arguments
    kind = griffe.ParameterKind.positional_or_keyword
    return griffe.Parameter(name, annotation=annotation, default=default, kind=kind)
