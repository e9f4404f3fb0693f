"""The SUPER-ADAM paper: tau by matrix case, a constrained run, and the theorems' rates."""

from trajviz.analyses.rates import slope
from trajviz.analyses.report import Builder
from trajviz.config.composed import Panels, Paper, Rates
from trajviz.config.paths import Plot
from trajviz.config.sweeps import Compare
from trajviz.io.tables import Table, short
from trajviz.optimizers import GROUPS
from trajviz.papers import super_adam_theory
from trajviz.papers.paper_report import PaperReport

VARIANTS = [
    f"super-adam:tau={tau},case={case},label=tau {tau}, case {case}"
    for tau in (0, 1)
    for case in (1, 2, 3, 4)
]
BASELINES = [name for name in GROUPS["super-adam-paper"] if not name.startswith("super-adam")]
NOISY = dict(optimizers=[*VARIANTS, *BASELINES], noise=0.3, noise_kind="minibatch", tolerance=1e-2)

SURFACE, SMOOTHNESS, SIGMA = "log(1 + x^2) + log(1 + y^2)", 2.0, 0.5
WITHIN_THEOREMS = [
    "super-adam:tau=0,lr=0.2,k=1,m=16,c=4,eps=1,alpha_max=1,label=SUPER-ADAM (tau=0)",
    "super-adam:tau=1,lr=0.2,k=1,m=27,c=3,eps=1,alpha_max=1,label=SUPER-ADAM (tau=1)",
]
CONSTRAINED = dict(
    surface="booth",
    optimizers=["super-adam:tau=0", "super-adam:tau=1"],
    disc=(-3, 4.5, 3.5),
    start=(-5.5, 6),
    noise=1.0,
)


class SuperAdamPaper(PaperReport):
    def __init__(self, experiment: Paper, build: Builder) -> None:
        super().__init__(experiment, build)
        self.rates = self.made(
            Rates,
            surface=SURFACE,
            optimizers=WITHIN_THEOREMS,
            start=(1.5, -1),
            noise=SIGMA,
            steps=50_000,
            bounds=["fourth-root", "cube-root"],
        )
        self.many = self.made(
            Compare, on=["booth", "beale"], starts=experiment.starts, vary=["c=0.1:1000"], **NOISY
        )
        panels = [
            Plot.from_table(CONSTRAINED | dict(seeds=8, convergence=False)),
            Rates.from_table(CONSTRAINED),
        ]
        self.constrained = self.made(Panels, panels=panels)
        self.figures = {
            "tau-by-case": self.made(Plot, surface="beale", seeds=12, split="each", **NOISY),
            "tau-by-case-many-starts": self.many,
            "constrained": self.constrained,
            "rates": self.rates,
        }

    def table(self) -> Table:
        surface, steps, rows = self.rates.task.surface, self.rates.task.steps, []
        first_gap = surface.function.value(surface.start) - surface.minimum
        for optimizer, curve in zip(self.rates.optimizers, self.rates.curves, strict=True):
            rule = optimizer.rule
            limit = super_adam_theory.bound(rule, SMOOTHNESS, 2 * SIGMA**2, first_gap, steps)
            met = all(super_adam_theory.conditions(rule, SMOOTHNESS).values())
            rows.append(
                [
                    optimizer.label,
                    "met" if met else "not met",
                    short(curve[-1]),
                    short(limit),
                    "holds" if curve[-1] <= limit else "fails",
                    short(slope(curve), ".2f"),
                    f"-1/{4 - rule.tau}",
                ]
            )
        headers = [
            "rule",
            "conditions",
            "measured",
            "upper bound",
            "verdict",
            "slope",
            "bound's slope",
        ]
        note = (
            f"The mean gradient mapping after {steps:,} steps on {SURFACE}, "
            f"where L = {SMOOTHNESS:g}. "
            "The theorems give upper bounds, up to logarithms: a steeper slope agrees with them."
        )
        return Table(headers, rows, note=note)

    def sections(self) -> list[str]:
        checks = [
            f"- {optimizer.label}: `{condition}` {'is met' if met else 'is not met'}."
            for optimizer in self.rates.optimizers
            for condition, met in super_adam_theory.conditions(optimizer.rule, SMOOTHNESS).items()
        ]
        return [
            "# SUPER-ADAM on surfaces",
            "The paper's experiments are on networks, so these surfaces and settings are ours.",
            "## Theorems 1 and 2",
            self.table().markdown(),
            "\n".join(checks),
            "## tau by matrix case, beside the paper's baselines",
            "Without noise, tau = 1 uses the exact gradient, so these runs are noisy. From many "
            "starts c is tuned too, since it sets the momentum of SUPER-ADAM and of STORM.",
            self.figures["tau-by-case"].table().markdown(),
            self.many.table().markdown(),
            "## A constrained run",
            "At a minimum on the border the gradient does not vanish, but its mapping does.",
            self.constrained.parts[1].table().markdown(),
        ]
