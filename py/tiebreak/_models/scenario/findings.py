"""Something that a run finds out about its code, and that gives later runs more to choose from."""


class Finding:
    """It becomes true only when the search starts anew, since a schedule must repeat until then."""

    def __init__(self, is_known: bool = False) -> None:
        self._is_noted = self._is_adopted = is_known

    def __bool__(self) -> bool:
        return self._is_adopted

    def note(self) -> None:
        self._is_noted = True

    def adopt(self) -> bool:
        """Says whether it is new."""
        is_new, self._is_adopted = self._is_noted != self._is_adopted, self._is_noted
        return is_new
