"""What every command does with its report."""

import sys
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any

from truerate.errors import InputError

if TYPE_CHECKING:
    from truerate.report import Report


@dataclass
class Output:
    paths: list[Path]
    as_json: bool
    everything: bool
    # The metrics of a table for a paper.
    paper: list[str] | None = None

    @classmethod
    def taken_from(cls, given: dict[str, Any]) -> "Output":
        """Remove the output options from the parsed ones, and refuse a hopeless path before any work is done."""
        output = cls([Path(path) for path in given.pop("output", ())], given.pop("json"), given.pop("all"))
        output.paper = given.pop("paper", None)
        if output.paper is not None:
            import truerate.tasks.registry  # noqa: F401
            from truerate.render.paper.table import named_metrics

            named_metrics(output.paper)
            if output.as_json or (output.everything and not output._paper_paths()):
                raise InputError(
                    f"--paper does not go with --{'json' if output.as_json else 'all'}. Leave one out."
                )
        if output.paths:
            from truerate.io.sources import source_files
            from truerate.render.save import check_destination

            inputs = source_files(given["files"]) if "files" in given else []
            inputs += source_files(given["outcomes"]) if "outcomes" in given else []
            for path in output.paths:
                check_destination(path, inputs)
        return output

    def _paper_paths(self) -> list[Path]:
        from truerate.render.save import PAPER_FORMATS

        return [path for path in self.paths if path.suffix.lower() in PAPER_FORMATS]

    def deliver(self, report: "Report") -> int:
        """Write the files, print the report, and return the exit code."""
        of_paper = [] if self.paper is None else self._paper_paths()
        # The table comes last, so that a metric which the report lacks costs none of the other files.
        for path in sorted(self.paths, key=of_paper.__contains__):
            report.save(path, paper=self.paper if path in of_paper else None)
        if self.paper is not None and not of_paper:
            sys.stdout.write(report.paper(self.paper))
        elif self.as_json:
            sys.stdout.write(report.to_json() + "\n")
        else:
            from truerate.render.terminal import show

            show(report, everything=self.everything, saved=self.paths)
        return report.exit_code
