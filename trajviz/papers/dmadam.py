"""The DMAdam paper: Figures 2 to 7, the claims of section 3, and the rate of Theorem 1."""

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

from trajviz.analyses.report import Builder
from trajviz.config.composed import Paper, Rates
from trajviz.config.paths import Plot, Run
from trajviz.config.sweeps import Compare
from trajviz.io.tables import Table, short
from trajviz.papers.claims import Field, Standing, Test, faster, reach, verdict
from trajviz.papers.paper_report import PaperReport
from trajviz.surfaces.catalogue import PAPER_SURFACES
from trajviz.surfaces.constraints import Box
from trajviz.surfaces.minima import Minima

PLAIN, MOMENTUM = ("sgd", "adagrad"), ("sgdm", "adam")
FORMS = {"printed": "dmadam", "released": "dmadam-released"}
OPTIMIZERS = (*PLAIN, *MOMENTUM, *FORMS.values())
_OURS = ("dmadam",)


class Claim(NamedTuple):
    surface: str
    text: str
    test: Test
    claimed: Sequence[str]
    rivals: Sequence[str] = ()

    def verdict(self, fields: Mapping[str, Field], form: str) -> str:
        """With `form` as DMAdam, over the settings of `fields`."""
        return verdict(
            {
                setting: self.test({**field, "dmadam": field[form]}, self.claimed, self.rivals)
                for setting, field in fields.items()
            }
        )


CLAIMS = (
    Claim("sphere", "Adam is faster than SGD and AdaGrad", faster, ["adam"], PLAIN),
    Claim("sphere", "DMAdam is the fastest", faster, _OURS, PLAIN + MOMENTUM),
    Claim("booth", "SGDM and Adam beat SGD and AdaGrad", faster, MOMENTUM, PLAIN),
    Claim("booth", "DMAdam reaches the minimum", reach, _OURS),
    Claim("matyas", "Adam is faster than SGD and AdaGrad", faster, ["adam"], PLAIN),
    Claim("matyas", "DMAdam is the fastest", faster, _OURS, PLAIN + MOMENTUM),
    Claim("beale", "Adam avoids local minima", reach, ["adam"]),
    Claim("beale", "DMAdam is the fastest", faster, _OURS, PLAIN + MOMENTUM),
    Claim("goldstein-price", "only DMAdam reaches the minimum", reach, _OURS, PLAIN + MOMENTUM),
    Claim("bukin", "DMAdam is the fastest", faster, _OURS, PLAIN + MOMENTUM),
    Claim("bukin", "DMAdam avoids local minima", reach, _OURS),
)


class DMAdamPaper(PaperReport):
    def __init__(self, experiment: Paper, build: Builder) -> None:
        super().__init__(experiment, build)
        self.figures = {
            name: self.made(Plot, surface=name, optimizers=OPTIMIZERS, split="momentum", zoom=True)
            for name in PAPER_SURFACES
        }
        self.figures["theorem-1"] = self.made(
            Rates,
            surface="log(1 + x^2) + log(1 + 4*y^2)",
            optimizers=["dmadam-theory:lr=1"],
            start=(3, -2),
            noise=0.5,
            steps=20_000,
            seeds=256,
            measure="squared-gradient",
            bounds=["log-square-root"],
        )
        self.single: dict[str, Any] = {
            name: build(Run(surface=name, optimizers=OPTIMIZERS, tune="best"))
            for name in PAPER_SURFACES
        }
        self.many = self.made(Compare, optimizers=OPTIMIZERS, starts=experiment.starts)
        self.figures["many-starts"] = self.many

    def fields(self, surface: str) -> dict[str, Field]:
        """How each optimizer did: as set, in each check, and from the figure's start."""
        tables = {"": self.many.results, **{f"with {k}": v for k, v in self.many.checks.items()}}
        row, paths = PAPER_SURFACES.index(surface), self.single[surface]
        fields: dict[str, Field] = {
            setting: {result.optimizer.key: Standing.of(result) for result in results[row]}
            for setting, results in tables.items()
        }
        one = {runs.key: Standing.from_start(paths.task, runs.optimizer) for runs in paths}
        return fields | {"from the figure's start": one}

    def table(self) -> Table:
        fields = {surface: self.fields(surface) for surface in PAPER_SURFACES}
        rows = []
        for claim in CLAIMS:
            printed, released = (claim.verdict(fields[claim.surface], f) for f in FORMS.values())
            rows.append([claim.surface, claim.text, printed])
            rows += [["", "with the released code", released]] * (released != printed)
        note = (
            f"As set, optimizers are tuned and run as in compare, from {self.experiment.starts:,} "
            "starts. Each claim is tested again with other budgets and tolerances, tuned afresh, "
            "and from the figure's start with the rate alone tuned. It holds or fails only if all "
            "agree. Faster means a higher score, beyond the interval and margin. To reach, "
            "or to avoid local minima, is to reach the global minimum from most starts. DMAdam is "
            "Algorithm 1 as printed; the authors' code gets a row where its verdict differs."
        )
        return Table(["surface", "claim", "verdict"], rows, note=note)

    def _single_start_table(self) -> Table:
        rows = [
            [
                name,
                runs.label,
                short(runs.rate),
                runs.outcome_text,
                paths.task.gap_text(runs.values[-1] - paths.task.surface.minimum),
            ]
            for name, paths in self.single.items()
            for runs in paths
        ]
        starts = "; ".join(f"{name} {p.task.surface.start}" for name, p in self.single.items())
        headers = ["surface", "optimizer", "lr", "outcome", "final gap"]
        return Table(headers, rows, note=f"Starts: {starts}.")

    def sections(self) -> list[str]:
        counts = {
            name: [len(Minima.of(surface, box, 1e-4).points) for box in (None, Box(surface.domain))]
            for name in ("beale", "goldstein-price")
            for surface in [self.single[name].task.surface]
        }
        return [
            "# DMAdam: section 3 and Theorem 1, tested",
            "The paper gives no starts, rates or step counts, so these are ours, and a claim that "
            "fails here may hold under its settings. The baselines are the four that section 3 "
            "names. The figures use calm rates (smooth). DMAdam's eta is not tuned, since only "
            "its product with lr matters.",
            "## Claims",
            self.table().markdown(),
            *(
                f'- "Several local minima" on {name}: {_several(*found)}. Minima found inside the '
                f"domain, the global one included: {found[0]}; with its border: {found[1]}."
                for name, found in counts.items()
            ),
            "## From each figure's start",
            self._single_start_table().markdown(),
            "## From many starts",
            self.many.table().markdown(),
            "## Theorem 1",
            "The theorem bounds the least expected squared gradient norm from above. The surface "
            "is smooth with a bounded gradient, as it assumes; Gaussian noise is not bounded.",
            self.figures["theorem-1"].table().markdown(),
        ]


def _several(inside: int, with_border: int) -> str:
    if inside > 1 or with_border == 1:
        return "holds" if inside > 1 else "fails"
    return "depends: it holds only if runs are kept in the domain"
