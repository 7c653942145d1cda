"""This module writes an objective's files into the folder of --out."""

import filecmp
import os
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

from taskmill_config.errors import UsageError

if TYPE_CHECKING:
    from taskmill import Result
    from taskmill.service.front_end import FrontEndClient


class OutFolder(NamedTuple):
    folder: Path
    reports: list[str]  # report.md, and its other forms
    force: bool

    @staticmethod
    def of(out: Path | None, formats: Sequence[str] | None, force: bool) -> "OutFolder | None":
        if formats and not out:
            raise UsageError("--format says what --out writes. Add --out DIR.")
        reports = [f"report.{form}" for form in dict.fromkeys(["md", *(formats or ())])]
        return OutFolder(out, reports, force) if out else None

    def require_room(self, names: Sequence[str]) -> None:
        """Raise a UsageError if these files can't be written, so that no work is done in vain."""
        out = self.folder
        existing = next(path for path in (out, *out.absolute().parents) if os.path.lexists(path))
        if not existing.is_dir() or not os.access(existing, os.W_OK):
            raise UsageError(
                f"{existing} is not a folder that you can write to. Give another --out."
            )
        for path in (out / name for name in names):
            if os.path.lexists(path) and not self.force:
                raise UsageError(f"{path} exists. Give another --out, or --force to replace it.")

    def save(self, client: "FrontEndClient", result: "Result") -> list[Path]:
        names = dict.fromkeys([*(self.reports if result.report is not None else ()), *result.files])
        drafts = {self.folder / name: self.folder / f".{name}.{os.getpid()}" for name in names}
        self.require_room([])
        try:
            self.folder.mkdir(parents=True, exist_ok=True)
            for path, draft in drafts.items():
                with draft.open("wb") as file:
                    client.write_file(result.id, path.name, file, result.version)
            new = [p for p, d in drafts.items() if not (p.is_file() and filecmp.cmp(p, d, False))]
            self.require_room([path.name for path in new])
            for path in new:
                drafts[path].replace(path)
        except OSError as error:
            mend = f"Save it elsewhere with: taskmill result {result.id} --out DIR"
            raise UsageError(f"Can't write into {self.folder}: {error.strerror}. {mend}") from None
        finally:
            for draft in drafts.values():
                with suppress(OSError):
                    draft.unlink()
        return list(drafts)
