from dataclasses import dataclass, field


@dataclass(frozen=True)
class ReadOptions:
    """The user's answers about a file. Whatever is left empty is guessed."""

    site: str = ""  # for rows that name none
    columns: dict[str, str] = field(default_factory=dict)  # each role's heading; an empty one means that it has none
    context: list[str] = field(default_factory=list)  # the headings of other columns to keep
    sheet: str = ""
    header_line: int = 0
    decimal: str = ""  # "." or ","
    encoding: str = ""  # of a text file: one of decoding.ENCODINGS
    na_is_excluded: bool | None = False  # what N/A as a code means; None leaves the row open too, with a remark
    match_names: bool = False  # whether a Usagi target whose concept id is unknown is found by its exact LOINC name
    same_site: bool | None = None  # whether a name that only looks like a site's means that site; None stops to ask
    replace_mappings: bool | None = None  # whether its codes replace an earlier file's; None stops to ask
    restore_decisions: bool = False  # whether an admin vouches for the trust, authors and times in an export
    # For the profile of the file's site, where that says nothing yet.
    unit_system: str = ""
    language: str = ""
