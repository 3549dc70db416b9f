from typing import Any

from django import forms


class NameSelect(forms.Select):
    """For a ModelChoiceField of hundreds of named things, such as sites. It reads nothing but their names."""

    def __init__(self, name_field: str = "name") -> None:
        super().__init__()
        self.name_field = name_field

    def optgroups(self, name: str, value: list[str], attrs: Any = None) -> list[Any]:
        choices: Any = self.choices
        named = [("", choices.field.empty_label), *choices.queryset.values_list("pk", self.name_field)]
        return [(None, [{"value": pk, "label": label, "selected": str(pk) in value} for pk, label in named], 0)]
