"""The DMAdam paper: Figures 2 to 7, the claims of section 3, and the rate of Theorem 1."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np

from trajviz.config.composed import Paper, Rates
from trajviz.config.paths import Plot, Run
from trajviz.config.sweeps import Compare
from trajviz.io.tables import Table, short
from trajviz.papers.claims import Field, Finish, faster, reach
from trajviz.papers.paper_report import PaperReport
from trajviz.studies.basins import Minima
from trajviz.surfaces.catalogue import PAPER_SURFACES

PLAIN, MOMENTUM = ("sgd", "adagrad"), ("sgdm", "adam")
FORMS = {"printed": "dmadam", "released": "dmadam-released"}
OPTIMIZERS = (*PLAIN, *MOMENTUM, *FORMS.values())
_OURS = ("dmadam",)


class Claim(NamedTuple):
    surface: str
    text: str
    test: Callable[[Field, Sequence[str], Sequence[str]], bool]
    claimed: Sequence[str]
    rivals: Sequence[str] = ()

    def holds(self, field: Field, form: str) -> bool:
        return self.test({**field, "dmadam": field[form]}, self.claimed, self.rivals)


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
    def __init__(self, experiment: Paper) -> None:
        super().__init__(experiment)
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
        self.single = {
            name: Run(surface=name, optimizers=OPTIMIZERS, tune="best").build()
            for name in PAPER_SURFACES
        }
        self.many = self.made(Compare, optimizers=OPTIMIZERS, starts=experiment.starts)

    def fields(self, surface: str) -> tuple[Field, Field]:
        """How each optimizer finished from the figure's start, and from the many."""
        paths, one = self.single[surface], {}
        for runs in paths:
            path = runs.trajectories[0]
            gap = np.inf if path.failed else abs(path.values[-1] - paths.task.surface.minimum)
            steps = np.inf if path.failed or path.at is None else path.at
            one[runs.key] = Finish(np.array([steps]), np.array([gap]))
        results = self.many.results[PAPER_SURFACES.index(surface)]
        return one, {r.optimizer.key: Finish(r.reached_at, r.gap) for r in results}

    def table(self) -> Table:
        scopes = "one start", "many starts"
        headers = ["surface", "claim", *(f"{scope}, {form}" for scope in scopes for form in FORMS)]
        rows = [
            [
                claim.surface,
                claim.text,
                *(
                    "holds" if claim.holds(field, form) else "fails"
                    for field in self.fields(claim.surface)
                    for form in FORMS.values()
                ),
            ]
            for claim in CLAIMS
        ]
        note = (
            "Every rate is tuned for speed (best), with equal budgets. Faster means reaching the "
            "minimum in fewer steps or, where neither does, ending lower; over many starts, by a "
            "sign test at 95%. To reach, or to avoid local minima, is to reach the global minimum "
            "from most starts. Printed is Algorithm 1, and released is the authors' code."
        )
        return Table(headers, rows, note=note)

    def _single_start_table(self) -> Table:
        rows = [
            [
                name,
                runs.label,
                short(runs.rate),
                runs.outcome_text,
                short(runs.values[-1] - paths.task.surface.minimum),
            ]
            for name, paths in self.single.items()
            for runs in paths
        ]
        starts = "; ".join(f"{name} {p.task.surface.start}" for name, p in self.single.items())
        headers = ["surface", "optimizer", "lr", "outcome", "final gap"]
        return Table(headers, rows, note=f"Starts: {starts}.")

    def sections(self) -> list[str]:
        counts = {
            name: len(Minima.of(self.single[name].task).points)
            for name in ("beale", "goldstein-price")
        }
        verdict = {name: "holds" if count > 1 else "fails" for name, count in counts.items()}
        return [
            "# DMAdam: section 3 and Theorem 1, tested",
            "The paper gives no starts, rates or step counts, so these are ours, and a claim that "
            "fails here may hold under its settings. The baselines are the four that section 3 "
            "names. The figures use calm rates (smooth); the verdicts use the fastest.",
            "## Claims",
            self.table().markdown(),
            *(
                f'- "Several local minima" on {name}: {verdict[name]}. Minima found inside the '
                f"domain, the global one included: {count}."
                for name, count in counts.items()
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
